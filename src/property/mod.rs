//! Property tables, and all that derives from them. No I/O.

mod additions;
mod api;
mod check;
mod compare;
mod drift;
mod findings;
mod format;
mod imported;
mod inputs;
mod lookup;
mod merge;
mod outputs;
mod patch;
mod schema;
mod secrecy;
mod short;
mod table;

pub use additions::forget_googles_entries;
pub use api::{ApiFormError, Form, decode, encode, locate};
pub use check::{check, normalize};
pub use drift::with_drift_in_doubt;
pub use findings::{Finding, Findings};
pub use format::{Format, Place, Shaped};
pub use imported::forget_googles_choices;
pub use inputs::{claimed, importable, refreshed, with_defaults};
pub use lookup::{lookup_result, lookup_table};
pub use merge::{Change, ChangeKind, Comparison, Merged, Sides};
pub use outputs::{predicted, with_known};
pub use patch::{apply_patch, merge_patch};
pub use schema::SchemaTypes;
pub use secrecy::{secret_keys, secret_paths};
pub use short::short_references;
pub use table::{Property, Table, Type};
