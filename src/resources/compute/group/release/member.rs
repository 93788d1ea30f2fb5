//! A group with `releasedByFleet`: it applies what disrupts no VM, and publishes the rest for its FleetRollout.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::sync::OwnedMutexGuard;

use super::history::History;
use super::proposal::Proposal;
use super::publication::{OUTPUT, Publication};
use super::{RELEASED, journal};
use crate::fleet::{GroupSettings, Pool, vms};
use crate::google::{Address, Request};
use crate::lifecycle::{Context, Error, Notice, PREVIEW_TIMEOUT, Run, Update};
use crate::release::{Description, Membership, UpdateKind};
use crate::runtime::{Repeat, lock, retry};
use crate::value::{Path, Value};

const FLAG: &str = "releasedByFleet";
/// In the memo: when last seen, the group had a pending release.
const PENDING: &str = "pending";
const NO_FLEET: &str =
    "no FleetRollout has this group yet, so its release stays pending until one lists its output `release`";

/// What this run's groups have published, by their ids. In a preview the fleet may get an unknown in place of each.
#[derive(Default)]
struct Published(Mutex<HashMap<String, Publication>>);

/// The ids of the groups that this run replaces.
#[derive(Default)]
struct Replaced(Mutex<HashSet<String>>);

#[derive(Default)]
struct Handovers(Arc<tokio::sync::Mutex<()>>);

/// Held while groups join or leave a fleet, so that no two resources of one run both take charge of a group.
pub async fn lock_handovers(context: &Context) -> OwnedMutexGuard<()> {
    context.memory.of::<Handovers>().0.clone().lock_owned().await
}

pub fn is_member(inputs: &Value) -> bool {
    inputs.get(FLAG).is_true()
}

pub fn published_in_this_run(context: &Context, group: &str) -> Option<Publication> {
    lock(&context.memory.of::<Published>().0).get(group).cloned()
}

pub fn note_replaced(context: &Context, group: &Address) {
    lock(&context.memory.of::<Replaced>().0).insert(group.id());
}

pub fn is_replaced(context: &Context, group: &Address) -> bool {
    lock(&context.memory.of::<Replaced>().0).contains(&group.id())
}

pub fn published(outputs: &Value) -> Option<Publication> {
    Publication::parse(outputs.get(OUTPUT))
}

/// Of the group as the run last read it.
pub fn membership(run: &Run) -> Option<Membership> {
    Membership::find(run.object()["description"].as_str()?)
}

/// Diff compares the program with what was published, whether or not the fleet has carried that out.
pub fn overlay(outputs: &mut Value) {
    let Some(publication) = published(outputs) else { return };
    for name in publication.properties() {
        outputs.set(name, publication.inputs.get(name).clone());
    }
}

/// The group may still have a secret that the program has made a plain value, and `release` then holds it too.
pub fn secret_paths(outputs: &Value) -> Vec<Path> {
    let mut paths = published(outputs).map(|publication| publication.secrets).unwrap_or_default();
    paths.extend((!paths.is_empty()).then(|| OUTPUT.into()));
    paths
}

/// For a group that drops `releasedByFleet`. Its fleet may be rolling it back just now.
pub async fn leave_fleet(update: &mut Update) -> Result<(), Error> {
    if is_member(&update.run.wanted) || published(&update.run.saved_outputs()).is_none() {
        return Ok(());
    }
    let _handover = lock_handovers(update.run.context()).await;
    update.look().await?;
    set_membership(&mut update.run, None, None).await
}

/// Before an update that has read the group. Returns what the group leaves to its fleet, if that is a release.
pub async fn before_update(update: &mut Update) -> Result<Option<String>, Error> {
    let earlier = published(&update.run.saved_outputs());
    if is_member(&update.run.wanted) {
        return publish(update, earlier).await;
    }
    if let Some(earlier) = earlier {
        if earlier.is_pending(&update.run) {
            let warning = "without releasedByFleet, the group takes over the release that its fleet has not completed. If that has \
                           failed there, nothing refuses it here";
            update.run.context().reporter().warn(warning);
        }
        earlier.rebase(update);
        update.run.state.set_output(OUTPUT, "".into());
    }
    Ok(None)
}

