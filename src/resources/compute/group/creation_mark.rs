//! Finds the group that a killed run left behind. With a generated name, the next run would make a second one.
//!
//! While such a group is being created, its description ends with a line that stands for the resource's URN. A create
//! removes the line when it ends, since a replacement has the same URN, and a retained group would too.

use std::collections::{HashMap, HashSet};

use serde_json::{Value as Json, json};

use crate::google::{self, Address, Condition, Request, Scope};
use crate::lifecycle::{Error, Run};
use crate::release::{Description, digest};
use crate::runtime::{Repeat, retry};

const MARKER: &str = "[mig-creating]";

/// One list serves all the groups that a run creates in a location.
#[derive(Default)]
struct Marked(tokio::sync::Mutex<HashMap<(String, Scope), Listing>>);

struct Listing {
    /// The names of the groups that have a mark, by that line.
    groups: Vec<(String, String)>,
    /// A second create of one resource needs a newer list.
    asked: HashSet<String>,
}

fn line_of(run: &Run) -> String {
    format!("{MARKER} {}", digest(&run.context().urn))
}

/// The user's text, and the mark.
pub fn split(description: &str) -> (&str, Option<&str>) {
    let (text, last) = description.rsplit_once('\n').unwrap_or(("", description));
    if last.starts_with(MARKER) { (text, Some(last)) } else { (description, None) }
}

fn description_of(group: &Json) -> Description {
    Description::parse(group["description"].as_str().unwrap_or_default())
}

/// Puts the mark into the `body` of an insert.
pub fn add(run: &Run, body: &mut Json) {
    let text = body["description"].as_str().into_iter().filter(|text| !text.is_empty()).map(str::to_owned);
    body["description"] = text.chain([line_of(run)]).collect::<Vec<_>>().join("\n").into();
}

/// Fails if an earlier run began to create this resource, and never said how that ended. It adopts nothing.
pub async fn refuse_second_group(run: &Run) -> Result<(), Error> {
    let names = match marked_groups(run).await {
        Err(error) if error.is(Condition::Forbidden) => {
            run.context().reporter().warn(
                "it is not known whether a killed run has left this group behind, as that takes the permission \
                 compute.instanceGroupManagers.list",
            );
            return Ok(());
        }
        names => names?,
    };
    let predecessor = run.context().predecessor().map(|old| old.address);
    for name in names {
        let left = Address { name, ..run.address().clone() };
        if Some(&left) != predecessor.as_ref() && run.api().get(&left).await?.is_some() {
            let import = run.definition().import_command(run.context(), &left);
            let advice = match predecessor {
                Some(_) => {
                    "It was to replace the group that the stack has. Delete it, and run `pulumi up` again.".into()
                }
                None => format!(
                    "To go on with that group: {import} --protect=false\nOtherwise delete it, and run `pulumi up` again."
                ),
            };
            let problem = format!("a run that was killed has left the group {left}, so no second one is made");
            let own = format!(
                "If the stack has it already, or you want both, take the line {MARKER} out of its description."
            );
            return Err(Error::Halted(problem).with_details(vec![advice, own]));
        }
    }
    Ok(())
}

async fn marked_groups(run: &Run) -> Result<Vec<String>, google::Error> {
    let api = run.api();
    let address = run.address();
    let line = line_of(run);
    let marked = run.context().memory.of::<Marked>();
    let mut listings = api.task.bounded(marked.0.lock()).await?;
    let location = (address.project.clone(), address.scope.clone());
    let mut listing = match listings.remove(&location).filter(|listing| !listing.asked.contains(&line)) {
        Some(listing) => listing,
        None => {
            let groups: Vec<Json> = api.list(&Request::list(address)).await?;
            let mark_of = |group: &Json| {
                Some((split(&description_of(group).text).1?.to_owned(), group["name"].as_str()?.to_owned()))
            };
            Listing { groups: groups.iter().filter_map(mark_of).collect(), asked: HashSet::new() }
        }
    };
    let names = listing.groups.iter().filter(|(mark, _)| *mark == line).map(|(_, name)| name.clone()).collect();
    listing.asked.insert(line);
    listings.insert(location, listing);
    Ok(names)
}

/// Takes the mark off the group, if it has one.
pub async fn remove(run: &mut Run) -> Result<(), Error> {
    let task = run.api().task.clone();
    retry(&task, &mut Removal { run, is_fresh: true }).await
}

struct Removal<'a> {
    run: &'a mut Run,
    is_fresh: bool,
}

impl Repeat for Removal<'_> {
    type Output = Result<(), Error>;

    async fn once(&mut self) -> Result<(), Error> {
        if !std::mem::take(&mut self.is_fresh) {
            self.run.observe().await?;
        }
        let Description { text, journal, .. } = description_of(self.run.object());
        let (text, Some(_)) = split(&text) else { return Ok(()) };
        let body = json!({ "description": Description::compose(text, journal.as_ref()) });
        let request = Request::patch(self.run.address(), body).guarded_by(self.run.object());
        self.run.api().mutate(self.run.address(), &request).await?;
        self.run.observe().await
    }
}
