//! `rollout status`: one group's release, or a project's open ones, once or again and again.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use futures_util::future::try_join_all;
use serde_json::json;

use super::picture::Painter;
use super::standing::{FleetStanding, Standing};
use super::target::{self, Target};
use super::{Error, fleet};
use crate::commands::session::Session;
use crate::google::{Address, pages_for};
use crate::inventory::Listed;
use crate::release::{Description, Membership};
use crate::runtime::explain;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// The watch of a larger fleet is slower.
const GROUPS_IN_INTERVAL: usize = 4;
/// A project's list costs more, and has less in it that changes.
const LIST_INTERVAL: Duration = Duration::from_secs(5);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Args)]
pub struct Options {
    /// The group's id or link, or its name in the project
    group: Option<String>,

    /// The project to look in [default: that of GOOGLE_PROJECT]
    #[arg(long)]
    project: Option<String>,

    /// Keep it current: for a group, as long as a run has its release
    #[arg(long)]
    watch: bool,

    /// Print JSON, with the fields of rolloutStatus at the top level. With --watch, a line for each change
    #[arg(long)]
    json: bool,
}

pub async fn run(options: &Options) -> Result<ExitCode, Error> {
    let session = Session::open(options.project.as_deref(), Duration::MAX)?;
    let mut screen = Screen::new(options);
    match &options.group {
        Some(typed) => show_group(&session, &target::find(&session, typed).await?, options, &mut screen).await,
        None => show_project(&session, options, &mut screen).await,
    }
}

async fn show_group(
    session: &Session,
    group: &Address,
    options: &Options,
    screen: &mut Screen,
) -> Result<ExitCode, Error> {
    let mut standing = look_again(session, group, None).await?;
    loop {
        screen.show(if options.json { json!(standing).to_string() } else { screen.painter.picture(&standing) })?;
        if !options.watch || !standing.has_run {
            return Ok(ExitCode::from(standing.state as u8));
        }
        let groups = standing.fleet.as_ref().map_or(1, |fleet| fleet.groups.len().div_ceil(GROUPS_IN_INTERVAL));
        tokio::time::sleep(WATCH_INTERVAL * pages_for(standing.status.total).max(groups as u32)).await;
        standing = look_again(session, group, Some(&standing)).await?;
    }
}

/// At the group, or at its whole fleet. `earlier` is what a watch saw last.
async fn look_again(session: &Session, group: &Address, earlier: Option<&Standing>) -> Result<Standing, Error> {
    let after_earlier = |standing: Standing| {
        let groups =
            earlier.map(|earlier| earlier.fleet.as_ref().map_or(std::slice::from_ref(earlier), |fleet| &fleet.groups));
        match groups.unwrap_or_default().iter().find(|earlier| earlier.group == standing.group) {
            Some(earlier) => standing.after(earlier),
            None => standing,
        }
    };
    let target = Target::read(session, group).await?;
    if let Some(membership) = Membership::find(&target.group.description) {
        let groups = fleet::groups_of(session, &target, &membership).await?;
        let groups = try_join_all(groups.into_iter().map(|(_, group)| look(session, group))).await?;
        let groups = groups.into_iter().map(after_earlier).collect();
        if let Some(standing) = Standing::of_fleet(FleetStanding { id: membership.fleet, groups }) {
            return Ok(standing);
        }
    }
    Ok(after_earlier(look(session, target).await?))
}

async fn show_project(session: &Session, options: &Options, screen: &mut Screen) -> Result<ExitCode, Error> {
    loop {
        let (open, is_complete) = open_releases(session).await?;
        let lines: Vec<_> = open.iter().map(|standing| screen.painter.line(standing)).collect();
        screen.show(match &lines[..] {
            _ if options.json => json!(open).to_string(),
            [] if is_complete => format!("No release is open in project {}.", session.project()?),
            _ => lines.join("\n"),
        })?;
        if !options.watch {
            return Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        tokio::time::sleep(LIST_INTERVAL).await;
    }
}

/// Also returns whether that is all of them. A group that cannot be shown gets a warning, and hides no other.
async fn open_releases(session: &Session) -> Result<(Vec<Standing>, bool), Error> {
    let mut groups = target::list(session).await?;
    groups.retain(|group| Description::parse(group.object["description"].as_str().unwrap_or_default()).has_line);
    let count = groups.len();
    let mut open = Vec::new();
    for Listed { address, object } in groups {
        match async { look(session, Target::from_reply(session, address, object)?).await }.await {
            Ok(standing) => open.push(standing),
            Err(error) => session.reporter().warn(&explain(&error)),
        }
    }
    open.sort_by(|one, other| one.group.cmp(&other.group));
    let is_complete = open.len() == count;
    Ok((open, is_complete))
}

async fn look(session: &Session, target: Target) -> Result<Standing, Error> {
    let vms = target.vms(session).await?;
    let wave = Membership::find(&target.group.description).map(|membership| membership.wave);
    let (now, scale) = (session.api.now(), session.api.pace().scale);
    Ok(Standing { wave, ..Standing::of(target.address.id(), &target.group, target.journal, &vms, now, scale) })
}

/// Standard output, which gets a text only if it differs from the one before.
struct Screen {
    painter: Painter,
    /// What comes before each text but the first. On a terminal it takes the old one away.
    separator: &'static str,
    shown: Option<String>,
}

impl Screen {
    fn new(options: &Options) -> Self {
        let is_terminal = io::stdout().is_terminal() && std::env::var("TERM").unwrap_or_default() != "dumb";
        let has_colour = is_terminal && std::env::var("NO_COLOR").unwrap_or_default().is_empty();
        let separator = match (options.json, is_terminal) {
            (true, _) => "",
            (false, true) => CLEAR_SCREEN,
            (false, false) => "\n",
        };
        Self { painter: Painter { has_colour }, separator, shown: None }
    }

    fn show(&mut self, text: String) -> io::Result<()> {
        if self.shown.as_ref() != Some(&text) {
            let separator = if self.shown.is_some() { self.separator } else { "" };
            writeln!(io::stdout(), "{separator}{text}")?;
            self.shown = Some(text);
        }
        Ok(())
    }
}
