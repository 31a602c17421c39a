//! Tables, CSV, JSON and progress. Cells hold what senders wrote, so none may act on a terminal or a spreadsheet.

use std::{
    io::{BufWriter, IsTerminal, Stdout, Write},
    sync::mpsc,
    time::Duration,
};

use clap::Args;
use docket_api::spreadsheet::{self, inert, text};
use docket_store::history::Meter;
use serde_json::Value;
use tabwriter::TabWriter;

/// Columns are aligned within so many rows, so that a long list needs little memory.
const ROWS_ALIGNED: usize = 5000;

#[derive(Args, Clone, Copy, Default)]
#[group(multiple = false)]
pub struct Format {
    /// Print CSV, for a spreadsheet
    #[arg(long)]
    pub csv: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub enum Table {
    Aligned(Box<TabWriter<Stdout>>, usize),
    Csv(Box<csv::Writer<Stdout>>),
    /// One object a line.
    Json(BufWriter<Stdout>, Vec<String>),
}

impl Table {
    pub fn new(format: Format, columns: &[impl AsRef<str>]) -> std::io::Result<Self> {
        let (out, names) = (std::io::stdout(), columns.iter().map(AsRef::as_ref));
        if format.json {
            return Ok(Self::Json(BufWriter::new(out), names.map(Into::into).collect()));
        }
        if format.csv {
            let mut writer = spreadsheet::begin(out)?;
            writer.write_record(names)?;
            return Ok(Self::Csv(writer.into()));
        }
        let mut writer = TabWriter::new(out);
        writeln!(writer, "{}", names.collect::<Vec<_>>().join("\t").replace('_', " ").to_uppercase())?;
        Ok(Self::Aligned(writer.into(), 0))
    }

    /// `cells` is a JSON list.
    pub fn row(&mut self, cells: Value) -> std::io::Result<()> {
        let cells = cells.as_array().into_iter().flatten();
        match self {
            Self::Aligned(writer, rows) => {
                writeln!(writer, "{}", cells.map(|cell| printable(&text(cell))).collect::<Vec<_>>().join("\t"))?;
                *rows += 1;
                if *rows % ROWS_ALIGNED == 0 { writer.flush() } else { Ok(()) }
            }
            Self::Csv(writer) => Ok(writer.write_record(cells.map(inert))?),
            Self::Json(writer, names) => {
                writeln!(writer, "{}", Value::from_iter(std::iter::zip(&*names, cells.cloned())))
            }
        }
    }

    pub fn finish(self) -> std::io::Result<()> {
        match self {
            Self::Aligned(mut writer, _) => writer.flush(),
            Self::Csv(mut writer) => writer.flush(),
            Self::Json(mut writer, _) => writer.flush(),
        }
    }
}

pub fn print_rows(
    format: Format,
    columns: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = Value>,
) -> std::io::Result<()> {
    let mut table = Table::new(format, columns)?;
    rows.into_iter().try_for_each(|row| table.row(row))?;
    table.finish()
}

pub fn print_table<const N: usize>(
    columns: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> std::io::Result<()> {
    print_rows(Format::default(), &columns, rows.into_iter().map(Value::from))
}

pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// Shows on standard error how far `work` has come, once it takes a while.
pub async fn with_progress<T>(doing: &'static str, work: impl AsyncFnOnce(&Meter) -> T) -> T {
    let (meter, (done, ended)) = (Meter::default(), mpsc::channel::<()>());
    let watched = meter.clone();
    // A thread, because the work may not yield.
    let watcher = std::thread::spawn(move || {
        let (pause, line_end, rubbed_out) =
            if std::io::stderr().is_terminal() { (300, "\r", "\x1b[K") } else { (5000, "\n", "") };
        while ended.recv_timeout(Duration::from_millis(pause)) == Err(mpsc::RecvTimeoutError::Timeout) {
            eprint!("{doing}: {:.0}%{line_end}", watched.fraction() * 100.0);
        }
        eprint!("{rubbed_out}");
    });
    let result = work(&meter).await;
    drop(done);
    watcher.join().ok();
    result
}
