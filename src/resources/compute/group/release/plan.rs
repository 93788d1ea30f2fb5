//! What a run will do about a release, or why it refuses to. A preview and an update plan alike.

use super::balancing::Balancing;
use super::checks;
use super::direction::Direction;
use super::identity::Identity;
use super::proposal::Proposal;
use super::reader::{Found, Reader};
use super::stages::{place_in_wave, read_stages};
use super::switches::{Switches, VARIABLE};
use super::warnings::{
    EARLY_REMOVAL, WITHOUT_BALANCER, credentials_warning, least_time, no_surge_warning, short_wave_warnings,
    untried_warning, unused_approval_warning,
};
use crate::fleet::{
    Action, GroupSettings, TemplateChange, Vm, is_startup_script, makes_spot_vms, startup_script_warning,
};
use crate::google::Address;
use crate::lifecycle::{Error, PlannedChanges, Run, Update};
use crate::release::checks::Check;
use crate::release::{
    Circumstances, Goal, Journal, Method, Phase, Release, Stage, UpdateKind, WayBack, digest_of_passed, skip_bakes,
};

use crate::resources::compute::group::lists::status_of;
use crate::runtime::{explain, lock};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It does without whatever Google does not answer in time.
    Preview,
    Update,
}

pub enum Admission {
    Admitted(Box<Plan>),
    /// `clean_up` finishes the rollback, or sends the stop, that an earlier run could not.
    Refused {
        reason: String,
        /// It is refused because it has failed before.
        has_failed: bool,
        clean_up: Option<Box<Plan>>,
    },
}

pub struct Plan {
    pub goal: Goal,
    /// The program asks for the rollback.
    pub is_revert: bool,
    /// Its release is empty while a preview does not know the id.
    pub journal: Journal,
    pub release: Option<Release>,
    pub direction: Direction,
    /// What a failure leads to. If not to a rollback, then to a hold.
    pub rolls_back: bool,
    pub rolls_back_superseded: bool,
    pub stages: Vec<Stage>,
    /// Why a preview does not know the stages.
    pub unknown_stages: Option<String>,
    pub can_surge: bool,
    pub is_preemptible: bool,
    pub balancing: Balancing,
    pub check_urls: Vec<String>,
    pub checks: Vec<Check>,
    pub refusal_keys: Vec<String>,
    /// The refusals that `retry` lifts.
    pub retried: Vec<String>,
    pub switches: Switches,
    pub warnings: Vec<String>,
}

