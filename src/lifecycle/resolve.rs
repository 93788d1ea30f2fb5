//! From what a program says to what Google takes.

use serde_json::Value as Json;

use super::{Error, Run};
use crate::property::{encode, short_references};
use crate::value::Value;

impl Run {
    /// The body of an insert of `wanted`.
    pub(super) async fn body(&self) -> Result<Json, Error> {
        let mut tree = self.wanted.clone();
        self.resource.fold(&mut tree, &self.state.place, &self.context.defaults);
        self.resolve(&mut tree).await?;
        Ok(encode(&self.definition().table, &tree, &self.state.place)?)
    }

    /// Puts in place of each short reference the first object that exists of those that it may mean.
    pub(super) async fn resolve(&self, tree: &mut Value) -> Result<(), Error> {
        for (path, candidates) in short_references(&self.definition().table, tree, &self.state.place) {
            let mut found = None;
            for candidate in &candidates {
                if self.api().find(candidate).await?.is_some() {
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
}
