//! The comment as Chromium shows it on Gitea's own page.

use std::process::Command;

use crate::plans::{case, real};
use crate::program::ending;
use crate::repository::Files;
use crate::stage::{Stage, assert_says};

/// The HTML of plangate's comment on a recorded case, once the page's scripts have run.
fn rendered(name: &str, plans: &[(&str, &str)]) -> String {
    let stage = Stage::served();
    stage.repo.commit("main", Files::dir(case(&format!("{name}/before"))));
    let pull = stage.repo.open_pull("author", Files::dir(case(&format!("{name}/after"))));
    pull.plans(&plans.iter().map(|(plan, file)| (*plan, real(&format!("{name}/{file}.json")))).collect::<Vec<_>>());
    stage.verdict(&pull);

    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--no-sandbox", "--no-proxy-server", "--disable-background-networking"]);
    chromium.args(["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--virtual-time-budget=10000"]);
    chromium.arg(format!("--user-data-dir={}", profile.path().display())).arg("--dump-dom");
    let page = ending(0, chromium.arg(pull.read()["html_url"].as_str().unwrap()));

    let id = pull.comments()[0].id;
    let (_, comment) = page.split_once(&format!("id=\"issuecomment-{id}\"")).unwrap();
    let (_, body) = comment.split_once("render-content").unwrap();
    body.split_once(&format!("id=\"issuecomment-{id}-raw\"")).unwrap().0.into()
}

#[test]
#[ignore = "needs gitea and chromium"]
fn tables_folds_and_the_alert_render() {
    let html = rendered("aws-rds-encryption", &[("dev", "dev"), ("prod", "prod")]);
    for part in [
        "attention-caution",
        "<summary>prod: 1 replacement</summary>",
        "<strong>replace</strong></td>",
        "main.tf#L18\"",
    ] {
        assert_says(&html, part);
    }
    assert!(!["|---", "**", "[!CAUTION]", "plangate:pushes"].iter().any(|markup| html.contains(markup)), "{html}");
}

#[test]
#[ignore = "needs gitea and chromium"]
fn a_cascade_is_drawn() {
    let html = rendered("aws-vpc-cascade", &[("prod", "plan")]);
    let (_, drawing) = html.split_once("<iframe").unwrap_or_else(|| panic!("{html}"));
    assert!(
        drawing.contains("svg") && drawing.contains("aws_subnet.private ×2") && !html.contains("markup-block-error")
    );
}

#[test]
#[ignore = "needs gitea and chromium"]
fn awkward_text_stays_inert() {
    let html = rendered("awkward-text", &[("prod", "plan")]);
    for shown in
        ["@org/team", "&lt;/table&gt;&lt;/details&gt;&lt;b&gt;bold", "![img](https://example.com/a.png)", "<sub>Commit"]
    {
        assert_says(&html, shown);
    }
    for acting in ["<img", "<b>", "<h1", "<del>", "class=\"mention", "ref-issue", "href=\"https://example.com", "katex"]
    {
        assert!(!html.contains(acting), "{acting}:\n{html}");
    }
    assert_eq!(html.matches("<details").count(), html.matches("<summary>prod: ").count());
}
