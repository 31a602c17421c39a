mod articles;
mod directory;
mod types;

pub(super) use articles::{ArticleMutations, ArticleQueries};
pub(super) use directory::{DirectoryMutations, DirectoryQueries};
pub(super) use types::{Article, ArticleStatus, Step};
