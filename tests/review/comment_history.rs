//! What the comment says of the push before.

use plangate::assess::Inputs;
use plangate::discover::{Gap, GapKind};
use plangate::phrase;
use plangate::report::{MARKER, Setting, outdated};

use crate::comment::{deletion, pushed};
use crate::markup_check::{comment, on_pull_request, parse};

fn push(commit: &str, buckets: impl IntoIterator<Item = usize>) -> Inputs {
    let deletions = buckets.into_iter().map(|number| deletion(&format!("aws_s3_bucket.b{number}")));
    Inputs { commits: vec![commit.into()], ..pushed(deletions) }
}

/// A second look must find nothing to write.
#[track_caller]
fn after(previous: &str, inputs: &Inputs) -> String {
    let following = |previous: &str| comment(inputs, &Setting { previous: Some(previous.into()), ..on_pull_request() });
    let written = following(previous);
    assert_eq!(following(&written), written);
    parse(&written);
    written
}

#[test]
fn new_and_gone_destructions_are_named_until_the_next_push() {
    let first = after("", &push("aaaaaaa", [1, 2]));
    assert!(first.starts_with(MARKER) && !first.contains("Since") && !first.contains('🆕'), "{first}");
    let second = after(&outdated(&first, "bbbbbbb"), &push("bbbbbbb", [2, 3]));
    let news = "**Since commit `aaaaaaa`:** 1 destruction is new (`aws_s3_bucket.b3` in prod); \
                1 destruction is gone (`aws_s3_bucket.b1` in prod).";
    assert!(second.contains(news) && second.contains("`aws_s3_bucket.b3` 🆕"), "{second}");
    assert_eq!(second.matches('🆕').count(), 1);
    assert!(!after(&second, &push("ccccccc", [2, 3])).contains("Since"));
}

#[test]
fn a_plan_that_is_awaited_or_missing_has_not_spared_anything() {
    let first = after("", &push("aaaaaaa", [1]));
    let gap = Gap { kind: GapKind::Missing, plan: "prod".into(), cause: phrase!("None."), remedy: phrase!("Plan.") };
    let waiting = Inputs { plans: Vec::new(), awaited: vec![phrase!("CI")], ..push("bbbbbbb", []) };
    for partial in [waiting, Inputs { plans: Vec::new(), gaps: vec![gap], ..push("bbbbbbb", []) }] {
        let between = after(&first, &partial);
        assert!(!between.contains("gone"), "{between}");
        assert!(after(&between, &push("bbbbbbb", [1, 2])).contains("`aaaaaaa`:** 1 destruction is new"));
    }
}

#[test]
fn the_note_stays_small() {
    let first = after("", &push("aaaaaaa", 0..600));
    let second = after(&first, &push("bbbbbbb", 0..601));
    assert!(second.contains("destructions went from 600 to 601") && second.lines().nth(1).unwrap().len() < 300);
}

#[test]
fn a_note_that_someone_has_edited_is_ignored_or_shown_as_text() {
    let forged = r#"{"latest":{"commit":"@all","count":1,"digests":[1],"names":[[1,"<b>","@all\n/merge"]]}}"#;
    let encoded = data_encoding::BASE64.encode(forged.as_bytes());
    for (note, is_read) in [("e30=", false), ("?", false), (encoded.as_str(), true)] {
        let comment = after(&format!("{MARKER}\n<!-- plangate:pushes {note} -->\n"), &push("aaaaaaa", [1]));
        assert_eq!(comment.contains("Since"), is_read);
    }
}

#[test]
fn an_outdated_comment_says_so_once_and_still_fits() {
    let standing = comment(&push("aaaaaaa", 0..300), &Setting { limit: Some(5_000), ..on_pull_request() });
    let marked = outdated(&standing, "bbbbbbbb");
    assert!(marked.starts_with(MARKER) && marked.len() <= 5_000);
    assert_eq!(parse(&marked).blocks[2..5], ["alert", "paragraph", "heading"]);
    assert_eq!(outdated(&marked, "bbbbbbbb"), marked);
    assert_eq!(outdated(&marked, "cccccccc"), outdated(&standing, "cccccccc"));
}
