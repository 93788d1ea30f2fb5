//! The histories of all groups as a picture in text: which versions served, and when.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::link::last_segment;
use super::store::Cloud;
use crate::fleet::{Config, Event, EventKind, Target};

const KEY: &str =
    "Each letter is a VM. A capital one runs and passes its group's health check. Times are hours:minutes.";
/// More equal letters than this are written as a count.
const LONGEST_RUN: usize = 12;

/// For each VM that is meant to run: the letter of its version, and whether it serves.
type Vms<'a> = BTreeMap<&'a str, (char, bool)>;

#[derive(Clone, PartialEq)]
struct Row {
    minute: u64,
    serving: usize,
    letters: String,
}

impl Cloud {
    pub fn timeline(&self) -> String {
        let present = self.groups.iter().map(|(link, group)| (link, group.fleet.journal()));
        let mut journals: Vec<_> = present.chain(&self.past).collect();
        journals.sort_by_key(|(link, _)| *link);
        let mut events: Vec<_> = journals.iter().flat_map(|(_, journal)| &journal.events).collect();
        events.sort_by_key(|event| event.at);
        let versions = Versions::in_order_of(&events);
        if versions.0.is_empty() {
            return "No VM has been made.\n".to_owned();
        }

        let mut lines = vec![KEY.to_owned()];
        lines.extend(versions.0.iter().map(|config| format!("{}  {}", versions.letter(config), describe(config))));
        for (link, journal) in journals {
            lines.push(format!("\n{link}"));
            lines.extend(rows(&journal.events, &versions).into_iter().map(|Row { minute, serving, letters }| {
                format!("{:>3}:{:02} {serving:>4} serving  {letters}", minute / 60, minute % 60).trim_end().to_owned()
            }));
        }
        if self.flaws.planned.is_some() {
            lines.push("\nThe planned failure has met no release yet.".to_owned());
        }
        lines.join("\n") + "\n"
    }
}

/// One for each content, whatever its template or version is called.
struct Versions<'a>(Vec<&'a Arc<Config>>);

impl<'a> Versions<'a> {
    fn in_order_of(events: &[&'a Event]) -> Self {
        let mut versions: Vec<&Arc<Config>> = Vec::new();
        for event in events {
            if !versions.iter().any(|known| known.has_content_of(&event.config)) {
                versions.push(&event.config);
            }
        }
        Self(versions)
    }

    /// After Z it begins again.
    fn letter(&self, config: &Config) -> char {
        let index = self.0.iter().position(|known| known.has_content_of(config)).unwrap_or_default();
        ('A'..='Z').cycle().nth(index).unwrap_or('?')
    }
}

fn describe(config: &Config) -> String {
    let template = last_segment(&config.template.path);
    let image = config.template.boot_disk().and_then(|disk| disk["initializeParams"]["sourceImage"].as_str());
    let image = image.map(|image| format!(", image {}", last_segment(image))).unwrap_or_default();
    let version = config.version.as_ref().map(|name| format!(", version {name}")).unwrap_or_default();
    format!("template {template}{image}{version}")
}

/// For each minute with a change: its deepest dip, if it had one, and how it ended.
fn rows<'a>(events: impl IntoIterator<Item = &'a Event>, versions: &Versions) -> Vec<Row> {
    let events: Vec<_> = events.into_iter().collect();
    let mut vms = Vms::new();
    let mut moments = Vec::new();
    for at_once in events.chunk_by(|a, b| a.at == b.at) {
        for event in at_once {
            apply(&mut vms, event, versions.letter(&event.config));
        }
        moments.push(row(at_once[0].at.as_secs() / 60, &vms));
    }

    let mut rows: Vec<Row> = Vec::new();
    let mut before = 0;
    for minute in moments.chunk_by(|a, b| a.minute == b.minute) {
        let Some(last) = minute.last() else { continue };
        rows.extend(deepest_dip(minute, before).iter().cloned());
        rows.push(last.clone());
        before = last.serving;
    }
    rows.dedup_by(|row, previous| row.letters == previous.letters);
    rows
}

/// The moment before the deepest fall, and that fall. Empty unless the minute ends higher again.
fn deepest_dip(minute: &[Row], serving_before: usize) -> &[Row] {
    let previous = |index: usize| index.checked_sub(1).map_or(serving_before, |index| minute[index].serving);
    let falls = (0..minute.len()).filter(|index| minute[*index].serving < previous(*index));
    let at_end = previous(minute.len());
    match falls.min_by_key(|index| minute[*index].serving) {
        Some(lowest) if minute[lowest].serving < at_end => &minute[lowest.saturating_sub(1)..=lowest],
        _ => &[],
    }
}

fn apply<'a>(vms: &mut Vms<'a>, event: &'a Event, letter: char) {
    let served = vms.remove(event.instance.as_str()).is_some_and(|(_, serves)| serves);
    if event.target == Target::Running && event.kind != EventKind::Delete {
        // A refresh does not interrupt a VM.
        let serves = event.kind == EventKind::Available || (event.kind == EventKind::Refresh && served);
        vms.insert(&event.instance, (letter, serves));
    }
}

fn row(minute: u64, vms: &Vms) -> Row {
    let mut counts = BTreeMap::new();
    for (letter, serves) in vms.values() {
        *counts.entry((*letter, !serves)).or_insert(0) += 1;
    }
    let runs = counts.into_iter().map(|((letter, is_down), count)| {
        let letter = if is_down { letter.to_ascii_lowercase() } else { letter };
        if count > LONGEST_RUN { format!("{letter}×{count}") } else { letter.to_string().repeat(count) }
    });
    let serving = vms.values().filter(|(_, serves)| *serves).count();
    Row { minute, serving, letters: runs.collect::<Vec<_>>().join(" ") }
}
