use docket_domain::Text;

/// Why a message becomes a dead letter.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("the body has {size} bytes, and the limit is {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("the body is not UTF-8: {0}")]
    NotText(#[from] std::str::Utf8Error),
    #[error("the body is not a JSON object: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("the body is not a JSON list of objects: {0}")]
    NotAList(serde_json::Error),
    #[error("the message names no type: it has no messageType and no MT-MessageType header")]
    Untyped,
    #[error("the message names no event: its AMQP property `type` is unset")]
    NoEventName,
    #[error("Docket handles none of the message's types: {0}")]
    UnknownType(Text),
    #[error("{message}.{field}: {problem}")]
    Field { message: String, field: String, problem: String },
}
