use std::path::Path;

use super::{opening::open_input, opening::open_write_path, output::printable, output::with_progress};

pub async fn run(file: &Path) -> anyhow::Result<()> {
    let (archive, (_, intake)) = (open_input(file)?, open_write_path().await?);
    let size = file.metadata().map_or(0, |file| file.len() as i64);
    let imported = with_progress("importing", async |meter| {
        meter.start(size);
        intake.import(archive, meter).await
    })
    .await?;
    println!("read {} messages", imported.messages);
    for (line, problem) in &imported.problems {
        eprintln!("line {line}: {}", printable(problem));
    }
    let failures = [
        (imported.dead_letters, "could not be handled; see docket dead-letters list"),
        (imported.overlong_lines, "lines were too long, and were passed over"),
    ];
    let failures: Vec<_> =
        failures.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    anyhow::ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}
