use crate::{
    ArticleId, PersonId, ProposalPk,
    kernel::{Decided, UnitOfWork},
};

/// What approvals must know of the proposals that articles refer to. The wiring provides it.
pub(crate) struct ProposalPort {
    pub people: fn(&UnitOfWork, ProposalPk) -> Decided<Vec<PersonId>>,
    /// Refuses unless the asker may read it.
    pub require_readable: fn(&UnitOfWork, ProposalPk) -> Decided,
    /// Tells it that the second article takes the place of the first.
    pub article_replaced: fn(&mut UnitOfWork, ProposalPk, ArticleId, ArticleId) -> Decided,
}
