use docket_domain::Text;
use docket_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum SpreadsheetError {
    #[error(
        "none of the first rows is a header with the columns id and created; name yours as in --column \"Order no=id\""
    )]
    NoHeader,
    #[error("line {0} is not UTF-8; save the file as CSV UTF-8")]
    Encoding(usize),
    #[error("a quote in the row at line {0} is never closed")]
    OpenQuote(usize),
    #[error("the row at line {line} has more than {limit} bytes")]
    LongRow { line: usize, limit: u64 },
    #[error("the column {0:?}: {1}")]
    Column(Text, String),
    #[error("cannot read the file: {0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Store(#[from] StoreError),
}
