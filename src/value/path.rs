//! Property paths in Pulumi's notation: `a.b`, `a[0].b`, `a["key.with.dots"]`.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(Vec<Step>);

impl Path {
    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    fn then(&self, step: Step) -> Self {
        self.0.iter().cloned().chain([step]).collect()
    }

    /// The same place as seen from one level up. A search that builds its paths so pays only for what it finds.
    pub fn under(mut self, step: Step) -> Self {
        self.0.insert(0, step);
        self
    }

    /// The steps that are keys.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.steps().iter().filter_map(|step| match step {
            Step::Key(key) => Some(key.as_str()),
            Step::Index(_) => None,
        })
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// The top-level property, or "" for the empty path.
    pub fn root(&self) -> &str {
        match self.0.first() {
            Some(Step::Key(key)) => key,
            _ => "",
        }
    }

    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// The path as far as the first list that it enters.
    pub fn outside_lists(&self) -> Self {
        self.0.iter().take_while(|step| matches!(step, Step::Key(_))).cloned().collect()
    }
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

/// From plain keys joined by dots.
impl From<&str> for Path {
    fn from(dotted: &str) -> Self {
        dotted.split('.').map(|key| Step::Key(key.to_owned())).collect()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Key(key) if !is_plain(key) => write!(f, "[\"{}\"]", key.replace('"', "\\\"")),
            Step::Key(key) if position == 0 => f.write_str(key),
            Step::Key(key) => write!(f, ".{key}"),
        })
    }
}

/// An entry of `ignoreChanges`: a path in which `*` stands for any key or index.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(Path);

impl Pattern {
    /// Whether `path` is what the pattern names, or lies inside it.
    pub fn covers(&self, path: &Path) -> bool {
        let matches = |(own, other): (&Step, &Step)| own == other || matches!(own, Step::Key(key) if key == "*");
        self.0.0.len() <= path.0.len() && self.0.0.iter().zip(&path.0).all(matches)
    }

    /// `None` if it is malformed.
    pub fn parse(text: &str) -> Option<Self> {
        let mut steps = Vec::new();
        let mut rest = text.trim();
        loop {
            let (step, after) = first_step(rest)?;
            steps.push(step);
            if after.is_empty() {
                return Some(Self(Path(steps)));
            }
            rest = after.trim_start_matches('.');
        }
    }
}

fn first_step(text: &str) -> Option<(Step, &str)> {
    if let Some(quoted) = text.strip_prefix("[\"") {
        let (end, _) = quoted.match_indices('"').find(|(at, _)| !quoted[..*at].ends_with('\\'))?;
        return Some((Step::Key(quoted[..end].replace("\\\"", "\"")), quoted[end..].strip_prefix("\"]")?));
    }
    if let Some(bracketed) = text.strip_prefix('[') {
        let (inside, rest) = bracketed.split_once(']')?;
        return Some((if inside == "*" { Step::Key("*".into()) } else { Step::Index(inside.parse().ok()?) }, rest));
    }
    let (key, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    (!key.is_empty()).then(|| (Step::Key(key.to_owned()), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(pattern: &str, path: &Path) -> bool {
        Pattern::parse(pattern).unwrap().covers(path)
    }

    #[test]
    fn odd_keys_are_quoted_and_read_back() {
        let path = Path::from("labels").key("a.\"b\"[0]").index(2).key("c");
        assert_eq!(path.to_string(), r#"labels["a.\"b\"[0]"][2].c"#);
        assert_eq!(Pattern::parse(&path.to_string()).unwrap(), Pattern(path));
    }

    #[test]
    fn a_pattern_covers_what_it_names_and_what_lies_inside() {
        let name = Path::from("versions").index(1).key("name");
        for pattern in
            ["versions", "versions[1]", "versions[*].name", "versions.*.name", "versions..*", "*", r#"["versions"]"#]
        {
            assert!(covers(pattern, &name), "{pattern}");
        }
        for pattern in ["version", "versions[0]", "versions[*].targetSize", "versions[1].name.x"] {
            assert!(!covers(pattern, &name), "{pattern}");
        }
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for pattern in ["", "a.", "a[", "a[x]", "a[-1]", "a[\"b", "a[\"b\"", ".a"] {
            assert!(Pattern::parse(pattern).is_none(), "{pattern}");
        }
    }
}
