//! The status graph, as the rule book gives it.

use super::{Change, Milestone, Proposal, SCHEDULING, proposal::DRAFT};
use crate::{Id, Refusal, Text, values::same_name};

/// UserOffice's, of 2022 and today.
const STATUSES: &str = "DRAFT FEASIBILITY_REVIEW NOT_FEASIBLE SEP_SELECTION SEP_REVIEW SEP_MEETING FAP_SELECTION FAP_REVIEW \
    FAP_MEETING FAP_AND_FEASIBILITY_REVIEW FEASIBILITY_AND_SAMPLE_REVIEW SAMPLE_REVIEW MANAGEMENT_DECISION ALLOCATED \
    NOT_ALLOCATED SCHEDULING EXPIRED EDITABLE_SUBMITTED EDITABLE_SUBMITTED_INTERNAL";

#[derive(Debug, PartialEq)]
pub struct Workflow {
    pub own_statuses: Vec<Id>,
    pub editable: Vec<Id>,
    pub announce: Vec<Id>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, PartialEq)]
pub struct Edge {
    pub from: Vec<Id>,
    pub to: Id,
    pub on: Vec<Milestone>,
}

impl Default for Workflow {
    fn default() -> Self {
        Self { own_statuses: vec![], editable: vec![], announce: vec![Id::fixed(SCHEDULING)], edges: vec![] }
    }
}

impl Workflow {
    /// The proper spelling of a status.
    pub(crate) fn status(&self, name: &str) -> Result<Id, Refusal> {
        let mut known = STATUSES.split(' ').map(Id::fixed).chain(self.own_statuses.iter().cloned());
        known.find(|status| same_name(status, name)).ok_or_else(|| {
            let name = Text::excerpt(name);
            Refusal::invalid(format!("{name:?} is neither a status of UserOffice nor in statuses under [proposals]"))
        })
    }

    pub(super) fn lets_people_edit(&self, status: &Id) -> bool {
        **status == *DRAFT || self.editable.contains(status)
    }

    /// The statuses through which `change` takes the proposal. It stops where people may edit, before going round, and
    /// before telling the scheduler of a proposal that lacks its approval.
    pub(super) fn path(&self, proposal: &Proposal, change: &Change) -> Vec<Id> {
        let (mut path, mut events) = (vec![proposal.stage()], change.milestones());
        if let Change::StatusChanged { by_user: true, .. } | Change::ApprovalEnded { .. } = change {
            // What the proposal was held up in spite of counts now.
            events.push(Milestone::ProposalInstrumentSelected);
            events.extend(matches!(change, Change::ApprovalEnded { .. }).then_some(Milestone::ProposalAccepted));
        }
        while let Some(here) = path.last().filter(|here| path.len() == 1 || !self.lets_people_edit(here)) {
            let is_set_off = |edge: &Edge| path.len() > 1 || edge.on.iter().any(|event| events.contains(event));
            let is_open = |edge: &Edge| edge.on.iter().all(|event| proposal.has_reached(*event));
            match self.edges.iter().find(|edge| edge.from.contains(here) && is_set_off(edge) && is_open(edge)) {
                Some(edge) if self.announce.contains(&edge.to) && proposal.require_approval().is_err() => break,
                Some(edge) if !path.contains(&edge.to) => path.push(edge.to.clone()),
                _ => break,
            }
        }
        path.split_off(1)
    }

    /// What the edges from `status` onwards wait for.
    pub(super) fn milestones_after(&self, status: &Id) -> Vec<Milestone> {
        let (mut statuses, mut milestones, mut next) = (vec![status], vec![], 0);
        while let Some(here) = statuses.get(next).copied() {
            for edge in self.edges.iter().filter(|edge| edge.from.contains(here)) {
                milestones.extend(&edge.on);
                statuses.extend(Some(&edge.to).filter(|to| !statuses.contains(to)));
            }
            next += 1;
        }
        milestones.sort();
        milestones.dedup();
        milestones
    }
}
