//! Finds a CSV file's separator and header, and reads its rows.

use std::{
    fs::File,
    io::{Cursor, Read},
    path::PathBuf,
    sync::Arc,
};

use csv::{ByteRecord, StringRecord};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::SpreadsheetError;

/// A title or a note may stand above the header.
const ROWS_ABOVE_HEADER: usize = 20;
const MAX_ROW_BYTES: u64 = 1 << 20;

/// It is read several times.
#[derive(Clone)]
pub(super) enum Input {
    File(PathBuf),
    Bytes(Arc<[u8]>),
}

pub(super) struct Table {
    input: Input,
    pub separator: u8,
    pub header_line: usize,
    pub header: StringRecord,
}

/// With its line.
type Row = Result<(usize, StringRecord), SpreadsheetError>;

fn rows(input: &Input, separator: u8, max_bytes: u64) -> Result<impl Iterator<Item = Row> + use<>, SpreadsheetError> {
    let bytes: Box<dyn Read + Send> = match input {
        Input::File(path) => Box::new(File::open(path)?),
        Input::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
    };
    let text = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes.take(max_bytes));
    let text = LineFeeds { text: text.chain(&b"\n"[..]), is_after_return: false, has_ended: false };
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
    let mut next = move || {
        let mut record = ByteRecord::new();
        if !reader.read_byte_record(&mut record).map_err(std::io::Error::from)? {
            return Ok(None);
        }
        // A record's own position is before any empty lines, so its line is counted back from its end.
        let (is_open, inside) =
            (reader.get_ref().has_ended, record.as_slice().iter().filter(|byte| **byte == b'\n').count());
        let line = (reader.position().line() as usize).saturating_sub(inside + usize::from(!is_open));
        if is_open {
            return Err(SpreadsheetError::OpenQuote(line));
        }
        if record.as_slice().len() as u64 > MAX_ROW_BYTES {
            return Err(SpreadsheetError::LongRow { line, limit: MAX_ROW_BYTES });
        }
        let mut record = StringRecord::from_byte_record(record).map_err(|_| SpreadsheetError::Encoding(line))?;
        record.trim();
        Ok(Some((line, record)))
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

/// Ends every line in LF, which is all that the CSV reader counts.
struct LineFeeds<R> {
    text: R,
    is_after_return: bool,
    has_ended: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let mut kept = 0;
        while kept == 0 && !self.has_ended {
            let length = self.text.read(buffer)?;
            self.has_ended = length == 0;
            for place in 0..length {
                let byte = buffer[place];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(std::mem::replace(&mut self.is_after_return, byte == b'\r') && byte == b'\n'));
            }
        }
        Ok(kept)
    }
}

impl Table {
    /// `None` if it has no header.
    pub fn open(input: Input, is_header: impl Fn(&StringRecord) -> bool) -> Result<Option<Self>, SpreadsheetError> {
        for separator in *b",;\t|" {
            let mut first = rows(&input, separator, MAX_ROW_BYTES)?.take(ROWS_ABOVE_HEADER).flatten();
            if let Some((header_line, header)) = first.find(|(_, row)| is_header(row)) {
                return Ok(Some(Self { input, separator, header_line, header }));
            }
        }
        rows(&input, b',', MAX_ROW_BYTES)?.take(ROWS_ABOVE_HEADER).try_for_each(|row| row.map(drop))?;
        Ok(None)
    }

    /// Without those that are empty, or repeat the header.
    pub fn rows(&self) -> Result<impl Iterator<Item = Row>, SpreadsheetError> {
        let is_data = |(line, row): &(usize, StringRecord)| {
            *line > self.header_line && *row != self.header && row.iter().any(|cell| !cell.is_empty())
        };
        Ok(rows(&self.input, self.separator, u64::MAX)?.filter(move |row| row.as_ref().map_or(true, is_data)))
    }
}
