//! From a fleet's inputs and state to its groups, each with the inputs that it would have were it released by itself.

use std::collections::BTreeSet;

use super::state::{FleetState, GroupState};
use super::table::slots;
use crate::lifecycle::Context;
use crate::release::Membership;
use crate::resources::compute::group::release::member::{is_replaced, published_in_this_run};
use crate::resources::compute::group::release::proposal::Wave;
use crate::resources::compute::group::release::publication::Publication;
use crate::value::{Secrets, Value};

pub struct Roster {
    /// Those that leave come first, and then the others in the order of their waves.
    pub entries: Vec<Entry>,
    pub wave_count: usize,
    /// For a preview: the wave of each group of which nothing is known yet.
    pub unknown: Vec<usize>,
    /// For a preview: several groups are known only by the places that they had.
    pub is_guessed: bool,
}

pub struct Entry {
    pub state: GroupState,
    pub publication: Publication,
    /// With their secrets.
    pub news: Value,
    /// Both are `None` for a group that leaves.
    pub wave: Option<Wave>,
    pub membership: Option<Membership>,
}

impl Roster {
    /// `inputs` are null for a fleet that is deleted.
    pub fn of(context: &Context, state: &FleetState, inputs: &Value) -> Self {
        let (inputs, secrets) = Secrets::split(inputs.clone());
        let (listed, unknown) = publications(context, &inputs, &Secrets::split(state.inputs.clone()).0);
        let projects: BTreeSet<_> = listed.iter().map(|(_, publication)| publication.group.project.clone()).collect();
        let may_be_listed = !unknown.is_empty() || inputs.get("waves").is_unknown();
        let leaves =
            |old: &&GroupState| !may_be_listed && listed.iter().all(|(_, new)| new.group != old.publication.group);
        let unknown_slots = slots(&inputs).filter(|(_, _, text)| text.is_unknown()).count();
        // One unknown group cannot have changed places with another.
        let is_guessed = unknown_slots > 1 && unknown.len() < unknown_slots;
        let mut entries: Vec<_> = state.groups.iter().filter(leaves).map(Entry::leaving).collect();

        for (index, publication) in listed {
            let settings = inputs.get("waves").item(index);
            let is_its = |old: &&GroupState| {
                (&old.publication.group, &old.publication.epoch) == (&publication.group, &publication.epoch)
            };
            let own = &publication.group.project;
            let next_project =
                projects.iter().find(|other| *other > own).or(projects.first()).filter(|next| *next != own);
            entries.push(Entry {
                state: state
                    .groups
                    .iter()
                    .find(is_its)
                    .cloned()
                    .unwrap_or_else(|| GroupState::new(publication.clone())),
                news: news(&publication, inputs.get("rollout"), settings, &secrets),
                wave: Some(Wave { number: index + 1, requires_approval: settings.get("requireApproval").is_true() }),
                membership: Some(Membership {
                    fleet: state.id.clone(),
                    wave: index + 1,
                    next_project: next_project.cloned(),
                }),
                publication,
            });
        }
        Self { entries, wave_count: inputs.get("waves").items().len(), unknown, is_guessed }
    }
}

impl Entry {
    fn leaving(state: &GroupState) -> Self {
        let GroupState { publication, existing } = state.clone();
        Self { state: state.clone(), publication, news: existing.inputs, wave: None, membership: None }
    }
}

/// Each with the index of its wave, and the numbers of the waves with a group that is not known.
///
/// In a preview, a group with a new template publishes an unknown. It is taken to be the group that had that place,
/// unless the waves have changed their sizes.
fn publications(context: &Context, inputs: &Value, old_inputs: &Value) -> (Vec<(usize, Publication)>, Vec<usize>) {
    let known: BTreeSet<_> =
        slots(inputs).filter_map(|(_, _, text)| Some(Publication::parse(text)?.group.id())).collect();
    let shape = |inputs: &Value| Vec::from_iter(slots(inputs).map(|(path, ..)| path));
    let old_inputs = if shape(inputs) == shape(old_inputs) { old_inputs } else { &Value::Null };
    let guess = |path| {
        let mut old = Publication::parse(old_inputs.find(&path))?;
        if known.contains(&old.group.id()) || is_replaced(context, &old.group) {
            return None;
        }
        // Another provider's groups are previewed in another process.
        published_in_this_run(context, &old.group.id()).or_else(|| {
            old.inputs.get_mut("versions")?.items_mut().first_mut()?.set("instanceTemplate", Value::Unknown);
            Some(old)
        })
    };
    let mut listed = Vec::new();
    let mut unknown = Vec::new();
    for (path, wave, text) in slots(inputs) {
        match Publication::parse(text).or_else(|| guess(path)) {
            Some(publication) => listed.push((wave, publication)),
            None => unknown.push(wave + 1),
        }
    }
    let waves = (1..).zip(inputs.get("waves").items());
    unknown.extend(waves.filter(|(_, wave)| wave.get("groups").is_unknown()).map(|(number, _)| number));
    (listed, unknown)
}

/// `secrets` are the fleet's.
fn news(publication: &Publication, rollout: &Value, wave: &Value, secrets: &Secrets) -> Value {
    let mut rollout = rollout.clone();
    rollout.set("bakeSec", wave.get("bakeSec").or(rollout.get("bakeSec")).or(&0.into()).clone());
    let mut news = publication.inputs.clone();
    news.set("rollout", rollout);
    let of_rollout = secrets.paths().filter(|path| path.root() == "rollout");
    of_rollout.chain(&publication.secrets).cloned().collect::<Secrets>().mark(news)
}
