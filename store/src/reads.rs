//! What a session can read straight from the log and the deadlines.

use std::sync::{Arc, PoisonError};

use docket_domain::{
    Scope::{self, Admin, Analyse, Approve, Audit, Read, Submit},
    kernel::{Subject, SubjectState},
    rules::{RuleBook, Rules},
    work_items::OwnFields,
};
use jiff::Timestamp;

use crate::{
    Database, Session, StoreError,
    audit::{self, AuditError, Checkpoint},
    bounded::MAX_READ_BYTES,
    deadlines::{self, StoredDeadline},
    history::{self, History, Meter},
};

pub const RULE_READERS: &[Scope] = &[Read, Audit, Analyse, Admin];
/// Where only some people may read a row, its past is asked for once the row itself has been found.
const PAST_READERS: &[Scope] = &[Read, Submit, Audit, Admin];

impl Session {
    pub async fn rule_book(&self) -> Result<RuleBook, StoreError> {
        history::rules(self.pool_for(RULE_READERS)?, None).await
    }

    pub async fn rules(&self, as_of: Option<Timestamp>) -> Result<Arc<Rules>, StoreError> {
        match as_of {
            Some(_) => Ok(history::compiled_rules(self.pool_for(RULE_READERS)?, as_of).await?.into()),
            None => rules_in_force(self.database_for(RULE_READERS)?).await,
        }
    }

    /// Those of the rules in force. An approver or a submitter sees their values with an article.
    pub async fn own_fields(&self) -> Result<Arc<OwnFields>, StoreError> {
        Ok(rules_in_force(self.database_for(&[Read, Approve, Submit, Audit, Analyse, Admin])?).await?.section())
    }

    /// It fails rather than read very much. One subject alone is always read.
    pub async fn histories(&self, subjects: &[Subject], as_of: Option<Timestamp>) -> Result<Vec<History>, StoreError> {
        let pool = self.pool_for(PAST_READERS)?;
        let mut histories = history::of_subjects_within(pool, subjects, as_of, MAX_READ_BYTES).await?;
        if let Some(as_of) = as_of {
            history::add_later_fields(pool, &mut histories, as_of).await?;
        }
        Ok(histories)
    }

    pub async fn state(&self, subject: Subject, as_of: Option<Timestamp>) -> Result<SubjectState, StoreError> {
        history::state(self.pool_for(PAST_READERS)?, subject, as_of).await
    }

    /// Soonest first.
    pub async fn deadlines(&self, subjects: &[Subject]) -> Result<Vec<(Subject, StoredDeadline)>, StoreError> {
        deadlines::of_subjects(self.pool_for(&[Read])?, subjects).await
    }

    /// Of the log's last event.
    pub async fn position(&self) -> Result<i64, StoreError> {
        Ok(audit::checkpoint(self.pool_for(&[Read, Approve, Audit])?).await?.position)
    }

    pub async fn checkpoint(&self) -> Result<Checkpoint, StoreError> {
        audit::checkpoint(self.pool_for(&[Audit])?).await
    }

    pub async fn verify(&self, checkpoints: &[Checkpoint]) -> Result<Checkpoint, AuditError> {
        audit::verify_database(self.database_for(&[Audit])?, checkpoints, &Meter::default()).await
    }
}

async fn rules_in_force(database: &Database) -> Result<Arc<Rules>, StoreError> {
    let last = sqlx::query_scalar("SELECT hash FROM events WHERE subject = 'rules' ORDER BY position DESC LIMIT 1");
    let (last, kept) = (last.fetch_optional(database.pool()).await?, || {
        database.compiled_rules.lock().unwrap_or_else(PoisonError::into_inner)
    });
    if let Some((_, rules)) = kept().clone().filter(|(hash, _)| *hash == last) {
        return Ok(rules);
    }
    let rules = Arc::new(history::compiled_rules(database.pool(), None).await?);
    *kept() = Some((last, rules.clone()));
    Ok(rules)
}