/// The same for a preview, which may be unable to read the group.
pub async fn before_preview(update: &mut Update) -> Result<Option<String>, Error> {
    if !is_member(&update.run.wanted) && published(&update.run.saved_outputs()).is_none() {
        return Ok(None);
    }
    update.run.limit_to(PREVIEW_TIMEOUT);
    if update.look().await.is_err() {
        update.run.state.set_output(OUTPUT, Value::Unknown);
        let is_member = is_member(&update.run.wanted);
        update.hold_back(if is_member { RELEASED } else { &[] });
        return Ok(is_member.then(|| "any release is left to its FleetRollout".into()));
    }
    before_update(update).await.inspect(|_| {
        // A preview cannot mark one more output as secret.
        if !secret_paths(&update.run.outputs()).is_empty() && !update.run.state.has_secret_in(OUTPUT) {
            update.run.state.set_output(OUTPUT, Value::Unknown);
        }
    })
}

/// The released properties, and the settings and sizes that the fleet needs with them.
fn delegated(run: &Run, sizes: &[&str]) -> Value {
    let mut inputs = run.wanted.only([RELEASED, sizes, &["progressDeadlineSec"]].concat());
    if run.wanted.get("targetSize").as_integer() == Some(0) {
        inputs.set("targetSize", 0);
    }
    inputs
}

/// While a release is open, a new VM might get it. So the fleet then changes the sizes, as a group would by itself.
fn sizes_for_fleet(update: &Update, earlier: Option<&Publication>) -> Vec<&'static str> {
    let changed = update.projection().changed;
    let is_due = |name: &&str| {
        changed.iter().any(|changed| changed == name)
            || earlier.is_some_and(|earlier| earlier.properties().contains(name))
    };
    let is_open = journal::of(update.run.object()).is_some();
    Pool::ALL.into_iter().map(Pool::property).filter(|name| is_open && is_due(name)).collect()
}

/// For `inputs` that differ from the `earlier` publication's. Also returns the causes of the release, if it takes one.
async fn new_publication(
    update: &mut Update,
    inputs: Value,
    earlier: Option<Publication>,
) -> Result<(Publication, Option<String>), Error> {
    let pending = earlier.clone().filter(|earlier| earlier.is_pending(&update.run));
    earlier.iter().for_each(|earlier| earlier.rebase(update));
    let proposal = Proposal::of(update).await?;
    if let Some(open) = proposal.change.open.as_ref().filter(|_| earlier.is_none()) {
        let id = &open.release;
        return Err(Error::Halted(format!(
            "its own release {id} is unfinished. Complete or revert that before you set {FLAG}"
        )));
    }

    let mut publication = Publication::up_to_date(&update.run, inputs);
    if let Some(earlier) = earlier {
        publication.epoch = earlier.epoch;
        publication.number = earlier.number.saturating_add(1);
    }
    let causes = match proposal.change.update_kind() {
        UpdateKind::Plain => {
            publication.earlier_outputs = proposal.desired.only(RELEASED);
            return Ok((publication, None));
        }
        UpdateKind::Release(release) => {
            publication.is_release = true;
            release.causes.join(", ")
        }
        UpdateKind::Revert | UpdateKind::Unstage => "the unfinished release is reverted".into(),
    };
    publication.earlier_inputs = update.run.state.applied().only(RELEASED);
    // The group may have a part of the release that is still pending.
    if let Some(pending) = pending {
        publication.earlier_outputs = pending.earlier_outputs;
    }
    Ok((publication, Some(causes)))
}

async fn publish(update: &mut Update, earlier: Option<Publication>) -> Result<Option<String>, Error> {
    let sizes = sizes_for_fleet(update, earlier.as_ref());
    let inputs = delegated(&update.run, &sizes);
    let unchanged = earlier.clone().filter(|earlier| earlier.inputs == inputs);
    let is_unchanged = unchanged.is_some();
    let (mut publication, causes) = match unchanged {
        Some(earlier) => (earlier, None),
        None => new_publication(update, inputs, earlier).await?,
    };
    publication.ignored = update.ignored().to_vec();
    publication.set_secrets(&update.all_secrets());

    // Undoing somebody else's change may take a release too, and is the fleet's to do.
    if is_unchanged || causes.is_some() {
        update.hold_back(&[RELEASED, &sizes].concat());
    }
    let run = &mut update.run;
    let is_pending = causes.is_some() || publication.is_pending(run);
    if is_pending && membership(run).is_none() {
        run.context().reporter().warn(NO_FLEET);
    }
    store(run, &publication, is_pending);
    lock(&run.context().memory.of::<Published>().0).insert(run.address().id(), publication);
    let size = vms(GroupSettings(&run.outputs()).total_size());
    Ok(causes.map(|causes| format!("leaves its release ({causes}) to its FleetRollout, which may move {size}")))
}

