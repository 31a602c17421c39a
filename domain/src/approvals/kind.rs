use crate::work_items::ChargeKind;

/// The object type of articles about work items.
pub const WORK_ITEM_OBJECT_TYPE: i32 = 1;

/// What chooses the rules that apply to an article.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArticleKind {
    pub object_type: i32,
    /// Set if it is about an extension or a bid.
    pub opened_by: Option<ChargeKind>,
}

impl ArticleKind {
    pub const WORK_ITEM: Self = Self::plain(WORK_ITEM_OBJECT_TYPE);

    pub const fn plain(object_type: i32) -> Self {
        Self { object_type, opened_by: None }
    }
}
