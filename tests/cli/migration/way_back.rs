//! The guide's two ways back. Our own binary stands in for pulumi-gcp's plugin, so these try the engine's part alone.

use std::collections::BTreeSet;

use super::fleet::{DEPLOYED, Fleet, name_of};
use crate::support::*;

impl Fleet {
    async fn taken_over() -> Self {
        let fleet = Self::new(DEPLOYED).await;
        fleet.load_state();
        fleet.take_over().await;
        fleet.stack.run(&["plugin", "install", "resource", "gcp", "10.2.0", "--file", PROVIDER]);
        fleet
    }

    /// Checks that `gcp` manages just the objects of `entries`, and that none was touched.
    async fn assert_is_back<'a>(&self, entries: impl Iterator<Item = &'a Json>) {
        self.stack.assert_no_changes();
        let identity = |entry: &Json| format!("{} {}", entry["urn"], entry["id"]);
        let state = self.stack.export();
        let objects = state["deployment"]["resources"].as_array().unwrap().iter();
        let objects = objects.filter(|entry| !entry["type"].as_str().unwrap().starts_with("pulumi:"));
        let expected = entries.map(|entry| identity(entry).replace("mig:", "gcp:"));
        assert_eq!(BTreeSet::from_iter(objects.map(identity)), BTreeSet::from_iter(expected));
        assert_eq!(self.cloud.take_mutations().await, [] as [Json; 0]);
    }
}

/// Gives the resource its object's name in place of a prefix, and `options`.
fn pinned(program: &str, entry: &Json, options: &Json) -> String {
    let heading = format!("\n  {}:\n", name_of(entry));
    let (before, rest) = program.split_once(&heading).unwrap();
    let (own, after) = rest.split_once("    properties:\n").unwrap();
    let is_named =
        after.lines().take_while(|line| line.starts_with("      ")).any(|line| line.starts_with("      name:"));
    let name = if is_named { String::new() } else { format!("      name: {}\n", entry["outputs"]["name"]) };
    let after = if after.starts_with("      namePrefix:") { after.split_once('\n').unwrap().1 } else { after };
    format!("{before}{heading}{own}    options: {options}\n    properties:\n{name}{after}")
}

#[tokio::test]
#[ignore = "takes the whole stack over once more: make test-slow"]
async fn the_saved_state_is_restored_if_nothing_has_changed() {
    let fleet = Fleet::taken_over().await;
    fleet.write_program(&fleet.program.replace("type: mig:", "type: gcp:"));
    fleet.load_state();
    fleet.assert_is_back(fleet.inherited()).await;
}

#[tokio::test]
#[ignore = "takes the whole stack over once more: make test-slow"]
async fn objects_that_have_changed_leave_the_state_and_are_imported() {
    let fleet = Fleet::taken_over().await;
    let program = fleet.update().await.replace("type: mig:", "type: gcp:");
    let entries = fleet.stack.resources();
    let write_program = |options: fn(&Json) -> Json| {
        fleet.write_program(&entries.iter().fold(program.clone(), |text, one| pinned(&text, one, &options(one))));
    };

    let urns = entries.iter().map(|entry| entry["urn"].as_str().unwrap());
    fleet.stack.run(&Vec::from_iter(["state", "delete", "--force"].into_iter().chain(urns)));
    write_program(|entry| json!({ "import": entry["id"] }));
    let printed = fleet.stack.run(&["up", "--diff"]);
    assert_mentions(&printed, &[&format!("{} to import", entries.len()), &format!("{} imported", entries.len())]);
    write_program(|_| json!({}));
    fleet.assert_is_back(entries.iter()).await;
}
