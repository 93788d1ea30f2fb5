//! For a resource that leaves some of its properties to another, and for that other.

use super::Update;
use crate::value::{Pattern, Secrets, Value};

impl Update {
    /// From now on the update leaves these top-level properties as they are.
    pub fn hold_back(&mut self, properties: &[&str]) {
        self.ignored.extend(properties.iter().filter_map(|name| Pattern::parse(name)));
    }

    pub fn ignored(&self) -> &[Pattern] {
        &self.ignored
    }

    /// Those of the program and those of state.
    pub fn all_secrets(&self) -> Secrets {
        self.secrets.paths().chain(self.run.secrets().paths()).cloned().collect()
    }

    /// Another resource has been in charge of these properties, so state knows neither what they are nor what was
    /// last `applied` to them. The object, as last read, takes the place of state.
    pub fn rebase(&mut self, properties: &[&str], applied: &Value) {
        for name in properties {
            self.run.state.applied.set(name, applied.get(name).clone());
        }
        self.run.state.outputs = self.run.outputs();
        let live = self.run.live();
        for name in properties {
            self.seen.set(name, live.get(name).clone());
        }
    }
}
