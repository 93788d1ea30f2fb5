//! A report as Markdown. Whatever a user wrote goes into code, where no markup, link or mention takes effect.

use std::time::Duration;

use super::{Line, Operation, Outcome, Step};
use crate::fleet::{Affected, vms};
use crate::runtime::span;

/// A section for each group, from its last line.
pub fn render(lines: &[Line]) -> String {
    let mut latest: Vec<&Line> = Vec::new();
    for line in lines {
        match latest.iter_mut().find(|earlier| earlier.urn == line.urn) {
            Some(earlier) => *earlier = line,
            None => latest.push(line),
        }
    }
    if latest.is_empty() {
        return "No instance group was reported: none changes, one is only deleted, or the run ended before it came to any.\n".into();
    }
    latest.into_iter().map(section).collect::<Vec<_>>().join("\n")
}

fn section(line: &Line) -> String {
    let mut blocks = vec![format!("### {}: {}", code(&line.name), headline(line))];
    blocks.extend(line.group.as_deref().map(code));
    blocks.push(affected(line.vms));
    if !line.stages.is_empty() {
        blocks.push(stages(line));
    }
    let warnings = line.warnings.iter().map(|warning| format!("warning: {warning}"));
    let error = line.message.iter().map(|message| format!("error: {message}"));
    let said: Vec<_> = line.summary.iter().cloned().chain(warnings).chain(error).collect();
    if !said.is_empty() {
        blocks.push(code_block(&said.join("\n")));
    }
    blocks.join("\n\n") + "\n"
}

fn headline(line: &Line) -> String {
    let operation = match line.operation {
        Operation::Create => "creation",
        Operation::Update => "update",
        Operation::Replace => "replacement",
        Operation::Delete => "deletion",
    };
    match (line.step, line.outcome) {
        (_, None) => format!("{operation} planned"),
        (Step::Preview, Some(_)) => format!("{operation} refused"),
        (Step::Update, Some(Outcome::Succeeded)) => format!("{operation} succeeded"),
        (Step::Update, Some(Outcome::AwaitingApproval)) => format!("{operation} awaiting approval"),
        (Step::Update, Some(Outcome::Paused)) => format!("{operation} paused"),
        (Step::Update, Some(Outcome::Failed)) => format!("{operation} failed"),
    }
}

fn affected(affected: Affected) -> String {
    let Affected { created, deleted, replaced, restarted, refreshed, stopped, suspended, woken } = affected;
    let counts = [
        (deleted, "**deleted**"),
        (replaced, "replaced"),
        (restarted, "restarted"),
        (refreshed, "refreshed"),
        (stopped, "stopped"),
        (suspended, "suspended"),
        (woken, "woken"),
        (created, "created"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = counts.map(|(count, action)| format!("{} {action}", vms(count))).collect();
    if parts.is_empty() { "The plan touches no VM.".into() } else { format!("The plan: {}.", parts.join(", ")) }
}

fn stages(line: &Line) -> String {
    let seconds = |seconds| span(Duration::from_secs(seconds));
    let mut rows = vec!["| Stage ahead | VMs | Bake | Approval |".to_owned(), "|---|---|---|---|".into()];
    for (number, stage) in (1..).zip(&line.stages) {
        let approval = if stage.require_approval { "required" } else { "" };
        rows.push(format!("| {number} | {} | {} | {approval} |", stage.vms, seconds(stage.bake_sec)));
    }
    if line.least_time_sec > 0 {
        rows.push(format!("\nIt takes at least {}.", seconds(line.least_time_sec)));
    }
    rows.join("\n")
}

/// More backticks than `text` has in a row, and at least `least`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let fence = fence(&text, 1);
    let padding = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn code_block(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && c != '\n', " ");
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_leave_its_code() {
        let line = Line {
            name: "`web`\n# @team <img>".into(),
            message: Some("```\n[click](https://example.com)\r````".into()),
            ..Line::default()
        };
        let expected = "### `` `web` # @team <img> ``: update planned\n\nThe plan touches no VM.\n\n\
                        `````text\nerror: ```\n[click](https://example.com) ````\n`````\n";
        assert_eq!(render(&[line]), expected);
    }

    #[test]
    fn an_update_takes_the_place_of_its_preview() {
        let line =
            |urn: &str, step, outcome| Line { name: urn.into(), urn: urn.into(), step, outcome, ..Line::default() };
        let lines = [
            line("web", Step::Preview, None),
            line("db", Step::Preview, None),
            line("web", Step::Update, Some(Outcome::AwaitingApproval)),
        ];
        let rendered = render(&lines);
        let headings: Vec<_> = rendered.lines().filter(|line| line.starts_with('#')).collect();
        assert_eq!(headings, ["### `web`: update awaiting approval", "### `db`: update planned"]);
    }
}
