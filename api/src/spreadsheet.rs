//! CSV as spreadsheets open it. Cells hold what senders wrote, so none may become a formula.

use std::io::Write;

use serde_json::Value;

/// For the start of a file. Without the byte order mark, Excel reads UTF-8 as the local code page.
pub fn begin<W: Write>(mut out: W) -> std::io::Result<csv::Writer<W>> {
    out.write_all("\u{FEFF}".as_bytes())?;
    Ok(writer(out))
}

pub(crate) fn writer<W: Write>(out: W) -> csv::Writer<W> {
    csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out)
}

pub fn text(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// An apostrophe keeps a spreadsheet from taking text for a formula. Where the list separator is a semicolon, a
/// spreadsheet also begins a cell after each of those.
pub fn inert(cell: &Value) -> String {
    let Value::String(text) = cell else { return self::text(cell) };
    let guard = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '\t', '\r']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    text.split_inclusive([';', '\n']).map(guard).collect()
}
