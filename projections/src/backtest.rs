//! Tries a draft of the rules on the whole log. It only reads.

use std::collections::BTreeSet;

use docket_domain::{
    Asker, RULE_READER, Refusal, RoleId, Text,
    backtest::{Backtest, Report},
    rules::RuleError,
    work_items::Filling,
};
use docket_store::{
    Database, Session, filling,
    history::{self, Basis, History, Meter},
};
use futures::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{ProjectionError, directory};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub position: i64,
    pub until: Timestamp,
    /// Of the baseline.
    pub rule_version: u32,
    /// What the draft changes, in words.
    pub changes: Vec<String>,
    /// The roles that it names, and that have no members now.
    pub empty_roles: BTreeSet<RoleId>,
    #[serde(flatten)]
    pub report: Report,
}

pub async fn run(database: &Database, draft: &Text, meter: &Meter) -> Result<Findings, ProjectionError> {
    let Basis { position, at: until, rules } = Basis::now(database).await?;
    let prepared = || {
        let (new, old) = (RULE_READER.parse_draft(draft)?, RULE_READER.compile(rules.clone())?);
        let fillings = [Filling::under(&old), Filling::for_draft(&new, &old)];
        Ok((new.changes_from(&old), fillings, Backtest::new(&rules.source, draft, until)?))
    };
    let (changes, fillings, backtest) = prepared().map_err(|error: RuleError| Refusal::from(error))?;
    let (report, mut empty_roles) = (backtest.empty_report(), backtest.draft_roles());
    let roles = directory::roles(None).all(&Session::new(database, Asker::docket())).await?;
    for role in roles.iter().filter(|role| !role.memberships.is_empty()) {
        empty_roles.remove(&role.id);
    }
    let messages = database.clone();
    let work = move |histories: Vec<History>| {
        let (mut backtest, mut report) = (backtest.clone(), Report::default());
        let filled = filling::simulate(&messages, fillings.each_ref().map(Option::as_ref), &histories)?;
        let wanted =
            histories.iter().flat_map(|history| &history.events).filter(|(_, event)| backtest.needs_time_of(event));
        let times = history::recording_times(&messages, wanted.map(|(position, _)| *position).collect())?;
        for (History { subject, events, .. }, filled) in std::iter::zip(&histories, &filled) {
            let timed =
                Vec::from_iter(events.iter().filter_map(|(position, event)| Some((*times.get(position)?, event))));
            backtest.add(
                &mut report,
                subject,
                events.iter().map(|(_, event)| event),
                filled.each_ref().map(Option::as_ref),
                &timed,
            )?;
        }
        Ok::<_, ProjectionError>(report)
    };
    let merge = async |mut whole: Report, part| {
        whole.merge(part);
        Ok(whole)
    };
    let report = history::scan(database, position, meter, work).try_fold(report, merge).await?;
    Ok(Findings { position, until, rule_version: rules.version, changes, empty_roles, report })
}
