//! Finds a CSV file's separator and header, and reads its rows.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use csv::StringRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::SpreadsheetError;

/// A title or a note may stand above the header.
const ROWS_ABOVE_HEADER: usize = 20;
/// A quote that is never closed would make one cell of the rest of the file.
const MAX_ROW_BYTES: u64 = 1 << 20;

pub(super) struct Table {
    file: PathBuf,
    pub separator: u8,
    pub header_line: usize,
    pub header: StringRecord,
}

/// With its line.
type Row = Result<(usize, StringRecord), SpreadsheetError>;

fn rows(file: &Path, separator: u8, max_bytes: u64) -> Result<impl Iterator<Item = Row> + use<>, SpreadsheetError> {
    let text =
        DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(File::open(file)?.take(max_bytes));
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.delimiter(separator).has_headers(false).flexible(true).from_reader(text);
    let mut next_line = 1;
    Ok(reader.into_byte_records().map(move |record| {
        let record = record.map_err(std::io::Error::from)?;
        // The reader's own position is before any empty lines, and before the LF of a CRLF.
        let line = next_line.max(record.position().map_or(0, |position| position.line() as usize));
        next_line = line + 1 + record.as_slice().iter().filter(|byte| **byte == b'\n').count();
        if record.as_slice().len() as u64 > MAX_ROW_BYTES {
            return Err(SpreadsheetError::LongRow { line, limit: MAX_ROW_BYTES });
        }
        let mut record = StringRecord::from_byte_record(record).map_err(|_| SpreadsheetError::Encoding(line))?;
        record.trim();
        Ok((line, record))
    }))
}

impl Table {
    pub fn open(file: &Path, is_header: impl Fn(&StringRecord) -> bool) -> Result<Self, SpreadsheetError> {
        for separator in *b",;\t|" {
            let mut first = rows(file, separator, MAX_ROW_BYTES)?.take(ROWS_ABOVE_HEADER).flatten();
            if let Some((header_line, header)) = first.find(|(_, row)| is_header(row)) {
                return Ok(Self { file: file.into(), separator, header_line, header });
            }
        }
        rows(file, b',', MAX_ROW_BYTES)?.take(ROWS_ABOVE_HEADER).try_for_each(|row| row.map(drop))?;
        Err(SpreadsheetError::NoHeader)
    }

    /// Without those that are empty, or repeat the header.
    pub fn rows(&self) -> Result<impl Iterator<Item = Row>, SpreadsheetError> {
        let is_data = |(line, row): &(usize, StringRecord)| {
            *line > self.header_line && *row != self.header && row.iter().any(|cell| !cell.is_empty())
        };
        Ok(rows(&self.file, self.separator, u64::MAX)?.filter(move |row| row.as_ref().map_or(true, is_data)))
    }
}
