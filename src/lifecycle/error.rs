//! Why a step failed, what to do about it, and what state must keep all the same.

use super::identity::setting_for;
use super::replacement::Move;
use super::{Context, Definition, Saved};
use crate::google::{self, Address};
use crate::property::{ApiFormError, Finding};
use crate::runtime::{Interrupt, Interrupted, Retry, Retryable, Stalled, explain};
use crate::value::Path;

const HOW_TO_REPLACE: &str = "leave name out, so that both can exist for a time, or set the resource option \
                         deleteBeforeReplace, which deletes the old one first.";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Google(#[from] google::Error),
    /// From the client of another cloud.
    #[error("{cause}")]
    OtherCloud {
        #[source]
        cause: Box<dyn std::error::Error + Send + Sync>,
        advice: Option<&'static str>,
    },
    #[error(transparent)]
    Form(#[from] ApiFormError),
    #[error(transparent)]
    Stalled(#[from] Stalled),
    #[error("{}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n"))]
    Invalid(Vec<Finding>),
    /// Google has stored the object, but its VMs do not serve.
    #[error("{0}")]
    Unready(String),
    /// The step goes no further, and running it again as it is would not help.
    #[error("{0}")]
    Halted(String),
    /// With lines that say how things stood.
    #[error("{cause}")]
    Detailed {
        #[source]
        cause: Box<Error>,
        details: Vec<String>,
    },
    #[error("the id has none of the known forms. Use a self link, or one of: {forms}")]
    BadId { forms: String },
    #[error("its {0} is not known. Give it in full, or run: pulumi config set mig:{setting} VALUE", setting = setting_for(.0))]
    Unplaced(&'static str),
    #[error("it does not exist. Check its name, project and location")]
    NotFound,
    #[error("the name is taken")]
    NameTaken { import: String, source: Option<google::Error> },
    #[error("the name is taken by the object that this one replaces")]
    NameOfPredecessor(#[source] Option<google::Error>),
    /// Perhaps by the very object that this one is to replace, so an import would be no way out.
    #[error("the name is taken")]
    NameInUse(#[source] Option<google::Error>),
    #[error("{path} names nothing that exists. These were tried: {}", .candidates.join(", "))]
    Unresolved { path: Path, candidates: Vec<String> },
    #[error("the filter matches {0} objects. Narrow it, or set mostRecent")]
    Ambiguous(usize),
    #[error("the filter matches nothing. Check it, and the project")]
    NoMatch,
    #[error("it no longer exists. Run `pulumi refresh`, and the next `pulumi up` creates it again")]
    Vanished,
    #[error(
        "the name now belongs to another object than the one in state, and that one was left alone. Run `pulumi refresh` \
         to take it over, or `pulumi state delete` to forget it"
    )]
    OtherObject,
    #[error(
        "an object has that name, but Google has no record that this stack's interrupted request made it, so it was \
         left alone. Run `pulumi state delete` on this resource and then, if the object is yours: {import}"
    )]
    Unproven { import: String },
    #[error("this change replaces it, and the replacement would get {0}. Set {key} on the resource to the one that you want", key = .0.key)]
    WouldMove(Move),
    #[error(
        "it was kept, because its replacement, {successor}, got {moved}. The next `pulumi up` deletes it. To go back to \
         {current}, first set {key} on the resource",
        current = .moved.current,
        key = .moved.key
    )]
    HasMoved { moved: Move, successor: String },
    #[error("its deletionPolicy is PREVENT. Set it to DELETE or ABANDON and run `pulumi up` first")]
    DeletionPrevented,
    #[error("its deletionProtection is on. Set that to false and run `pulumi up` first")]
    Protected,
    #[error(
        "the change to {0} replaces it, which deletes it with all that it holds, and its deletionProtection is on. Take \
         the change back, or first run `pulumi up` with deletionProtection set to false and no other change"
    )]
    WouldReplaceProtected(String),
    #[error("its state has format {0}, which a later release of this provider wrote. Upgrade the provider")]
    NewerState(i64),
    #[error("the provider's record in its state is damaged. Restore the state from a backup")]
    DamagedState(#[source] serde_json::Error),
}

impl Error {
    pub fn with_details(self, details: Vec<String>) -> Self {
        Self::Detailed { cause: Box::new(self), details }
    }

    /// A function was given none of the arguments of which it needs one.
    pub fn missing(first: &str, others: &[&str]) -> Self {
        Self::Invalid(vec![Finding { path: first.into(), message: format!("or {} is required", others.join(" or ")) }])
    }