fn store(run: &mut Run, publication: &Publication, is_pending: bool) {
    run.state.set_output(OUTPUT, publication.to_text());
    run.state.set_output("rolloutStatus", Value::Null);
    History::remove(run);
    run.state.clear_checkpoint();
    run.state.set_memo(if is_pending { json!({ PENDING: true }) } else { json!(null) });
}

/// A new group is made whole.
pub fn after_create(run: &mut Run) {
    let publication = Publication::up_to_date(run, delegated(run, &[]));
    store(run, &publication, false);
}

pub fn is_pending(run: &Run) -> bool {
    published(&run.outputs()).is_some_and(|publication| publication.is_pending(run))
}

/// A refresh has read the group. The fleet's own state follows the release.
pub fn after_read(run: &mut Run, publication: &Publication) {
    store(run, publication, publication.is_pending(run));
}

/// The group's own state does not follow what its fleet does, so Google is asked.
pub async fn remind(run: &mut Run) -> Option<Notice> {
    run.state.memo().get(PENDING)?;
    run.limit_to(PREVIEW_TIMEOUT);
    run.observe().await.ok()?;
    let Some(Membership { fleet, .. }) = membership(run) else {
        return is_pending(run).then(|| Notice::warning(NO_FLEET.into()));
    };
    // A fleet whose run was killed may never have saved that it has the group.
    let open = journal::of(run.object()).filter(|open| open.run.is_some())?;
    Some(Notice::warning(format!(
        "a run of the FleetRollout {fleet} has release {} open on this group, or was killed with it open. If that fleet no \
         longer lists the group, list it again or remove {FLAG}, or the release stays open",
        open.public_id()
    )))
}

/// Writes the group's membership, or removes it. It fails if a fleet other than `owner` has the group.
pub async fn set_membership(run: &mut Run, owner: Option<&str>, wanted: Option<&Membership>) -> Result<(), Error> {
    let task = run.api().task.clone();
    retry(&task, &mut Marking { run, owner, wanted, is_fresh: true }).await
}

/// Of the group as the run last read it.
pub fn check_no_other_fleet(run: &Run, fleet: &str) -> Result<(), Error> {
    let Some(other) = membership(run).map(|found| found.fleet).filter(|other| other != fleet) else { return Ok(()) };
    Err(Error::Halted(format!(
        "it belongs to the FleetRollout {other}, and a group can be in one only.\n\
         If this is that fleet under a new name, give it an alias.\n\
         To move the group, take it out of that fleet, and run `pulumi up` before you add it here.\n\
         If that fleet no longer exists, remove the line {} from the group's description",
        Membership::MARKER
    )))
}

struct Marking<'a> {
    run: &'a mut Run,
    owner: Option<&'a str>,
    wanted: Option<&'a Membership>,
    is_fresh: bool,
}

impl Repeat for Marking<'_> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        if !std::mem::take(&mut self.is_fresh) {
            self.run.observe().await?;
        }
        self.owner.map_or(Ok(()), |fleet| check_no_other_fleet(self.run, fleet))?;
        let Description { text, journal, .. } =
            Description::parse(self.run.object()["description"].as_str().unwrap_or_default());
        let (text, found) = Membership::split(&text);
        if found.as_ref() == self.wanted {
            return Ok(());
        }
        let body =
            json!({ "description": Description::compose(&Membership::join(&text, self.wanted), journal.as_ref()) });
        let request = Request::patch(self.run.address(), body).guarded_by(self.run.object());
        self.run.api().mutate(self.run.address(), &request).await?;
        self.run.observe().await
    }
}
