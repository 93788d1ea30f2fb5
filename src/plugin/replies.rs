//! The lifecycle's answers as Pulumi's messages, and its failures as gRPC statuses.

use std::collections::BTreeSet;

use prost::Message;
use tonic::{Code, Status};

use super::Package;
use super::proto::diff_response::DiffChanges;
use super::proto::property_diff::Kind;
use super::proto::{CheckFailure, CheckResponse, DiffResponse, ErrorResourceInitFailed, PropertyDiff};
use super::wire::to_struct;
use crate::lifecycle::{Checked, Difference, Failure};
use crate::property::{Change, ChangeKind, Finding};
use crate::runtime::Reporter;
use crate::value::{Secrets, Value};

pub fn checked(package: Package, checked: &Checked, reporter: &Reporter) -> CheckResponse {
    CheckResponse {
        inputs: Some(to_struct(&checked.inputs)),
        failures: failures(package, &checked.errors, &checked.inputs, reporter),
    }
}

/// The CLI prints the whole value of the property that a failure names, so one that holds a secret goes unnamed.
pub fn failures(package: Package, errors: &[Finding], inputs: &Value, reporter: &Reporter) -> Vec<CheckFailure> {
    let (_, secrets) = Secrets::split(inputs.clone());
    let failure = |error: &Finding| {
        let is_printable = secrets.paths().all(|secret| secret.root() != error.path.root());
        let property = if is_printable { reporter.safe(error.path.root()) } else { String::new() };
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
pub fn status(package: Package, failure: &Failure, reporter: &Reporter) -> Status {
    let message = package.reword(&reporter.safe(&failure.message()));
    let Some(saved) = &failure.saved else { return Status::unknown(message) };
    let partial = ErrorResourceInitFailed {
        id: saved.id.clone(),
        properties: Some(to_struct(&saved.outputs)),
        reasons: vec![message.clone()],
    };
    let detail = prost_types::Any {
        type_url: "type.googleapis.com/pulumirpc.ErrorResourceInitFailed".into(),
        value: partial.encode_to_vec(),
    };
    let envelope = tonic_types::Status { code: Code::Unknown.into(), message: message.clone(), details: vec![detail] };
    Status::with_details(Code::Unknown, message, envelope.encode_to_vec().into())
}
