//! The `filter` parameter of list calls.
//!
//! A term is `field = value` or `field != value` for exact text, or `field eq regex` or `field ne regex`. Terms may be
//! in parentheses and are joined by `AND`, which may be left out, or by `OR`, which binds more tightly.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::error::{ApiError, Result};
use super::link::whole;

const TERM: &str = r#"(?x)^\s* (?:(?<joint>AND|OR)\s+)? \(*\s* (?<field>[\w.]+)
    (?: \s*(?<exact>!?=)\s* | \s+(?<regex>eq|ne)\s+ )
    (?: "(?<double>[^"]*)" | '(?<single>[^']*)' | (?<bare>[^\s()"']+) ) \s*\)*\s*"#;

/// Holds if each inner list has a term that holds.
#[derive(Default)]
pub struct Filter(Vec<Vec<Term>>);

struct Term {
    pointer: String,
    pattern: Regex,
    is_negated: bool,
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self> {
        static NEXT_TERM: LazyLock<Regex> = LazyLock::new(|| Regex::new(TERM).expect("the pattern is valid"));
        let invalid = || ApiError::invalid("filter", text, "Invalid list filter expression.");
        let mut clauses = Vec::<Vec<Term>>::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let found = NEXT_TERM.captures(rest).ok_or_else(invalid)?;
            let part = |name| found.name(name).map(|part| part.as_str());
            let value = part("double").or(part("single")).or(part("bare")).unwrap_or_default();
            let pattern = if part("exact").is_some() { regex_lite::escape(value) } else { value.to_owned() };
            let term = Term {
                pointer: format!("/{}", found["field"].replace('.', "/")),
                pattern: whole(&pattern).map_err(|_| invalid())?,
                is_negated: matches!(part("exact").or(part("regex")), Some("!=" | "ne")),
            };
            match clauses.last_mut() {
                Some(alternatives) if part("joint") == Some("OR") => alternatives.push(term),
                _ => clauses.push(vec![term]),
            }
            rest = &rest[found[0].len()..];
        }
        Ok(Self(clauses))
    }

    pub fn accepts(&self, item: &Value) -> bool {
        self.0.iter().all(|alternatives| alternatives.iter().any(|term| term.holds(item)))
    }
}

impl Term {
    fn holds(&self, item: &Value) -> bool {
        let matches = match item.pointer(&self.pointer) {
            Some(Value::String(text)) => self.pattern.is_match(text),
            Some(other) => self.pattern.is_match(&other.to_string()),
            None => false,
        };
        matches != self.is_negated
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_syntaxes_select_by_field() {
        let item = json!({"name": "web-1", "status": {"isStable": true}});
        for (text, expected) in [
            (r#"name = "web-1""#, true),
            ("name=web", false),
            ("name = web.1", false),
            ("name eq web.*", true),
            ("name ne 'web.*'", false),
            ("(name != db) (status.isStable = true)", true),
            ("(name = db) OR (name = web-1)", true),
            ("name = web-1 AND missing = 1", false),
        ] {
            assert_eq!(Filter::parse(text).map(|filter| filter.accepts(&item)), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_broken_expression_is_refused() {
        for text in ["name", "name ~ web", "name eq '('", r#"name = "open"#] {
            assert_eq!(Filter::parse(text).err().map(|error| error.code), Some(400), "{text}");
        }
    }
}
