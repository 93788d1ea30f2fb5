//! The lifecycle's answers as Pulumi's messages, and its failures as gRPC statuses.

use std::collections::BTreeSet;

use prost::Message;
use tonic::{Code, Status};

use super::Package;
use super::proto::diff_response::DiffChanges;
use super::proto::property_diff::Kind;
use super::proto::{CheckFailure, CheckResponse, DiffResponse, ErrorResourceInitFailed, PropertyDiff};
use super::wire::to_struct;
use crate::lifecycle::{Checked, Difference, Failure, Saved};
use crate::property::{Change, ChangeKind, Finding};
use crate::runtime::Reporter;
use crate::value::{Secrets, Value};

const LONGEST_PRINTED_VALUE: usize = 500;

/// If it is true, the engine's gRPC library takes no more than 8 KB of trailers.
pub const SMALL_TRAILERS: &str = "GRPC_GO_EXPERIMENTAL_ENABLE_8KB_DEFAULT_HEADER_LIST_SIZE";
/// In characters.
const BRIEF_MESSAGE: usize = 300;

pub fn checked(package: Package, checked: &Checked, reporter: &Reporter) -> CheckResponse {
    CheckResponse {
        inputs: Some(to_struct(&checked.inputs)),
        failures: failures(package, &checked.errors, &checked.inputs, reporter),
    }
}

/// The CLI prints the whole value of the property that a failure names, so one that is long or holds a secret goes unnamed.
pub fn failures(package: Package, errors: &[Finding], inputs: &Value, reporter: &Reporter) -> Vec<CheckFailure> {
    let (_, secrets) = Secrets::split(inputs.clone());
    let failure = |error: &Finding| {
        let root = error.path.root();
        let is_long = inputs.get(root).to_json().is_some_and(|json| json.to_string().len() > LONGEST_PRINTED_VALUE);
        let is_printable = !is_long && secrets.paths().all(|secret| secret.root() != root);
        let property = if is_printable { reporter.safe(root) } else { String::new() };
        CheckFailure { property, reason: package.reword(&reporter.safe(&error.to_string())) }
    };
    errors.iter().map(failure).collect()
}

pub fn difference(difference: &Difference) -> DiffResponse {
    let Difference { changes, unfinished, delete_first, .. } = difference;
    let roots = |wanted: fn(&&Change) -> bool| {
        changes
            .iter()
            .filter(wanted)
            .map(|change| change.path.root().to_owned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    };
    DiffResponse {
        changes: if changes.is_empty() && !unfinished { DiffChanges::DiffNone } else { DiffChanges::DiffSome }.into(),
        diffs: roots(|_| true),
        replaces: roots(|change| change.replaces),
        delete_before_replace: *delete_first,
        detailed_diff: changes.iter().map(|change| (change.path.to_string(), property_diff(change))).collect(),
        has_detailed_diff: true,
    }
}

fn property_diff(change: &Change) -> PropertyDiff {
    let kind = match (change.kind, change.replaces) {
        (ChangeKind::Add, false) => Kind::Add,
        (ChangeKind::Add, true) => Kind::AddReplace,
        (ChangeKind::Update, false) => Kind::Update,
        (ChangeKind::Update, true) => Kind::UpdateReplace,
        (ChangeKind::Delete, false) => Kind::Delete,
        (ChangeKind::Delete, true) => Kind::DeleteReplace,
    };
    PropertyDiff { kind: kind.into(), input_diff: false }
}

/// For a request that is refused before it has a reporter of its own.
pub fn invalid(problem: &str) -> Status {
    Status::invalid_argument(Reporter::new(|_, _| {}).safe(problem))
}

/// With state to save, this is Pulumi's partial-state error, of which the user sees only the reasons.
///
/// It travels in trailers. An engine that `has_small_trailers` drops the connection if they are too large.
pub fn status(package: Package, failure: &Failure, reporter: &Reporter, has_small_trailers: bool) -> Status {
    let message = package.reword(&reporter.safe(&failure.message()));
    let saved = failure.saved.as_deref();
    let whole = status_of(&message, saved);
    if !has_small_trailers || fits_small_trailers(&whole) {
        return whole;
    }
    reporter.warn(&message);
    let brief: String = message.lines().next().unwrap_or_default().chars().take(BRIEF_MESSAGE).collect();
    let shorter = status_of(&brief, saved);
    let Some(saved) = saved.filter(|_| !fits_small_trailers(&shorter)) else { return shorter };

    let cause = format!("Under {SMALL_TRAILERS}, the engine has no room for its state");
    // After an update, the old outputs say more than abridged ones would.
    let abridged = failure.is_from_create.then(|| Saved { id: saved.id.clone(), outputs: saved.abridged() });
    let kept = status_of(&format!("{brief}\n{cause}, so the next `pulumi up` reads it again."), abridged.as_ref());
    match abridged {
        Some(_) if fits_small_trailers(&kept) => kept,
        Some(_) => Status::unknown(format!("{brief}\n{cause}, so the stack lacks {}. Import or delete it.", saved.id)),
        None => Status::unknown(format!("{brief}\n{cause}, which stays as it was. Go on with `pulumi up --refresh`.")),
    }
}

/// Both parts grow on their way: the message by percent-encoding, and the details by base64.
fn fits_small_trailers(status: &Status) -> bool {
    const LIMIT: usize = 8192;
    const OTHER_FIELDS: usize = 500;
    3 * status.message().len() + status.details().len().div_ceil(3) * 4 + OTHER_FIELDS <= LIMIT
}

fn status_of(message: &str, saved: Option<&Saved>) -> Status {
    let Some(saved) = saved else { return Status::unknown(message) };
    let partial = ErrorResourceInitFailed {
        id: saved.id.clone(),
        properties: Some(to_struct(&saved.outputs)),
        reasons: vec![message.into()],
    };
    let detail = prost_types::Any {
        type_url: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed".into(),
        value: partial.encode_to_vec(),
    };
    let envelope = tonic_types::Status { code: Code::Unknown.into(), message: message.into(), details: vec![detail] };
    Status::with_details(Code::Unknown, message, envelope.encode_to_vec().into())
}
