//! The docs' links lead somewhere, and the registry's page has what Pulumi asks of it.

use std::fs;
use std::path::{Path, PathBuf};

use mig::resources::configuration::{ENVIRONMENT, table};
use regex_lite::Regex;

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { pages_in(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|extension| extension == "md")).collect()
}

/// As GitHub makes them from headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    headings.map(|heading| heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let (mut count, mut broken) = (0, Vec::new());
    for page in pages_in(&root.join("docs")).into_iter().chain([root.join("README.md")]) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.parent().unwrap().join(&found[1]) };
            let has = |anchor: &str| anchors(&fs::read_to_string(&target).unwrap()).iter().any(|own| own == anchor);
            if !target.exists() || found.get(2).is_some_and(|anchor| !has(anchor.as_str())) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
            count += 1;
        }
    }
    assert!(count > 100 && broken.is_empty(), "of {count} links:\n{}", broken.join("\n"));
}

#[test]
fn the_registrys_page_has_its_sections_a_tested_program_and_every_setting() {
    let page = include_str!("../../docs/_index.md");
    let title = mig::resources::schema()["displayName"].as_str().unwrap().to_owned();
    assert!(page.starts_with(&format!("---\ntitle: {title}\n")));
    assert_eq!(anchors(page), ["installation", "example-usage", "configuration"]);
    assert!(page.contains(include_str!("../../examples/safe-release/Pulumi.yaml")));
    assert!(page.contains(&format!("pulumi package add mig@{}", mig::VERSION)));
    let variables = ENVIRONMENT.iter().flat_map(|(_, variables)| *variables).map(|name| (*name).to_owned());
    for name in table().into_iter().map(|row| row.name).chain(variables) {
        assert!(page.contains(&format!("`{name}`")), "docs/_index.md lacks {name}");
    }
}
