//! Compliance approvals: an Article, and the Steps in which people decide it.

mod access;
mod announcement;
mod article;
mod charges;
mod commands;
mod coverage;
mod deciding;
mod finding;
mod importing;
mod kind;
mod matching;
mod notice_text;
mod notifying;
mod planning;
mod policies;
mod port;
mod progress;
mod refusal;
mod rematching;
mod reports;
mod restaffing;
mod resubmitting;
mod rules;
mod staffing;
mod status;
mod step;
mod step_id;
mod step_rules;
mod step_values;
mod timeouts;
mod upgrade;
mod votes;

pub use access::readers;
pub use announcement::{Announcement, ArticleHeading};
pub use article::*;
pub(crate) use charges::is_any_unauthorized;
pub use commands::{CancelArticle, NotifyAssignees, ReassignStep, SubmitArticle};
pub use coverage::approval_status;
pub use deciding::{FinishStep, ReturnStep};
pub use kind::{ArticleKind, WORK_ITEM_OBJECT_TYPE};
pub use notifying::Notification;
pub(crate) use notifying::{has_reached_all, send_missed_notices, unreached};
pub(crate) use planning::{follow_people_of, submit};
pub(crate) use port::ProposalPort;
pub use refusal::ApprovalRefusal;
pub(crate) use rematching::Request;
pub use reports::{ArticleReport, ReportArticle};
pub use resubmitting::ResubmitArticle;
pub use rules::{ApprovalRule, ApprovalRules, Undecidable};
pub(crate) use status::finish;
pub use status::steps_of;
pub use step::*;
pub use step_id::StepId;
pub use step_values::*;
pub use timeouts::{LANE, STEP_TIMEOUT};
pub(crate) use upgrade::{restore_outcome, upgrade};
pub use votes::{Tally, Vote, Votes};

use crate::{
    ArticleId,
    directory::{Person, Role},
    kernel::{Feature, Features, Registry},
    rules::RuleReader,
    work_items::WorkItem,
};

pub(crate) struct Approvals(pub ProposalPort);

impl Feature for Approvals {
    fn aggregates(registry: &mut impl Registry) {
        registry.aggregate::<Article>();
        registry.aggregate::<Step>();
    }

    fn register(self, features: &mut Features) {
        features.port(self.0);
        RuleReader::add_section::<ApprovalRules>(features);
        RuleReader::add_section::<notice_text::NoticeText>(features);
        features.on_change::<WorkItem>(rematching::on_change);
        // In this order, so that a held article is planned before it counts as lacking.
        features.on::<WorkItem>(policies::on_fact);
        features.on::<WorkItem>(charges::on_fact);
        features.on::<Article>(policies::on_article);
        features.on::<Step>(policies::on_step);
        features.on::<Role>(restaffing::on_role);
        features.on::<Person>(restaffing::on_person);
        features.task::<rematching::Rematch>();
        features.task::<charges::ReportCharge>();
        features.task::<restaffing::Restaff>();

        features.timed::<ArticleId>();
        // A live command may come before the import's end, or after an import that was cut off.
        features.before_activation(importing::end_import);
        features.on_activation(notifying::on_activated);
        features.on_wake(importing::end_import);
        features.on_wake(rematching::match_if_long);
        features.on_wake(policies::wake);
        features.deadlines(&[&STEP_TIMEOUT, &timeouts::REMINDER, &timeouts::DELEGATION], timeouts::deadlines);
        features.lookups(finding::lookups);
        features.lookups(restaffing::lookups);
    }
}
