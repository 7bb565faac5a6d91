//! Plans and policies as people save them, and past the limits.

use std::io::{Cursor, Write};

use plangate::discover::{self, MOST_FILES};
use plangate::plan::{self, ReadError};
use plangate::policy::Policy;
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use crate::support::{Case, change, json_of, list, plan_of, plangate, printed, refusal};

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        archive.start_file(*path, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The same text, in each encoding and with each line end that Windows gives it.
fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    vec![marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

#[test]
fn a_plan_gives_the_same_review_and_codes_however_it_was_saved() {
    let review = |bytes: &[u8]| printed(plangate().args(["review", "prod=-"]).write_stdin(bytes));
    for (case, env) in [("aws-rds-encryption", "prod"), ("awkward-text", "plan")] {
        let clean = String::from_utf8(Case::named(case).bytes(env)).unwrap();
        let mut reordered: Value = serde_json::from_str(&clean).unwrap();
        reordered["a_newer_field"] = json!({ "format_version": "9" });
        let mut variants = as_saved(&format!("{reordered:#}\n"));
        variants.push(
            format!("[command]terraform-bin show -json tfplan\n{clean}::debug::stdout: {clean}::debug::exitcode: 0\n")
                .into(),
        );
        variants
            .push(zip(&[("out/plan.json", clean.as_bytes()), ("cost.json", br#"{"version": "0.2", "checks": 5}"#)]));
        variants.push(zip(&[("plan.out", clean.as_bytes())]));
        let expected = review(clean.as_bytes());
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(review(variant), expected, "{case}, variant {index}");
        }
    }
}

#[test]
fn folders_zips_and_joined_files_hold_several_plans() {
    let case = Case::named("aws-rds-encryption");
    let (dev, prod) = (case.bytes("dev"), case.bytes("prod"));
    let names = |report: Value| list(&report["plans"]).iter().map(|plan| plan["name"].clone()).collect::<Vec<_>>();
    assert_eq!(names(json_of(plangate().arg("review").arg(&case.folder))), ["dev", "prod"]);
    assert_eq!(names(json_of(plangate().arg("review").args([case.path("prod"), case.path("dev")]))), ["dev", "prod"]);

    let piped = |bytes: Vec<u8>| names(json_of(plangate().args(["review", "-"]).write_stdin(bytes)));
    let tree = zip(&[
        ("live/prod/db/tfplan.json", &prod),
        ("live\\dev\\db\\tfplan.json", &dev),
        ("__MACOSX/._tfplan.json", b"\0"),
    ]);
    assert_eq!(piped(tree), ["live/dev/db", "live/prod/db"]);
    assert_eq!(piped([dev, prod].concat()), ["default", "default-2"]);
}

#[test]
fn a_wrong_file_beside_a_plan_is_reported_unless_it_is_meant_to_be_there() {
    let wrong = |file: &str| std::fs::read(Case::named("not-a-plan").folder.join(file)).unwrap();
    let (plan, state, binary) =
        (Case::named("destroy").bytes("plan"), wrong("show-state.json"), wrong("binary.tfplan"));
    let errors = |files: &[(&str, &[u8])]| -> Vec<_> {
        discover::unpack(&zip(files)).files.into_iter().filter_map(|(path, read)| Some((path, read.err()?))).collect()
    };
    assert_eq!(
        errors(&[
            ("plan.json", &plan),
            ("state.json", &state),
            ("tfplan", &binary),
            ("plan.txt", &wrong("text-plan.txt"))
        ]),
        []
    );
    assert_eq!(errors(&[("dev.json", &plan), ("prod.json", &state)]), [("prod.json".into(), ReadError::ShownState)]);
    assert_eq!(errors(&[("dev.json", &plan), ("prod.json", b"")]), [("prod.json".into(), ReadError::Empty)]);
    assert_eq!(
        errors(&[("dev.json", &plan), ("dev.tfplan", &binary), ("prod.tfplan", &binary)]),
        [("prod.tfplan".into(), ReadError::Binary)]
    );
    let unconverted = [("prod/tfplan".into(), ReadError::Binary)];
    assert_eq!(errors(&[("dev/plan.json", &plan), ("dev/plan.out", &binary), ("prod/tfplan", &binary)]), unconverted);
    assert_eq!(errors(&[("dev/plan.json", &plan), ("prod/tfplan", &binary)]), unconverted);
    assert_eq!(errors(&[("plan.json", &plan), ("prod/tfplan", &binary)]), []);
    assert_eq!(
        errors(&[("tfplan", &binary), ("tfplan.txt", &wrong("text-plan.txt")), ("README.md", b"# Plans")]),
        [("tfplan".into(), ReadError::Binary)]
    );
}

#[test]
fn a_damaged_plan_is_never_read_as_a_smaller_one() {
    let whole = Case::named("destroy").bytes("plan");
    let end = whole.iter().rposition(|byte| *byte == b'}').unwrap();
    for length in (1..end).step_by(7) {
        assert_eq!(plan::read(&whole[..length]), Err(ReadError::CutShort), "{length}");
        assert_eq!(plan::read(&[&whole, &whole[..length]].concat()), Err(ReadError::CutShort), "{length}");
    }
    let read = |text: &str| plan::read(text.as_bytes()).unwrap_err();
    assert!(matches!(
        read(r#"{"format_version":"1.2","resource_changes":[{"address":"a.b"}]}"#),
        ReadError::Malformed(_)
    ));
    assert!(matches!(read(r#"{"resource_changes":[],"resource_changes":[]}"#), ReadError::Malformed(_)));
    assert_eq!(read(r#"{"format_version":"2.0","resource_changes":[]}"#), ReadError::NewerFormat);
    assert_eq!(read(r#"{"format_version":"2.0","terraform_version":"2.0.0","changes":{}}"#), ReadError::NewerFormat);
    assert_eq!(read(r#"{"format_version":"1.0"}"#), ReadError::ShownState);
    assert_eq!(read(r#"[{"address":"a.b","change":{"after_unknown":{}}}]"#), ReadError::Excerpt);
    let error = refusal(plangate().args(["review", "-"]).write_stdin(r#"{"resource_changes":"CANARY-typed"}"#));
    assert!(error.contains("near byte") && !error.contains("CANARY"), "{error}");
}

#[test]
fn the_redacted_format_of_hcp_terraform_is_a_plan() {
    let deletion = change("aws_s3_bucket.logs", &["delete"], json!({ "id": "logs" }), Value::Null);
    let redacted = json!({ "plan_format_version": "1.2", "provider_schemas": {}, "resource_changes": [deletion], "resource_drift": null });
    assert_eq!(json_of(plangate().args(["review", "-"]).write_stdin(redacted.to_string()))["verdict"], "blocked");
}

#[test]
fn numbers_are_exact_and_spelled_one_way() {
    let number = |text: &str| plan::Value::from_json(text).unwrap().to_string();
    assert_eq!(
        number("[1.0, 1e3, 1.50E-2, -0.0, -12, 18446744073709551617, 1e999999]"),
        "[1, 1000, 0.015, 0, -12, 18446744073709551617, 1e999999]"
    );
}

#[test]
fn input_past_a_limit_is_refused_by_its_name() {
    let deep = plan_of([change("a.b", &["create"], Value::Null, json!("DEEP"))]).to_string();
    let deep = deep.replace("\"DEEP\"", &("[".repeat(100_000) + &"]".repeat(100_000)));
    assert!(refusal(plangate().args(["review", "-"]).write_stdin(deep)).contains("limit of 100 levels"));

    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(plan::MOST_BYTES as u64 + 1).unwrap();
    assert!(refusal(plangate().arg("review").arg(huge.path())).contains("limit of 1 GiB"));
    assert!(refusal(Case::named("destroy").review().arg("--config").arg(huge.path())).contains("limit of 1 MiB"));

    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    (0..=MOST_FILES).for_each(|number| archive.start_file(number.to_string(), stored).unwrap());
    let files = discover::unpack(&archive.finish().unwrap().into_inner()).files;
    assert_eq!(files[0].1, Err(ReadError::TooManyFiles(MOST_FILES)));
}

#[test]
fn an_archive_is_held_to_the_size_that_it_claims() {
    let claiming = |size: u32| {
        let mut bytes = zip(&[("plan.json", &vec![b' '; 1 << 20])]);
        let directory = bytes.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
        bytes[directory + 24..directory + 28].copy_from_slice(&size.to_le_bytes());
        discover::unpack(&bytes).files.remove(0).1
    };
    assert_eq!(claiming(100), Err(ReadError::BrokenArchive));
    assert_eq!(claiming(2 << 30), Err(ReadError::TooLarge));
}

#[test]
fn a_policy_means_the_same_however_it_was_saved() {
    let clean = "protect:\n  - { address: 'a.b[\"été\"]' }\nallow:\n  - environments: [dev]\n";
    for variant in as_saved(&format!("---\n# Ours\n{clean}plans:\nacknowledge:\n")) {
        assert_eq!(Policy::parse(&variant), Policy::parse(clean.as_bytes()));
    }
    assert_eq!(Policy::parse(clean.replace(' ', "\u{a0}").as_bytes()), Policy::parse(clean.as_bytes()));
    for empty in ["", "# nothing yet\n", "---\n", "{}"] {
        assert_eq!(Policy::parse(empty.as_bytes()), Ok(Policy::default()), "{empty}");
    }
}

#[test]
fn a_wrong_policy_is_refused_with_the_place_and_the_fix() {
    for (text, says) in [
        ("enforce: true\nprotec: []", "line 2: unknown key `protec`; the nearest valid key is `protect`"),
        (
            "allow:\n  - environment: [dev]",
            "line 2: unknown key `environment`; the nearest valid key is `environments`",
        ),
        ("allow:\n  - {}", "rule 1 of `allow` is empty"),
        ("allow:\n  - { type: aws_vpc, environments: }", "line 2: a list is expected"),
        ("plans: [{ name: a }, { name: a }]", "twice"),
        ("enforce: true\nenforce: false", "line 2"),
        ("ignore: [*.md]", "line 1: a pattern that starts with `*` must be in quotes"),
        ("enforce:", "line 1: `true` or `false`"),
        ("protect: [aws_vpc]", "line 1: keys with values are expected"),
    ] {
        let error = Policy::parse(text.as_bytes()).map_err(|error| error.to_string());
        assert!(error.as_ref().is_err_and(|error| error.contains(says)), "{text}: {error:?}");
    }
}

#[test]
fn only_the_star_is_special_in_a_pattern() {
    let matches = |pattern: &str, text: &str| plangate::policy::Pattern(pattern.into()).matches(text);
    assert!(matches("module.*.db[\"a\"]", "module.x.y.db[\"a\"]") && matches("*", "") && matches("a*b*b", "abb"));
    assert!(!matches("db[01]", "db0") && !matches("a?", "ab") && !matches("a*a", "a") && !matches("a", "ab"));
}
