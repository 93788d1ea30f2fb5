//! What a preview says of a release, beyond its effect on the VMs.

use super::table::NO_HEALTH_CHECK;
use super::{Outlook, Switches};
use crate::lifecycle::{Error, Update};
use crate::rollout::{Course, Method, Phase, Pool, Release, Settings, Vm, describe, first_stage, set_policy};
use crate::runtime::explain;
use crate::value::Value;

pub struct Staged {
    /// Settings under which Google would do to the VMs what the release does.
    pub as_if: Value,
    pub causes: String,
    pub lines: Vec<String>,
    pub warnings: Vec<String>,
}

/// `None` for an ordinary update. It fails as the update would, before any VM moves.
pub async fn staged(update: &mut Update, vms: &[Vm]) -> Result<Option<Staged>, Error> {
    let outlook = Outlook::of(update);
    let release = match outlook.roads().course() {
        Course::Plain | Course::Unstage(_) => return Ok(None),
        Course::Release(release) => release,
        Course::Revert => {
            let mut as_if = outlook.desired.clone();
            set_policy(&mut as_if, "type", "PROACTIVE");
            return Ok(Some(Staged {
                as_if,
                causes: "the unfinished release is reverted".into(),
                lines: Vec::new(),
                warnings: Vec::new(),
            }));
        }
    };
    let (switches, record) = (Switches::read()?, update.run.rollout().clone());
    // A run that has a rollback to finish must be allowed to start.
    if record.status.phase != Phase::RollingBack {
        outlook.admit(&release, &record, vms, switches)?;
    }

    let (desired, rollout) = (Settings(&outlook.desired), outlook.wanted.get("rollout"));
    let size = desired.size(Pool::Running).unwrap_or(vms.len());
    let itinerary = match outlook.stages(&update.run, switches).await {
        _ if rollout.has_unknown() => "in stages that are not known yet".into(),
        Ok(stages) => {
            describe(&stages, first_stage(&release, &stages, &record.status, Settings(&outlook.live)), size, vms)
        }
        Err(Error::Google(error)) => format!("in the waves of a plan that could not be read ({})", explain(&error)),
        Err(error) => return Err(error),
    };
    let on_failure = if outlook.roads().rolls_back(&release) { "rolls back" } else { "holds" };
    let mut lines = vec![format!("{itinerary}; a failure {on_failure}")];
    if record.status.phase != Phase::Complete && release.id.as_ref() != Some(&record.status.release) {
        lines
            .push("this is a new release: every VM rolls, even if the template is the last good one made again".into());
    }
    let warnings = desired.0.get("autoHealingPolicies").is_null().then(|| format!("the release {NO_HEALTH_CHECK}"));
    Ok(Some(Staged {
        as_if: as_if(&outlook, &release),
        causes: release.causes.join(", "),
        lines,
        warnings: Vec::from_iter(warnings),
    }))
}

fn as_if(outlook: &Outlook, release: &Release) -> Value {
    let mut settings = release.outcome(Settings(&outlook.desired));
    set_policy(&mut settings, "type", "PROACTIVE");
    set_policy(&mut settings, "minimalAction", release.least.name());
    set_policy(&mut settings, "mostDisruptiveAllowedAction", release.most.name());
    if let Some(policy) = settings.get_mut("updatePolicy").filter(|_| release.method == Method::NamingVms) {
        ["maxSurgePercent", "maxUnavailablePercent"].into_iter().for_each(|share| policy.set(share, Value::Null));
        policy.set("maxSurgeFixed", 0);
        policy.set(
            "maxUnavailableFixed",
            outlook.roads().batch_limit().map_or(Value::Unknown, |limit| (limit as i64).into()),
        );
    }
    settings
}
