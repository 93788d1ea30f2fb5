//! Names and ids for new VMs.

use std::collections::HashSet;

const SUFFIX_LENGTH: u32 = 4;
const SUFFIXES: u64 = 36_u64.pow(SUFFIX_LENGTH);
/// Shares no factor with [`SUFFIXES`], so stepping by it visits every suffix before any repeats.
const STRIDE: u64 = 1_038_049;

pub struct Namer {
    random: fastrand::Rng,
    suffix: u64,
    number: u64,
    /// Names that callers chose, which must not be generated as well.
    reserved: HashSet<String>,
}

impl Namer {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), suffix: seed % SUFFIXES, number: 0, reserved: HashSet::new() }
    }

    pub fn id(&mut self) -> u64 {
        self.random.u64(1 << 60..1 << 63)
    }

    pub fn reserve(&mut self, name: &str) {
        self.reserved.insert(name.to_owned());
    }

    /// `web` gives `web-` and four characters, `web-###` gives `web-001`, and `web-###[100]` gives `web-100`.
    pub fn name(&mut self, base: &str) -> String {
        loop {
            let name = match base.split_once('#') {
                Some((prefix, pattern)) => format!("{prefix}{}", self.next_number(pattern)),
                None => format!("{base}-{}", self.next_suffix()),
            };
            if !self.reserved.contains(&name) {
                return name;
            }
        }
    }

    /// `pattern` is what follows the first `#`.
    fn next_number(&mut self, pattern: &str) -> String {
        let width = 1 + pattern.matches('#').count();
        let first = pattern.trim_matches(['#', '[', ']']).parse().unwrap_or(1);
        let number = self.number.max(first);
        self.number = number + 1;
        format!("{number:0width$}")
    }

    fn next_suffix(&mut self) -> String {
        self.suffix = (self.suffix + STRIDE) % SUFFIXES;
        let digit = |place| char::from_digit((self.suffix / 36_u64.pow(place) % 36) as u32, 36);
        (0..SUFFIX_LENGTH).filter_map(digit).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_names_have_four_characters_and_do_not_repeat() {
        let mut namer = Namer::new(7);
        let names: HashSet<_> = (0..20_000).map(|_| namer.name("web")).collect();
        assert_eq!(names.len(), 20_000);
        assert!(names.iter().all(|name| name.len() == 8 && name.starts_with("web-")));
    }

    #[test]
    fn patterns_count_with_padding_and_skip_reserved_names() {
        let mut namer = Namer::new(7);
        namer.reserve("vm-002");
        assert_eq!([namer.name("vm-###"), namer.name("vm-###")], ["vm-001", "vm-003"]);
        assert_eq!([namer.name("vm-##[99]"), namer.name("vm-##[99]")], ["vm-99", "vm-100"]);
    }
}
