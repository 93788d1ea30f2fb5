//! `discover`: a project's groups, and what they use.

mod import_file;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use serde_json::Value as Json;

use self::import_file::{Entry, import_file};
use super::session::{self, Session};
use super::tell;
use crate::google::{self, Address, Api};
use crate::inventory::gke::{self, Evidence};
use crate::inventory::{Listed, all_groups};
use crate::resources::listing::definition_at;
use crate::runtime::Reporter;

const TIME_LIMIT: Duration = Duration::from_secs(5 * 60);

#[derive(Args)]
pub struct Options {
    /// The project to look in [default: that of GOOGLE_PROJECT]
    #[arg(long)]
    project: Option<String>,

    /// Also take the groups that GKE owns
    #[arg(long)]
    include_gke: bool,

    /// The file to write, which must not exist, or - for standard output
    #[arg(long, value_name = "FILE", default_value = "import.json")]
    out: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Session(#[from] session::Error),
    #[error("could not write {}. Choose another file with --out", .0.display())]
    Unwritable(PathBuf, #[source] io::Error),
    #[error("could not print")]
    Unprintable(#[from] io::Error),
}

pub async fn run(options: &Options) -> Result<(), Error> {
    let Options { project, include_gke, out } = options;
    let entries = discover(&Session::open(project.as_deref(), TIME_LIMIT)?, *include_gke).await?;
    let file = import_file(&entries);
    if out == Path::new("-") {
        return Ok(writeln!(io::stdout(), "{file:#}")?);
    }
    let written = File::create_new(out).and_then(|mut new| new.write_all(format!("{file:#}\n").as_bytes()));
    written.map_err(|cause| Error::Unwritable(out.clone(), cause))?;
    let out = out.display();
    tell(&match entries.len() {
        0 => format!("Found no group to import, so {out} lists nothing."),
        count => format!("Wrote {count} resources to {out}. Next: pulumi import --file {out}"),
    });
    Ok(())
}

/// Only reads, and warns of all that it leaves out.
async fn discover(session: &Session, include_gke: bool) -> Result<Vec<Entry>, Error> {
    let project = session.project()?;
    let groups = wanted_groups(&session.api, project, include_gke, session.reporter()).await;
    let groups = groups.map_err(|cause| session.failure(format!("list the groups of project {project}"), cause))?;
    Ok(entries(&groups, session.reporter()))
}

async fn wanted_groups(
    api: &Api,
    project: &str,
    include_gke: bool,
    reporter: &Reporter,
) -> Result<Vec<Listed>, google::Error> {
    let groups = all_groups(api, project).await?;
    if include_gke {
        return Ok(groups);
    }
    let (own, gkes) = gke::split_by_owner(api, groups).await?;
    for (group, evidence) in gkes {
        let reason = match evidence {
            Evidence::NameAndTemplate => "which GKE owns",
            Evidence::NameAlone => "which is named like GKE's, and whose template could not be read to make sure",
        };
        reporter.warn(&format!("left out {group}, {reason}. Pass --include-gke to take it"));
    }
    Ok(own)
}

/// Each object once, however many groups use it.
fn entries(groups: &[Listed], reporter: &Reporter) -> Vec<Entry> {
    let mut entries = BTreeMap::new();
    for group in groups {
        let id = group.address.to_string();
        for link in links_of(&group.object).chain([id.as_str()]) {
            let address = Address::parse(link, Some(&group.address.project));
            match address.and_then(|address| Some(Entry { definition: definition_at(&address)?, address })) {
                Some(entry) => _ = entries.insert(entry.address.to_string(), entry),
                None => reporter.warn(&format!("left out {link}, which {id} uses: mig has no resource for it")),
            }
        }
    }
    entries.into_values().collect()
}

/// A group's templates, health checks and autoscaler.
fn links_of(group: &Json) -> impl Iterator<Item = &str> {
    let each = |list: &str, member: &'static str| {
        group[list].as_array().into_iter().flatten().map(move |element| &element[member])
    };
    let links = each("versions", "instanceTemplate").chain(each("autoHealingPolicies", "healthCheck"));
    let links = links.chain([&group["instanceTemplate"], &group["status"]["autoscaler"]]);
    links.filter_map(Json::as_str).filter(|link| !link.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_cannot_be_imported_is_named_and_left_out() {
        let legacy = "projects/shop/global/httpHealthChecks/old";
        let address = Address::parse("projects/shop/zones/us-east1-b/instanceGroupManagers/web", None).unwrap();
        let group = Listed { address, object: json!({ "autoHealingPolicies": [{ "healthCheck": legacy }, {}] }) };
        let (sender, said) = std::sync::mpsc::channel();
        let found = entries(&[group], &Reporter::new(move |_, text| sender.send(text).unwrap()));
        assert!(matches!(&found[..], [only] if only.address.name == "web"));
        assert!(matches!(&said.try_iter().collect::<Vec<_>>()[..], [only] if only.contains(legacy)));
    }
}
