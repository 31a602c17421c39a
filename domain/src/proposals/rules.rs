//! The rule book's `[proposals]`.

use serde::Deserialize;
use toml::Spanned;

use super::{Edge, Milestone, Workflow};
use crate::{
    Vocabulary,
    rules::{Document, Located, Mistake, Rules, Section, Written},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProposalsSection {
    statuses: Vec<Written>,
    editable: Vec<Written>,
    announce: Option<Vec<Written>>,
    workflow: Vec<EdgeSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EdgeSection {
    from: Vec<Written>,
    to: Written,
    on: Spanned<Vec<Written>>,
}

impl Section for Workflow {
    fn compile(document: &mut Document, _: &Rules) -> Result<Self, Mistake> {
        document.take::<ProposalsSection>("proposals")?.compile()
    }

    fn is_empty(&self) -> bool {
        self.edges.is_empty()
    }

    fn changes(&self, _: &Rules, old: &Rules) -> Vec<String> {
        Vec::from_iter((*self != *old.section()).then(|| "changes the proposal workflow".into()))
    }
}

impl ProposalsSection {
    fn compile(self) -> Result<Workflow, Mistake> {
        let own_statuses = self.statuses.iter().map(|name| name.read(|name| name.parse())).collect::<Result<_, _>>()?;
        let known = Workflow { own_statuses, ..Workflow::default() };
        let status = |name: &Written| name.read(|name| known.status(name));
        let statuses = |names: &Vec<Written>| names.iter().map(status).collect::<Result<Vec<_>, _>>();
        let edge = |edge: &EdgeSection| {
            let on = edge.on.get_ref().iter().map(|event| event.read(|name| Milestone::from_name(name)));
            match on.collect::<Result<Vec<_>, _>>()? {
                on if on.is_empty() => Err(edge.on.mistake("an edge needs at least one event")),
                on => Ok(Edge { from: statuses(&edge.from)?, to: status(&edge.to)?, on }),
            }
        };
        Ok(Workflow {
            editable: statuses(&self.editable)?,
            announce: self.announce.as_ref().map_or(Ok(known.announce.clone()), statuses)?,
            edges: self.workflow.iter().map(edge).collect::<Result<_, _>>()?,
            own_statuses: known.own_statuses.clone(),
        })
    }
}
