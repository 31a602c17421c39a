//! Lets days pass within one transaction, for the demo's history.

use docket_domain::engine::{Effect, Input, Outgoing, Source};
use jiff::Timestamp;
use uuid::Uuid;

use super::unit::Unit;
use crate::{StoreError, log::Provenance, now};

impl Unit<'_> {
    pub(super) async fn rehearse_until(
        &mut self,
        time: Timestamp,
        stand_in: fn(&Effect) -> Vec<Input>,
    ) -> Result<(), StoreError> {
        let time = time.min(now());
        self.stand_in = Some(stand_in);
        while let Some((due_at, subject)) = self.cache.next_deadline().filter(|(due_at, _)| *due_at <= time) {
            let (subject, position) = (subject.clone(), self.writes.head.position);
            self.writes.head.recorded_at = self.writes.head.recorded_at.max(due_at);
            self.wake(&subject, "deadline").await?.ok();
            self.stand_in_for_deliveries().await?;
            if self.writes.head.position == position && self.cache.next_deadline() == Some((due_at, &subject)) {
                break;
            }
        }
        self.writes.head.recorded_at = self.writes.head.recorded_at.max(time);
        Ok(())
    }

    pub(super) async fn stand_in_for_deliveries(&mut self) -> Result<(), StoreError> {
        while let Some(stand_in) = self.stand_in
            && let Some((first, order)) = self.writes.outgoing.pop()
        {
            let Outgoing::Send { effect, follows, .. } = order else { continue };
            let (cause, follows) = (format!("delivery:{}", Uuid::new_v4()), follows.map(|index| first + index as i64));
            for result in stand_in(&effect) {
                let from = Provenance { follows, ..Provenance::new(cause.clone(), "docket") };
                self.apply(&result, self.writes.head.recorded_at, Source::Docket, from).await?.ok();
            }
        }
        Ok(())
    }
}
