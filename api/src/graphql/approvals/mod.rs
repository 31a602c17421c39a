mod articles;
mod filter;
mod parts;
mod types;

pub(super) use articles::{ArticleMutations, ArticleQueries};
pub(super) use types::{Article, Step};
