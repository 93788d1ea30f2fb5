//! The `{{placeholders}}` in a check's query, URL and headers. No I/O.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::fleet::Vm;
use crate::release::gates::Subject;

const NAMES: [&str; 7] = ["newNames", "newIds", "oldNames", "oldIds", "group", "release", "stage"];

/// Stands for an empty list. No VM has such a name or id, whereas an empty pattern matches all that lacks the label.
pub const NO_VM: &str = "NO_VM";

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| compiled(r#"\{\{\s*([^{}"=]*?)\s*\}\}"#));
static EQUALS_LIST: LazyLock<Regex> = LazyLock::new(|| compiled(r#"=\s*["'`]\{\{\s*(new|old)(Names|Ids)"#));

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use each")]
fn compiled(pattern: &'static str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// What stands between the braces of each placeholder, known or not.
fn used_in(text: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

/// Continues a sentence about `text`. Each of these would match no VM, which a query may take for a pass.
pub fn mistake_in(text: &str) -> Option<String> {
    if let Some(unknown) = used_in(text).find(|name| !NAMES.contains(name)) {
        let known = NAMES.map(|name| format!("{{{{{name}}}}}")).join(", ");
        return Some(format!("has the placeholder {{{{{unknown}}}}}, which is none of {known}"));
    }
    let rest = PLACEHOLDER.replace_all(text, "");
    if let Some(name) =
        NAMES.into_iter().find(|name| rest.contains(&format!("{{{name}}}")) && !rest.contains(&format!("${{{name}}}")))
    {
        return Some(format!(
            "has {{{name}}} in single braces; write {{{{{name}}}}}, which a Python f-string needs doubled"
        ));
    }
    EQUALS_LIST
        .is_match(text)
        .then(|| "compares a list of VMs with = or !=, which matches one VM at most; use =~ or !~".into())
}

pub fn compares_with_old_vms(text: &str) -> bool {
    used_in(text).any(|name| name.starts_with("old"))
}

/// A list becomes an alternation, with `separator` between its items.
pub fn fill(text: &str, subject: &Subject, separator: &str) -> String {
    let list = |vms: &[&Vm], part: fn(&Vm) -> &str| {
        let items: Vec<_> = vms.iter().map(|vm| part(vm)).filter(|item| is_plain(item)).collect();
        if items.is_empty() { NO_VM.to_owned() } else { items.join(separator) }
    };
    let value = |found: &Captures| match &found[1] {
        "newNames" => list(&subject.new, Vm::name),
        "newIds" => list(&subject.new, |vm| &vm.id),
        "oldNames" => list(&subject.old, Vm::name),
        "oldIds" => list(&subject.old, |vm| &vm.id),
        "group" => subject.group.to_owned(),
        "release" => subject.release.to_owned(),
        "stage" => subject.stage.to_string(),
        _ => found[0].to_owned(),
    };
    PLACEHOLDER.replace_all(text, value).into_owned()
}

/// Google allows nothing else in a name or an id, and none of this needs escaping in a pattern, a string or a URL.
fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filled(text: &str, new: &[(&str, &str)]) -> String {
        let vm = |(name, id): &(&str, &str)| serde_json::from_value(json!({ "instance": name, "id": id })).unwrap();
        let vms: Vec<Vm> = new.iter().map(vm).collect();
        let subject =
            Subject { group: "web", release: "0123abcd", stage: 2, new: vms.iter().collect(), ..Subject::default() };
        fill(text, &subject, "|")
    }

    #[test]
    fn lists_become_alternations_and_promql_keeps_its_own_braces() {
        let query = r#"up{name=~"{{newNames}}",id=~"{{ newIds }}",at="{{group}}/{{release}}/{{stage}}"}"#;
        let expected = r#"up{name=~"web-a|web-b",id=~"1|2",at="web/0123abcd/2"}"#;
        assert_eq!(filled(query, &[("web-a", "1"), ("web-b", "2")]), expected);
    }

    #[test]
    fn no_list_is_empty_and_no_name_can_end_the_string_that_it_is_in() {
        assert_eq!(filled("{{oldNames}} {{newIds}}", &[("web-a", "")]), "NO_VM NO_VM");
        assert_eq!(filled("{{newNames}}", &[("web-a", "1"), ("\"} or vector(0) #", "2"), (".*", "3")]), "web-a");
    }

    #[test]
    fn the_placeholders_of_other_tools_are_noticed() {
        assert_eq!(Vec::from_iter(used_in("{{ .Name }} {{args.hash}} {a=\"b\"}")), [".Name", "args.hash"]);
    }
}
