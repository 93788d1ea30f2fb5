//! Property paths in Pulumi's notation: `a.b`, `a[0].b`, `a["key.with.dots"]`.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(Vec<Segment>);

impl Path {
    pub fn key(&self, key: &str) -> Self {
        self.then(Segment::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Segment::Index(index))
    }

    fn then(&self, segment: Segment) -> Self {
        self.0.iter().cloned().chain([segment]).collect()
    }

    /// The same place as seen from one level up. A search that builds its paths so pays only for what it finds.
    pub fn under(mut self, segment: Segment) -> Self {
        self.0.insert(0, segment);
        self
    }

    /// The segments that are keys.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.segments().iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            Segment::Index(_) => None,
        })
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The top-level property, or "" for the empty path.
    pub fn root(&self) -> &str {
        match self.0.first() {
            Some(Segment::Key(key)) => key,
            _ => "",
        }
    }

    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// The path as far as the first list that it enters.
    pub fn outside_lists(&self) -> Self {
        self.0.iter().take_while(|segment| matches!(segment, Segment::Key(_))).cloned().collect()
    }
}

impl FromIterator<Segment> for Path {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

/// From plain keys joined by dots.
impl From<&str> for Path {
    fn from(dotted: &str) -> Self {
        dotted.split('.').map(|key| Segment::Key(key.to_owned())).collect()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        self.0.iter().enumerate().try_for_each(|(position, segment)| match segment {
            Segment::Index(index) => write!(f, "[{index}]"),
            Segment::Key(key) if !is_plain(key) => write!(f, "[\"{}\"]", key.replace('"', "\\\"")),
            Segment::Key(key) if position == 0 => f.write_str(key),
            Segment::Key(key) => write!(f, ".{key}"),
        })
    }
}

/// An entry of `ignoreChanges`: a path in which `*` stands for any key or index.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(Path);

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Pattern {
    /// Whether `path` is what the pattern names, or lies inside it.
    pub fn covers(&self, path: &Path) -> bool {
        let matches =
            |(own, other): (&Segment, &Segment)| own == other || matches!(own, Segment::Key(key) if key == "*");
        self.0.0.len() <= path.0.len() && self.0.0.iter().zip(&path.0).all(matches)
    }

    /// `None` if it is malformed.
    pub fn parse(text: &str) -> Option<Self> {
        let mut segments = Vec::new();
        let mut rest = text.trim();
        loop {
            let (segment, after) = first_segment(rest)?;
            segments.push(segment);
            if after.is_empty() {
                return Some(Self(Path(segments)));
            }
            rest = after.trim_start_matches('.');
        }
    }
}

fn first_segment(text: &str) -> Option<(Segment, &str)> {
    if let Some(quoted) = text.strip_prefix("[\"") {
        let (end, _) = quoted.match_indices('"').find(|(at, _)| !quoted[..*at].ends_with('\\'))?;
        return Some((Segment::Key(quoted[..end].replace("\\\"", "\"")), quoted[end..].strip_prefix("\"]")?));
    }
    if let Some(bracketed) = text.strip_prefix('[') {
        let (inside, rest) = bracketed.split_once(']')?;
        return Some((
            if inside == "*" { Segment::Key("*".into()) } else { Segment::Index(inside.parse().ok()?) },
            rest,
        ));
    }
    let (key, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    (!key.is_empty()).then(|| (Segment::Key(key.to_owned()), rest))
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