impl Plan {
    /// `kind` is not `Plain`.
    pub async fn make(
        update: &Update,
        proposal: &Proposal,
        kind: &UpdateKind,
        vms: &[Vm],
        purpose: Purpose,
    ) -> Result<Admission, Error> {
        let reader = Reader { run: &update.run, purpose };
        let desired = GroupSettings(&proposal.desired);
        let needs_surge = proposal.needs_surge();
        let surge_obstacle = reader.surge_obstacle(proposal, needs_surge).await?;
        let can_surge = needs_surge && surge_obstacle.is_none();
        let balancing = Balancing::find(&reader, proposal).await?;
        let for_open_release =
            |goal| Box::new(Self { balancing: balancing.clone(), ..Self::for_open_release(goal, proposal, can_surge) });
        let clean_up = || clean_up(&update.run, proposal).map(for_open_release);
        let refused = |reason| Admission::Refused { reason, has_failed: false, clean_up: clean_up() };
        let release = match kind {
            UpdateKind::Release(release) => release,
            UpdateKind::Revert => {
                return Ok(Admission::Admitted(Box::new(Self {
                    is_revert: true,
                    ..*for_open_release(Goal::RollBack)
                })));
            }
            UpdateKind::Plain | UpdateKind::Unstage => return Ok(Admission::Admitted(for_open_release(Goal::Unstage))),
        };

        let switches = Switches::for_group(update.run.context(), update.run.address())?;
        let identity = proposal.identity();
        let id = identity.as_ref().map(|identity| identity.id.as_str());
        let base = reader.template(&proposal.good).await?;
        let template = reader.template(&proposal.desired).await?;
        let direction = Direction::find(&reader, proposal, id, [&base, &template], vms, switches).await?;
        let release = &direction.adjust(release, proposal);
        let way_back = direction.way_back;
        let change = &proposal.change;
        let status = status_of(update.run.object()).unwrap_or_default();
        let circumstances = Circumstances {
            id,
            fleet: vms,
            has_base: !matches!(base, Found::Absent),
            can_surge,
            prefers_names: balancing.is_watched() && !status.has_autoscaler(),
            has_older_settings: vms.iter().any(|vm| vm.pool().is_some() && status.has_older_settings(vm)),
        };
        let method = change.method(release, &circumstances);
        // VMs that an unfinished way back has given this content must not be taken back to what it was leaving.
        let has_arrived = |vm: &Vm| change.has_open_release(vm) && direction.same_content.includes(vm);
        let rolls_back_superseded =
            change.rolls_back_superseded(method, &circumstances) && !vms.iter().any(has_arrived);

        let (refusal_keys, failed) = refusals(&reader, proposal, id, way_back).await?;
        let zones = desired.zone_count();
        if let Some(id) = id.filter(|_| !failed.is_empty() && !switches.retry && !switches.rollback) {
            let reason = format!(
                "{}. Fix it or revert the program, or try it again with {VARIABLE}=retry{}",
                proposal.record.describe_failure(id),
                direction.advice().map_or_else(String::new, |advice| format!("\n{advice}"))
            );
            return Ok(Admission::Refused { reason, has_failed: true, clean_up: clean_up() });
        }
        if let Some(reason) = change.objection(release, method, surge_obstacle, zones, vms) {
            return Ok(refused(reason));
        }

        let (mut stages, unknown_stages) = match read_stages(&update.run, &proposal.wanted, &proposal.live).await {
            _ if way_back == Some(WayBack::Restore) => (vec![Stage::default()], None),
            _ if proposal.wanted.get("rollout").has_unknown() => {
                (Vec::new(), Some("in stages that are not known yet".into()))
            }
            Ok(stages) => (stages, None),
            Err(Error::Google(error)) if purpose == Purpose::Preview => {
                (Vec::new(), Some(format!("in the waves of a plan that could not be read ({})", explain(&error))))
            }
            Err(error) => return Err(error),
        };
        if let Some(wave) = proposal.wave {
            place_in_wave(&mut stages, wave);
        }
        let urls = proposal.wanted.at("rollout.checkUrls").items().iter().filter_map(Value::as_str);
        let mut check_urls: Vec<_> = urls.map(str::to_owned).collect();
        let rollout = proposal.wanted.get("rollout");
        let mut checks = checks::read(rollout, &update.run.address().project, update.run.api().pace().program_tick());
        let skips_checks = switches.skip_bake || way_back.is_some_and(WayBack::skips_bakes_and_checks);
        if skips_checks {
            skip_bakes(&mut stages);
            check_urls.clear();
            checks.clear();
        }
        let skips_approvals = way_back.is_some_and(WayBack::skips_approvals);
        for stage in stages.iter_mut().filter(|_| skips_approvals) {
            stage.approval = None;
        }

        let opening = opening_journal(&update.run, proposal, identity, release, &stages, vms);
        let journal = Journal { method, restores: direction.restores, ..opening };

        let mut warnings = Vec::from_iter(unused_approval_warning(proposal, &stages).filter(|_| !skips_approvals));
        if change.open.as_ref().is_some_and(|open| open.release == journal.release && open.is_paused()) {
            warnings.push(format!("an operator has paused release {}, and this run resumes it", journal.release));
        }
        warnings.extend(untried_warning(change, &journal, vms));
        warnings.extend(short_wave_warnings(proposal, &stages).filter(|_| !skips_checks));
        warnings.extend(balancing.warnings());
        if balancing.is_watched() && method == Method::SecondVersion && needs_surge {
            warnings.push(EARLY_REMOVAL.into());
        }
        match balancing.obstacle() {
            Some(obstacle) if skips_checks => warnings.push(format!("{obstacle}, so this release does without it")),
            Some(obstacle) if purpose == Purpose::Preview => warnings.push(format!("{obstacle}. {WITHOUT_BALANCER}")),
            Some(obstacle) => return Ok(refused(format!("{obstacle}. {WITHOUT_BALANCER}"))),
            None => {}
        }
        let ahead = stages.get(journal.passed..).unwrap_or_default();
        let least_time = least_time(ahead, Check::longest_initial_delay(&checks), proposal.approval_wait());
        let api = update.run.api();
        let credentials_last = api.credentials_last().await.map(|left| api.pace().scale.to_program(left));
        warnings.extend(credentials_warning(least_time, credentials_last));
        if purpose == Purpose::Update && skips_startup_script(proposal, release, &base, &template) {
            warnings.push(startup_script_warning(release.least_action, true));
        }
        let plan = Self {
            goal: Goal::Release,
            is_revert: false,
            journal,
            release: Some(release.clone()),
            direction,
            rolls_back: change.rolls_back(release) && !skips_approvals,
            rolls_back_superseded,
            stages,
            unknown_stages,
            can_surge: can_surge && !change.follows_plan,
            is_preemptible: makes_spot_vms(template.object()),
            balancing: balancing.clone(),
            check_urls,
            checks,
            refusal_keys,
            retried: failed,
            switches,
            warnings,
        };
        // A preview cannot try the checks, since the program may be about to make what they ask.
        let objection = if purpose == Purpose::Update { plan.try_checks(&update.run, vms).await? } else { None };
        Ok(objection.map_or_else(|| Admission::Admitted(Box::new(plan)), refused))
    }

