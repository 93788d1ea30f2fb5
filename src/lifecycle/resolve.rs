//! From what a program says to what Google takes.

use serde_json::Value as Json;

use super::{Error, Run};
use crate::property::{encode, short_references};
use crate::value::Value;

/// The body of an insert of these inputs.
pub(super) async fn insert_body(run: &Run, mut tree: Value) -> Result<Json, Error> {
    run.resource.mapping().fold(&mut tree, &run.state.place, &run.context.defaults);
    resolve_references(run, &mut tree).await?;
    Ok(encode(&run.definition().table, &tree, &run.state.place)?)
}

/// A short reference may mean any of several objects. This replaces each with the first of those that exists.
pub(super) async fn resolve_references(run: &Run, tree: &mut Value) -> Result<(), Error> {
    for (path, candidates) in short_references(&run.definition().table, tree, &run.state.place) {
        let mut found = None;
        for candidate in &candidates {
            if run.api().find(candidate).await?.is_some() {
                found = Some(candidate);
                break;
            }
        }
        match (found, tree.find_mut(&path)) {
            (Some(link), Some(place)) => *place = link.as_str().into(),
            _ => return Err(Error::Unresolved { path, candidates }),
        }
    }
    Ok(())
}