    /// With its causes, and any details and advice on further lines.
    pub fn in_full(&self) -> String {
        [explain(self)].into_iter().chain(self.advice()).collect::<Vec<_>>().join("\n")
    }

    pub fn can_be_resumed(&self) -> bool {
        match self {
            Self::Detailed { cause, .. } => cause.can_be_resumed(),
            _ => !matches!(self, Self::Unproven { .. } | Self::Halted(_)),
        }
    }

    fn advice(&self) -> Option<String> {
        let timed_out = "To allow more time, set the resource option customTimeouts.";
        let advice = match self {
            Self::Detailed { cause, details } => {
                return Some(details.iter().cloned().chain(cause.advice()).collect::<Vec<_>>().join("\n"))
                    .filter(|text| !text.is_empty());
            }
            Self::NameTaken { import, .. } => {
                return Some(format!(
                    "If this run replaces the object that has the name, as under --replace or after a taint: \
                     {HOW_TO_REPLACE}\nIf the stack does not have that object, choose another name, or take it in: {import}"
                ));
            }
            Self::NameOfPredecessor(_) => return Some(format!("To replace it: {HOW_TO_REPLACE}")),
            Self::NameInUse(_) => Some("Choose a new name, or set namePrefix in place of name."),
            Self::Stalled(stalled) | Self::Google(google::Error::Stalled(stalled)) => {
                (stalled.interrupt != Interrupt::Cancelled).then_some(timed_out)
            }
            Self::Google(error) => error.advice(),
            Self::OtherCloud { advice, .. } => *advice,
            _ => None,
        };
        advice.map(str::to_owned)
    }
}

/// Whether to read the object again and plan anew. Repeats of one request happen below, in the client.
impl Retryable for Error {
    fn retry(&self) -> Retry {
        match self {
            Self::Google(error) => error.calls_for_new_plan(),
            _ => Retry::No,
        }
    }

    fn bare_interrupt(&self) -> Option<Interrupt> {
        match self {
            Self::Google(error) => error.bare_interrupt(),
            _ => None,
        }
    }
}

impl From<Interrupted<Self>> for Error {
    fn from(Interrupted { interrupt, cause }: Interrupted<Self>) -> Self {
        match cause.map(|cause| *cause) {
            None => Self::Google(interrupt.into()),
            Some(Self::Google(error)) => error.cut_short(interrupt).into(),
            Some(other) => other,
        }
    }
}

#[derive(Debug)]
pub struct Failure {
    /// Completes "could not …".
    action: String,
    cause: Box<Error>,
    /// Present once the object may exist.
    pub saved: Option<Box<Saved>>,
    /// The step was a create, so the engine has no earlier outputs to fall back on.
    pub is_from_create: bool,
    /// Why an earlier attempt at the same step failed, if that still matters.
    pub earlier: Option<String>,
}

impl Failure {
    pub fn new(action: String, cause: impl Into<Error>) -> Self {
        Self { action, cause: Box::new(cause.into()), saved: None, is_from_create: false, earlier: None }
    }

    /// Whether running the step again as it is would not help.
    pub fn is_final(&self) -> bool {
        !self.cause.can_be_resumed()
    }

    pub fn explanation(&self) -> String {
        self.cause.in_full()
    }

    pub fn message(&self) -> String {
        let mut lines = vec![format!("could not {}: {}", self.action, self.explanation())];
        lines.extend(self.earlier.iter().map(|earlier| format!("An earlier attempt failed too: {earlier}")));
        if self.saved.is_some() && !self.is_final() {
            lines.push("The resource is in the stack's state, and the next `pulumi up` continues from there.".into());
        }
        lines.join("\n")
    }
}

impl Definition {
    pub(super) fn failure(&self, verb: &str, id: impl std::fmt::Display, cause: impl Into<Error>) -> Failure {
        Failure::new(format!("{verb} {} {id}", self.noun), cause)
    }

    pub fn import_command(&self, context: &Context, address: &Address) -> String {
        // A URN has the types of a resource's parents, and not their names.
        let has_parent = context.urn.split("::").nth(2).is_some_and(|types| types.contains('$'));
        let parent = if has_parent { " --parent PARENT_URN" } else { "" };
        format!("pulumi import {} '{}' {address}{parent}", self.token, context.logical_name)
    }
}