    /// For the open release, whatever the program asks for. `goal` is a rollback or a hold.
    pub async fn to_end_open_release(
        update: &Update,
        proposal: &Proposal,
        goal: Goal,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let (can_surge, balancing) = match Self::make(update, proposal, &UpdateKind::Revert, &[], purpose).await? {
            Admission::Admitted(revert) => (revert.can_surge, revert.balancing),
            Admission::Refused { reason, .. } => return Err(Error::Halted(reason)),
        };
        Ok(Self { balancing, ..Self::for_open_release(goal, proposal, can_surge) })
    }

    pub fn for_open_release(goal: Goal, proposal: &Proposal, can_surge: bool) -> Self {
        let journal = Journal { request: None, ..proposal.change.inherited_journal() };
        let warning = no_surge_warning(proposal, &journal, can_surge).filter(|_| goal == Goal::RollBack);
        Self {
            goal,
            is_revert: false,
            journal,
            release: None,
            direction: Direction::default(),
            rolls_back: false,
            rolls_back_superseded: false,
            stages: vec![Stage::default()],
            unknown_stages: None,
            can_surge,
            is_preemptible: false,
            balancing: Balancing::default(),
            check_urls: Vec::new(),
            checks: Vec::new(),
            refusal_keys: Vec::new(),
            retried: Vec::new(),
            switches: Switches::default(),
            warnings: Vec::from_iter(warning),
        }
    }
}

/// The key of each gate, and those under which the release has failed before.
async fn refusals(
    reader: &Reader<'_>,
    proposal: &Proposal,
    id: Option<&str>,
    way_back: Option<WayBack>,
) -> Result<(Vec<String>, Vec<String>), Error> {
    let Some(id) = id else { return Ok(Default::default()) };
    let link = proposal.desired.at("autoHealingPolicies.healthCheck");
    let keys = proposal.refusal_keys(id, reader.get(link).await?.object());
    // This run may be about to mend the health check, which Google still has as it was.
    let check = link.as_str().and_then(|link| Address::parse(link, None)).map(|check| check.to_string());
    let planned = reader.run.context().memory.of::<PlannedChanges>();
    let may_be_mended = check.is_some_and(|check| lock(&planned.0).contains(&check));
    // A check that is not asked has no say.
    let gates = if way_back == Some(WayBack::InWindow) { 1 } else { keys.len() };
    let standing = keys.iter().take(gates).skip(usize::from(may_be_mended && reader.purpose == Purpose::Preview));
    let aborted = Journal::abort_key(id);
    let failed = standing
        .map(String::as_str)
        .chain([id, &aborted])
        .filter(|key| proposal.record.failed.iter().any(|failed| failed == key));
    let failed = failed.map(str::to_owned).collect();
    Ok((keys, failed))
}

/// What is left to do about an open release, although the program's is refused.
pub fn clean_up(run: &Run, proposal: &Proposal) -> Option<Goal> {
    let open = proposal.change.open.as_ref()?;
    let has_extra_vms = open.extra_vms(run.object()["targetSize"].as_u64().unwrap_or_default() as usize) > 0;
    let is_moving = proposal.change.live.policy.is_proactive && proposal.record.status.phase == Phase::Held;
    // An operator's own rollback leaves the journal, so that state learns of it.
    let is_going_back = matches!(open.phase, Phase::RollingBack | Phase::RolledBack);
    if is_going_back || proposal.record.status.phase == Phase::RollingBack {
        return Some(Goal::RollBack);
    }
    (has_extra_vms || is_moving).then_some(Goal::Hold)
}

fn opening_journal(
    run: &Run,
    proposal: &Proposal,
    identity: Option<Identity>,
    release: &Release,
    stages: &[Stage],
    vms: &[Vm],
) -> Journal {
    let Identity { id, content } = identity.unwrap_or(Identity { id: String::new(), content: String::new() });
    let mut change = proposal.change.clone();
    let status = &proposal.record.status;
    if let Some(open) =
        change.open.as_mut().filter(|_| proposal.record.is_from_0_1_0(run) && status.stage_count == stages.len())
    {
        open.passed = status.stage.saturating_sub(1);
        open.passed_digest = digest_of_passed(stages, open.passed);
    }
    Journal { content, ..change.journal_for(&id, release, stages, vms) }
}

/// Whether the release brings a startup script that no VM will run.
fn skips_startup_script(proposal: &Proposal, release: &Release, base: &Found, template: &Found) -> bool {
    let of_templates = TemplateChange::between(&base.object()["properties"], &template.object()["properties"]);
    let changes_script =
        of_templates.changes_startup_script || changes_shared_script(&proposal.good, &proposal.desired);
    changes_script && release.least_action.max(of_templates.needs) <= Action::Refresh
}

/// Whether the all-instances config of `after` has another startup script than that of `before`.
pub fn changes_shared_script(before: &Value, after: &Value) -> bool {
    let [before, after] = [before, after].map(|outputs| outputs.at("allInstancesConfig.metadata"));
    let mut keys = before.members().keys().chain(after.members().keys());
    keys.any(|key| is_startup_script(key) && before.get(key) != after.get(key))
}
