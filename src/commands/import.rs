use std::path::Path;

use super::{open_input, open_write_path, with_progress};

pub async fn run(file: &Path) -> anyhow::Result<()> {
    let (archive, (_, intake)) = (open_input(file)?, open_write_path().await?);
    let size = file.metadata().map_or(0, |file| file.len() as i64);
    let imported = with_progress("importing", async |meter| {
        meter.start(size);
        intake.import(archive, meter).await
    })
    .await?;
    println!("read {} messages", imported.messages);
    anyhow::ensure!(
        imported.dead_letters == 0,
        "{} could not be handled; see docket dead-letters list",
        imported.dead_letters
    );
    Ok(())
}
