//! The one way by which text reaches the user, made safe on its way.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::error::Error;
use std::sync::{Arc, Mutex};

use super::lock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Debug,
    /// Fills the resource's row until the next one.
    Status,
    Info,
    Warning,
}

/// Masking anything shorter would garble every message. Pulumi draws the line at the same length.
const SHORTEST_SECRET: usize = 3;
/// A reply may echo just one line of a secret, or the name at the end of a secret link.
const SHORTEST_PART: usize = 8;
const LONGEST_STATUS: usize = 120;
const SHORTEST_CAUSE: usize = 60;
const LONGEST_MESSAGE: usize = 8000;

#[derive(Clone)]
pub struct Reporter(Arc<Inner>);

struct Inner {
    sink: Box<dyn Fn(Level, String) + Send + Sync>,
    /// Longest first, so that a secret inside another leaves no rest of it.
    secrets: Mutex<BTreeSet<(Reverse<usize>, String)>>,
    status: Mutex<String>,
}

impl Reporter {
    pub fn new(sink: impl Fn(Level, String) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Inner { sink: Box::new(sink), secrets: Mutex::default(), status: Mutex::default() }))
    }

    /// Keeps `secret` out of all later text, also in the forms in which a server might echo it.
    pub fn conceal(&self, secret: &str) {
        let quoted = serde_json::Value::from(secret).to_string();
        let in_form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let reflowed = secret.split_whitespace().collect::<Vec<_>>().join(" ");
        let whole = [secret.trim(), &quoted[1..quoted.len() - 1], &in_form, &reflowed];
        let whole = whole.into_iter().filter(|text| text.len() >= SHORTEST_SECRET);
        let link = secret.split('?').next().unwrap_or(secret);
        let link_ends = [link.rsplit('/').next(), link.find("projects/").map(|start| &link[start..])];
        let parts = secret
            .lines()
            .chain(link_ends.into_iter().flatten())
            .map(str::trim)
            .filter(|part| part.len() >= SHORTEST_PART);
        lock(&self.0.secrets).extend(whole.chain(parts).map(|text| (Reverse(text.len()), text.to_owned())));
    }

    /// `text` without secrets, terminal escapes or Pulumi's colour codes, and of a readable length.
    pub fn safe(&self, text: &str) -> String {
        let masked =
            lock(&self.0.secrets).iter().fold(text.to_owned(), |text, (_, secret)| text.replace(secret, "[secret]"));
        let reorders_text = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let printable = |c: char| if (c.is_control() && c != '\n') || reorders_text(c) { ' ' } else { c };
        let mut safe: String = masked.chars().take(LONGEST_MESSAGE).map(printable).collect();
        if masked.chars().nth(LONGEST_MESSAGE).is_some() {
            safe.push('…');
        }
        safe.replace("<{%", "<{ %")
    }

    pub fn say(&self, level: Level, text: &str) {
        (self.0.sink)(level, self.safe(text));
    }

    pub fn warn(&self, text: &str) {
        self.say(Level::Warning, text);
    }

    /// For a message that is to show once. The CLI repeats a resource's latest on each of its rows, and a replacement
    /// has six.
    pub fn say_once(&self, level: Level, text: &str) {
        self.say(level, text);
        self.say(Level::Status, "");
    }

    /// Sent only when it changes: without a terminal, the CLI prints a line for each.
    pub fn status(&self, text: &str) {
        let mut last = lock(&self.0.status);
        if *last != text {
            text.clone_into(&mut last);
            self.say(Level::Status, &shortened(&self.safe(text)));
        }
    }
}

/// A long status has the form `cause; counts`. This cuts the end off the cause, so that the counts stay visible.
fn shortened(status: &str) -> String {
    let Some((cause, rest)) = status.rsplit_once("; ") else { return status.to_owned() };
    let width = LONGEST_STATUS.saturating_sub(rest.chars().count() + "…; ".len()).max(SHORTEST_CAUSE);
    match cause.char_indices().nth(width) {
        Some((end, _)) => format!("{}…; {rest}", cause[..end].trim_end()),
        None => status.to_owned(),
    }
}

/// An error and its causes as one sentence.
pub fn explain(error: &(dyn Error + 'static)) -> String {
    let mut sentence = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| (*cause).source()).map(ToString::to_string) {
        if !sentence.contains(&cause) {
            sentence = format!("{sentence}: {cause}");
        }
    }
    sentence
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_whole_escaped_and_line_by_line() {
        let reporter = Reporter::new(|_, _| {});
        reporter.conceal("first \"line\"\nsecond line");
        reporter.conceal("projects/p/global/instanceTemplates/hidden-name?uniqueId=1");
        assert_eq!(reporter.safe(r#"got 'first \"line\"\nsecond line'"#), "got '[secret]'");
        assert_eq!(reporter.safe("near second line"), "near [secret]");
        assert_eq!(
            reporter.safe("https://host/instanceTemplates/hidden-name"),
            "https://host/instanceTemplates/[secret]"
        );
    }

    #[test]
    fn a_secret_is_masked_as_a_form_a_web_page_or_the_api_would_respell_it() {
        let reporter = Reporter::new(|_, _| {});
        reporter.conceal("a+b  c/d");
        reporter.conceal("https://www.googleapis.com/compute/v1/projects/p/global/healthChecks/up");
        assert_eq!(
            reporter.safe("a%2Bb++c%2Fd, a+b c/d, projects/p/global/healthChecks/up"),
            "[secret], [secret], [secret]"
        );
    }

    #[test]
    fn escapes_and_colour_codes_are_defused() {
        assert_eq!(Reporter::new(|_, _| {}).safe("a\u{1b}[2J\r<{%fg 1%}>b\n"), "a [2J <{ %fg 1%}>b\n");
    }

    #[test]
    fn a_long_cause_leaves_room_for_the_counts() {
        let short = shortened(&format!("{}; 0/3 updated", "cause ".repeat(40)));
        assert!(short.chars().count() <= LONGEST_STATUS && short.ends_with("…; 0/3 updated"), "{short}");
        assert_eq!(shortened("paused; stage 1/3"), "paused; stage 1/3");
    }

    #[test]
    fn an_unchanged_status_is_not_sent_again() {
        let (sender, sent) = std::sync::mpsc::channel();
        let reporter = Reporter::new(move |_, text| sender.send(text).unwrap());
        ["one", "one", "two", "one"].into_iter().for_each(|text| reporter.status(text));
        assert_eq!(sent.try_iter().collect::<Vec<_>>(), ["one", "two", "one"]);
    }
}
