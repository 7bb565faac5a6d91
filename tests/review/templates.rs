//! A team's own templates.

use std::fs;

use plangate::assess::assess;
use plangate::report::{MARKER, Setting, Templates};

use crate::comment::{deletion, pushed};
use crate::markup_check::{comment, on_pull_request};
use crate::support::{Case, printed, refusal};

fn load(files: &[(&str, &str)]) -> Result<Templates, String> {
    Templates::new(files.iter().map(|&(name, text)| (name.into(), text.into())).collect())
        .map_err(|error| error.to_string())
}

#[test]
fn a_folder_replaces_one_partial_and_adds_another() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("verdict.hbs"), "# {{title}} ({{@root.totals.replace}})\n{{> runbook}}").unwrap();
    fs::write(folder.path().join("runbook.hbs"), "{{#if (eq state \"blocked\")}}Read the runbook.{{/if}}").unwrap();
    let mut review = Case::named("aws-rds-encryption").review();
    let comment = printed(review.env("PLANGATE_TEMPLATES", folder.path()));
    assert!(
        comment.starts_with("# Merge blocked: 1 protected resource is destroyed in prod (1)\nRead the runbook.\n\n🔒")
    );

    fs::write(folder.path().join("card.hbs"), "{{head}}\n{{titel}}").unwrap();
    assert!(refusal(&mut review).contains("template `card`, line 2"));
}

#[test]
fn a_broken_template_is_refused_with_its_line() {
    let cases: [(&[(&str, &str)], &str); 8] = [
        (&[("card", "a\n\n{{#if head}}b{{/each}}")], "`card`, line 3"),
        (&[("fold", "{{#each tables}}\n{{#if caption}}\n{{captoin}}\n{{/if}}{{/each}}")], "`fold`, line 3"),
        (&[("next", "{{#if command}}\n{{else}}\n{{typo}}\n{{/if}}")], "`next`, line 3"),
        (&[("footer", "\n{{shout reviewed}}")], "`footer`, line 2"),
        (&[("footer", "\n{{#if left_out}}\n{{> missing}}\n{{/if}}")], "line 3: there is no template named `missing`"),
        (&[("fact", "{{> extra}}"), ("extra", "{{> card}}")], "includes itself: card > fact > extra > card"),
        (&[("card", "{{#*inline \"a\"}}{{> a}}{{/inline}}")], "inline partials"),
        (&[("cards", "{{head}}")], "`cards`: nothing includes it"),
    ];
    for (files, fault) in cases {
        let error = load(files).unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn a_wordy_template_is_fitted_and_one_that_cannot_be_is_set_aside() {
    let inputs = pushed((0..8).map(|number| deletion(&format!("aws_s3_bucket.b{number}"))));
    let setting = Setting { limit: Some(4_000), ..on_pull_request() };
    let with = |name, text: &str| load(&[(name, text)]).unwrap().markdown(&assess(&inputs), &setting);

    let wordy = with("card", &format!("{{{{head}}}} {}", "word ".repeat(150)));
    assert!(
        wordy.starts_with(MARKER) && wordy.len() <= 4_000 && wordy.contains("word") && wordy.contains("/plangate ack")
    );
    assert_eq!(with("footer", &"word ".repeat(1_000)), comment(&inputs, &setting));
    assert_eq!(with("verdict", "{{#if (eq @root.totals.delete 8)}}{{typo}}{{/if}}"), comment(&inputs, &setting));
}
