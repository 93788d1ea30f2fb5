//! The calls of an update, and the record of which of them have been made.

use super::{Call, Error, Run, Update};
use crate::google::Service;
use crate::property::{claimed, merge_patch};
use crate::runtime::{Repeat, retry};

impl Update {
    /// Takes the live object to what the program asks for.
    pub async fn converge(&mut self) -> Result<(), Error> {
        self.converge_except(&[]).await
    }

    /// As `converge`, but these top-level properties are neither sent nor counted as applied.
    pub async fn converge_except(&mut self, held_back: &[&str]) -> Result<(), Error> {
        let task = self.run.api().task.clone();
        self.run.unfinished();
        retry(&task, &mut Converge { update: self, held_back, is_fresh: true }).await?;
        self.run.unfinished().in_doubt.clear();
        self.run.follow_up().await
    }
}

/// One pass from the live object to the desired one. A conflict or a lost operation leads to another.
struct Converge<'a> {
    update: &'a mut Update,
    held_back: &'a [&'a str],
    is_fresh: bool,
}

impl Repeat for Converge<'_> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        if !std::mem::take(&mut self.is_fresh) {
            self.update.run.observe().await?;
        }
        let (mut merged, held_back, run) = (self.update.merged(), self.held_back, &mut self.update.run);
        merged.changes.retain(|change| !held_back.contains(&change.path.root()));
        run.resolve(&mut merged.desired).await?;
        let patch = merge_patch(&run.definition().table, &run.live(), &merged, &run.state.place)?;
        let calls = run.resource.calls(run, patch, &merged.desired)?;
        run.note_applied(&calls, held_back);
        for (index, call) in calls.iter().enumerate() {
            run.note_attempt(call, held_back);
            let request = call.request.clone().guarded_by(run.object());
            let started = match run.address().scope.service() {
                Service::Compute => run.api().mutate(run.address(), &request).await?,
                Service::Container => Some(run.mutate_unnumbered(&request).await?),
            };
            run.first_change = run.first_change.or(started);
            run.note_applied(&calls[index + 1..], held_back);
            run.observe().await?;
        }
        Ok(())
    }
}

impl Run {
    /// Every property counts as applied unless one of the `pending` calls is for it.
    fn note_applied(&mut self, pending: &[Call], held_back: &[&str]) {
        for row in self.definition().table.iter().filter(|row| !held_back.contains(&row.name.as_str())) {
            if !pending.iter().any(|call| call.changes(row)) {
                self.state.applied.set(&row.name, self.wanted.get(&row.name).clone());
            }
        }
    }

    fn note_attempt(&mut self, call: &Call, held_back: &[&str]) {
        for row in self.definition().table.iter().filter(|row| call.changes(row)) {
            let ours = claimed(row, self.state.applied.get(&row.name), self.wanted.get(&row.name), &self.state.place);
            if !held_back.contains(&row.name.as_str()) {
                self.state.applied.set(&row.name, ours);
            }
            let in_doubt = &mut self.unfinished().in_doubt;
            if !in_doubt.contains(&row.name) {
                in_doubt.push(row.name.clone());
            }
        }
    }
}
