//! The guides, followed as a reader would.
//!
//! A guide's program is the first example that it links. In a rehearsal of that program, each `diff` block is applied and
//! each line of a `sh try` block is run. It must succeed, unless it ends in `# fails`. Each line of a `text` block must be
//! in the output of the block before it, where `…` stands for anything.

use std::fs;
use std::path::Path;

use crate::rehearsal::Shell;
use crate::support::*;

/// The text of each fenced block, after what follows its opening fence.
fn blocks(guide: &str) -> impl Iterator<Item = (&str, &str)> {
    guide.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// The guide, and its program. The guide must quote that program truly.
fn open(name: &str) -> (String, String) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/guides");
    let guide = fs::read_to_string(folder.join(format!("{name}.md"))).unwrap();
    let link = guide.split(['(', ')']).find(|link| link.ends_with("/Pulumi.yaml")).unwrap();
    let program = fs::read_to_string(folder.join(link)).unwrap();
    let (_, excerpt) = blocks(&guide).find(|(kind, _)| *kind == "yaml").unwrap();
    let mut rest = program.lines();
    for quoted in excerpt.lines().filter(|line| !line.contains("# …")) {
        assert!(rest.any(|line| line == quoted), "{link} lacks: {quoted}");
    }
    (guide, program)
}

fn patched(program: &str, diff: &str) -> String {
    let side =
        |other| diff.lines().filter(move |line| !line.starts_with(other)).map(|line| format!("{}\n", &line[1..]));
    let (before, after): (String, String) = (side('+').collect(), side('-').collect());
    assert!(program.contains(&before), "the program lacks:\n{before}");
    program.replace(&before, &after)
}

fn assert_printed(printed: &str, expected: &str) {
    let fits = |line: &str| expected.split('…').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some();
    assert!(printed.lines().any(fits), "no line is like `{expected}` in:\n{printed}");
}

/// Returns the timeline.
async fn follow(name: &str) -> String {
    let (guide, program) = open(name);
    let stack = Stack::new(&Cloud::empty(1.0).await, &program);
    let mut shell = Shell::open(&stack);
    let mut printed = String::new();
    for (kind, text) in blocks(&guide) {
        match kind {
            "diff" => stack.write("Pulumi.yaml", &patched(&stack.read("Pulumi.yaml"), text)),
            "sh try" => {
                printed = text.lines().map(|line| shell.enter(line, !line.ends_with("# fails")) + "\n").collect()
            }
            "text" => text.lines().for_each(|expected| assert_printed(&printed, expected)),
            _ => {}
        }
    }
    shell.exit()
}

/// The fewest VMs that served in the first group of a timeline, once it had `size`.
fn fewest_serving(timeline: &str, size: usize) -> usize {
    let rows = timeline.split("\nprojects/").nth(1).unwrap().lines().skip(1);
    let counts = rows.map(|row| row.split_whitespace().nth(1).unwrap().parse().unwrap());
    counts.skip_while(|count| *count < size).min().unwrap()
}

#[tokio::test]
async fn first_fleet() {
    assert_mentions(&follow("first-fleet").await, &["image debian-13", "BBB"]);
}

#[tokio::test]
async fn safe_release() {
    let timeline = follow("safe-release").await;
    assert_eq!(fewest_serving(&timeline, 12), 12, "{timeline}");
    assert!(!timeline.contains("cc") && timeline.trim_end().ends_with("  AAAAAAAAAAAA"), "{timeline}");
}

#[tokio::test]
async fn load_balancer() {
    let timeline = follow("load-balancer").await;
    assert!(!timeline.contains("CC") && timeline.trim_end().ends_with("  BBBBBB"), "{timeline}");
}

#[tokio::test]
async fn several_regions() {
    let timeline = follow("several-regions").await;
    for group in timeline.split("\nprojects/").skip(1) {
        assert!(group.trim_end().ends_with("  BBB"), "{timeline}");
    }
}

#[tokio::test]
async fn stateful() {
    let timeline = follow("stateful").await;
    assert_eq!(fewest_serving(&timeline, 3), 2, "{timeline}");
}

#[tokio::test]
async fn changing_zones() {
    let timeline = follow("changing-zones").await;
    let minute = |row: &str| {
        let (hours, minutes) = row.split_whitespace().next().unwrap().split_once(':').unwrap();
        60 * hours.parse::<u32>().unwrap() + minutes.parse::<u32>().unwrap()
    };
    let last_row = |ending| timeline.lines().filter(|row| row.ends_with(ending)).map(minute).max().unwrap();
    assert!(last_row("6 serving  AAAAAA") + 5 <= last_row(" 0 serving"), "the new group was not baked:\n{timeline}");
}

#[tokio::test]
async fn ci() {
    let timeline = follow("ci").await;
    assert!(timeline.trim_end().ends_with("  BBBB"), "{timeline}");
}

#[tokio::test]
async fn on_call() {
    let timeline = follow("on-call").await;
    assert!(timeline.trim_end().ends_with("  AAAAAAAAAAAA"), "{timeline}");
}

#[tokio::test]
async fn rehearsal() {
    assert_mentions(&follow("rehearsal").await, &["3 serving  BBB"]);
}

/// `tests/packages` takes that program over from pulumi-gcp.
#[test]
fn moving_in() {
    assert_eq!(open("moving-in").1, include_str!("../../examples/yaml/Pulumi.yaml"));
}
