//! The manual says what the binary does.

use std::fs;
use std::path::{Path, PathBuf};

use plangate::policy::Policy;
use pulldown_cmark::{Event, Parser, Tag};

use crate::support::{plangate, printed};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths =
        fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([root.join("README.md")]);
    let pages = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_policy_example_is_valid() {
    let schema: serde_json::Value = serde_json::from_str(&printed(plangate().args(["schema", "policy"]))).unwrap();
    let is_policy = |yaml: &&str| {
        let key = yaml.lines().find(|line| !line.starts_with('#')).and_then(|line| line.split(':').next());
        key.is_some_and(|key| schema["properties"].get(key).is_some())
    };
    let mut examples = 0;
    for (path, page) in pages() {
        for yaml in page.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).filter(is_policy) {
            assert_eq!(Policy::parse(yaml.as_bytes()).err(), None, "{}", path.display());
            examples += 1;
        }
    }
    assert!(examples >= 2);
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, page) in pages() {
        for event in Parser::new(&page) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
            {
                let file = dest_url.split('#').next().unwrap();
                assert!(path.parent().unwrap().join(file).exists(), "{}: {dest_url}", path.display());
            }
        }
    }
}

#[test]
fn every_command_has_help_with_an_example_and_completions() {
    let completions = printed(plangate().args(["completions", "bash"]));
    for command in ["review", "scrub", "serve", "ci", "verify", "init", "doctor"] {
        assert!(printed(plangate().args([command, "--help"])).contains("Example"), "{command}");
        assert!(completions.contains(command));
    }
}
