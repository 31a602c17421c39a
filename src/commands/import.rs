use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use docket_domain::{Text, Vocabulary, calendar::Zone};
use docket_ingest::{
    Imported, Intake,
    spreadsheet::{DateOrder, DecimalMark, Spelling, Spreadsheet},
};
use serde_json::json;

use super::{
    opening::{name_and_value, open_input, open_write_path},
    output::{Format, print_rows, printable, with_progress},
};

#[derive(Args)]
pub struct Command {
    /// Work items in a .csv or .tsv file; or messages, one JSON object a line, with - for standard input
    file: PathBuf,
    #[command(flatten)]
    csv: Option<CsvOptions>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "For a CSV file")]
struct CsvOptions {
    /// Only say how each column is read, and what is wrong
    #[arg(long)]
    dry_run: bool,
    /// Read one of your columns under Docket's name, as in "Order no=id"; it can be repeated
    #[arg(long = "column", value_name = "YOURS=DOCKETS", value_parser = name_and_value)]
    columns: Vec<(String, String)>,
    /// day-first or month-first, if no date in the file shows it
    #[arg(long, value_parser = DateOrder::from_name)]
    dates: Option<DateOrder>,
    /// point or comma, if no number in the file shows it
    #[arg(long, value_parser = DecimalMark::from_name)]
    decimal: Option<DecimalMark>,
    /// For times that have none [default: the time_zone under [messages]]
    #[arg(long)]
    time_zone: Option<Zone>,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self { file, csv } = self;
        if file.extension().is_some_and(|ending| ["csv", "tsv"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
        {
            return csv.unwrap_or_default().import(&file, &open_write_path().await?.1).await;
        }
        ensure!(csv.is_none(), "these options are for a file whose name ends in .csv or .tsv");
        let (archive, (_, intake)) = (open_input(&file)?, open_write_path().await?);
        let size = file.metadata().map_or(0, |file| file.len() as i64);
        let imported = with_progress("importing", async |meter| {
            meter.start(size);
            intake.import(archive, meter).await
        });
        report(&imported.await?)
    }
}

impl CsvOptions {
    async fn import(self, file: &std::path::Path, intake: &Intake) -> anyhow::Result<()> {
        let zone = self.time_zone.as_ref().unwrap_or(intake.wiring.mapping.time_zone());
        let spelling = Spelling { dates: self.dates, decimal: self.decimal, zone: zone.rules().clone() };
        let sheet = intake.check_spreadsheet(file, &self.columns, spelling).await?;
        describe(&sheet, zone)?;
        sheet.problems.iter().for_each(|(line, problem)| eprintln!("line {line}: {}", printable(problem)));
        ensure!(sheet.bad_rows == 0, "nothing was imported; rows that cannot be read: {}", sheet.bad_rows);
        println!("work items: {}, messages: {}", sheet.work_items, sheet.messages);
        if sheet.known_items > 0 {
            println!("known already: {}; these get only what they lack, and no value is corrected", sheet.known_items);
        }
        if self.dry_run {
            println!("nothing was imported");
            return Ok(());
        }
        report(&with_progress("importing", async |meter| intake.import_spreadsheet(&sheet, meter).await).await?)
    }
}

fn describe(sheet: &Spreadsheet, zone: &Zone) -> std::io::Result<()> {
    println!("The header is line {}, and cells are separated by {:?}.", sheet.header_line(), sheet.separator());
    println!("Times without a zone are in {}.", zone.name());
    sheet.spelling.dates.inspect(|order| println!("Dates such as 03/04/2026 are {order}."));
    sheet.spelling.decimal.inspect(|mark| println!("Numbers have a decimal {mark}."));
    println!();
    let rows = sheet.columns().map(|(name, column, count, example)| {
        let (cell, value) = example.map(|(cell, value)| (Text::excerpt(cell), value)).unzip();
        let value = value.map(|value| Text::excerpt(&value.as_str().map_or_else(|| value.to_string(), Into::into)));
        json!([name, column.to_string(), count, cell, value])
    });
    print_rows(Format::default(), &["column", "is", "rows", "such_as", "read_as"], rows)?;
    println!();
    Ok(())
}

fn report(imported: &Imported) -> anyhow::Result<()> {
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
    ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}
