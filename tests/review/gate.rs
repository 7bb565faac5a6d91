//! Holds, their codes, and whose acknowledgement counts.

use plangate::assess::{Inputs, assess};
use plangate::discover::{Gap, GapKind};
use plangate::gate::{Access, Code, HoldKind, Remark, Verdict, Writer, commands};
use plangate::phrase;
use plangate::policy::Policies;
use serde_json::{Value, json};

use crate::support::{Case, change, inputs, json_of, plan_of, printed, refusal};

fn database(edit: impl FnOnce(&mut Value)) -> Value {
    let before = json!({ "id": "db-1", "engine": "mysql", "password": "first-password", "skip_final_snapshot": false });
    let mut after = before.clone();
    after["engine"] = json!("postgres");
    let mut entry = change("aws_db_instance.main", &["delete", "create"], before, after);
    entry["change"]["replace_paths"] = json!([["engine"], ["password"]]);
    edit(&mut entry);
    plan_of([entry])
}

fn codes(inputs: &Inputs) -> Vec<Code> {
    assess(inputs).gate.codes_to_paste
}

fn colleague() -> Writer {
    let login = "colleague".to_owned();
    Writer {
        login,
        is_bot: false,
        access: Access::Write,
        is_author: false,
        is_sole_writer: false,
        in_listed_team: false,
    }
}

fn remark(writer: Writer, body: &str) -> Remark {
    Remark { commands: commands(body), writer, edited: false, url: None }
}

/// Acknowledgements stand in users' comments: a change to one of these reopens their gates.
#[test]
fn codes_never_change() {
    let code = |case: &str| json_of(&mut Case::named(case).review())["holds"][0]["code"].clone();
    assert_eq!(
        [code("aws-rds-encryption"), code("gcp-key-rename"), code("target")],
        ["bkrynoyewttkdvc5", "lk5jjkovayhoohmj", "wlgqm6vjfuywstbg"]
    );

    let mut many = inputs([("prod", &buckets(201))]);
    many.commits = vec!["3f2a9c1".into()];
    many.gaps = vec![gap(GapKind::Missing), gap(GapKind::Unreadable)];
    many.policies = Policies::default().proposing(Some(b"enforce: false\n"));
    assert_eq!(
        codes(&many).iter().map(Code::to_string).collect::<Vec<_>>(),
        ["lkrqvktvrfnyhnrq", "jk673qzn3cgrhcfv", "t6rnqnt47icwpajp", "bd6qaba6zuqshpqk"]
    );
}

#[test]
fn a_code_names_the_loss_and_nothing_else() {
    let code = |plan: &str, pointer: &str, value: Value| {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        codes(&inputs([(plan, &database(|entry| entry.pointer_mut(parent).unwrap()[key] = value))]))
    };
    let original = codes(&inputs([("prod", &database(|_| ()))]));
    for (pointer, value) in [
        ("/change/after/tags", json!({ "team": "orders" })),
        ("/change/after/backup_retention_period", json!(14)),
        ("/change/after/password", json!("rotated-password")),
        ("/change/replace_paths", json!([["password"], ["engine"]])),
    ] {
        assert_eq!(code("prod", pointer, value), original, "{pointer}");
    }
    assert_ne!(code("dev", "/mode", json!("managed")), original);
    for (pointer, value) in [
        ("/address", json!("aws_db_instance.other")),
        ("/deposed", json!("b496dd20")),
        ("/action_reason", json!("replace_because_tainted")),
        ("/change/actions", json!(["create", "delete"])),
        ("/change/before/id", json!("db-2")),
        ("/change/after/engine", json!("mariadb")),
        ("/change/before/skip_final_snapshot", json!(true)),
        ("/change/after/snapshot_identifier", json!("last-night")),
    ] {
        assert_ne!(code("prod", pointer, value), original, "{pointer}");
    }
}

#[test]
fn only_the_right_person_opens_the_gate_and_the_others_learn_why() {
    let author = Writer { is_author: true, ..colleague() };
    let admin = Writer { access: Access::Admin, ..colleague() };
    for (policy, writer, reason, refused) in [
        ("", colleague(), "", None),
        ("", author.clone(), "", Some("the author")),
        ("", Writer { is_sole_writer: true, ..author.clone() }, "", None),
        ("acknowledge: { author: true }", author, "", None),
        ("", Writer { access: Access::Read, ..colleague() }, "", Some("write access")),
        ("", Writer { is_bot: true, ..admin.clone() }, "", Some("bot")),
        ("acknowledge: { by: [acme/platform] }", admin.clone(), "", Some("acknowledge.by")),
        ("acknowledge: { by: [acme/platform] }", Writer { in_listed_team: true, ..colleague() }, "", None),
        ("acknowledge: { by: ['@Colleague'] }", colleague(), "", None),
        ("acknowledge: { reason: true }", colleague(), " ...", Some("reason")),
        ("acknowledge: { reason: true }", colleague(), " restored from a snapshot", None),
        ("enforce: maybe", colleague(), "", Some("admin")),
        ("enforce: maybe", admin, "", None),
    ] {
        let mut inputs = inputs([("prod", &database(|_| ()))]);
        inputs.policies = Policies::from_base(Some(policy.as_bytes()));
        inputs.remarks = vec![remark(writer, &format!("/plangate ack {}{reason}", codes(&inputs)[0]))];
        let gate = assess(&inputs).gate;
        assert_eq!(gate.verdict == Verdict::Passed, refused.is_none(), "{policy} {refused:?}");
        assert_eq!(gate.refusals.len(), usize::from(refused.is_some()));
        assert!(gate.refusals.iter().all(|it| it.why.to_string().contains(refused.unwrap())), "{:?}", gate.refusals);
    }
}

fn gap(kind: GapKind) -> Gap {
    Gap { kind, plan: "dev".into(), cause: phrase!("It is not there."), remedy: phrase!("Plan again.") }
}

#[test]
fn a_hold_on_a_plan_lapses_with_its_commit_and_a_stale_plan_has_no_code() {
    let mut plan = plan_of([change("aws_vpc.main", &["archive"], json!({}), json!({}))]);
    plan["errored"] = json!(true);
    let mut inputs = inputs([("prod", &plan)]);
    (inputs.commits, inputs.gaps) = (vec!["first".into()], vec![gap(GapKind::Missing)]);
    let kinds: Vec<_> = assess(&inputs).gate.holds.iter().map(|hold| hold.kind).collect();
    assert_eq!(kinds, [HoldKind::PartialPlan, HoldKind::UnknownAction, HoldKind::MissingPlan]);

    inputs.acks = codes(&inputs);
    assert_eq!(assess(&inputs).gate.verdict, Verdict::Passed);
    inputs.commits = vec!["second".into()];
    assert_eq!(codes(&inputs).len(), 3);
    inputs.commits = vec!["merged".into(), "first".into()];
    assert_eq!(assess(&inputs).gate.verdict, Verdict::Passed);

    inputs.gaps.push(gap(GapKind::Stale));
    assert_eq!((assess(&inputs).gate.verdict, codes(&inputs)), (Verdict::Blocked, vec![]));
}

fn buckets(count: usize) -> Value {
    plan_of((0..count).map(|n| change(&format!("aws_s3_bucket.b[{n}]"), &["delete"], json!({ "id": n }), Value::Null)))
}

#[test]
fn past_200_holds_one_code_opens_exactly_that_set() {
    assert_eq!(codes(&inputs([("prod", &buckets(200))])).len(), 200);
    let acks = codes(&inputs([("prod", &buckets(201))]));
    assert_eq!(acks.len(), 1);
    let verdict = |count| assess(&Inputs { acks: acks.clone(), ..inputs([("prod", &buckets(count))]) }).gate.verdict;
    assert_eq!([verdict(201), verdict(202), verdict(200)], [Verdict::Passed, Verdict::Blocked, Verdict::Blocked]);
}

#[test]
fn a_policy_is_held_when_its_meaning_changes() {
    let is_held = |base: &str, head: Option<&str>| {
        Policies::from_base(Some(base.as_bytes())).proposing(head.map(str::as_bytes)).proposal.is_some()
    };
    let base = "protect: [{type: a}, {type: b}]\nenvironments: [dev, prod]";
    assert!(!is_held(
        base,
        Some("# tidied\r\nenforce: true\r\nenvironments: [dev, prod]\r\nprotect:\r\n- type: b\r\n- type: a")
    ));
    assert!(is_held(base, Some("protect: [{type: a}]\nenvironments: [dev, prod]")));
    assert!(is_held(base, Some("protect: [{type: a}, {type: b}]\nenvironments: [prod, dev]")));
    assert!(is_held(base, None));
    assert!(is_held(base, Some("protect: [")));
    assert!(is_held("protect: [", Some("protect: [[")));
    assert!(!is_held("protect: [", Some(base)));
}

#[test]
fn review_exits_by_the_verdict_only_with_check() {
    let case = Case::named("aws-rds-encryption");
    let code = json_of(&mut case.review())["holds"][0]["code"].as_str().unwrap().to_uppercase();
    case.review().arg("--check").assert().code(1);
    assert_eq!(json_of(case.review().args(["--check", "--ack", &code]))["holds"][0]["acknowledged"], true);
    assert!(refusal(case.review().args(["--ack", "nonsense"])).contains("16 characters"));

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(".plangate.yaml"), "enforce: false").unwrap();
    assert!(printed(case.review().arg("--check").current_dir(&folder)).contains("aws_db_instance.main"));
}

#[test]
fn a_rule_finds_its_objects_in_any_instance_and_a_move_lifts_no_protection() {
    let is_held = |policy: &str, address: &str, moved_from: &str| {
        let mut entry = change(address, &["delete", "create"], json!({ "id": "x" }), json!({}));
        entry["previous_address"] = json!(moved_from);
        let policies = Policies::from_base(Some(policy.as_bytes()));
        !codes(&Inputs { policies, ..inputs([("prod", &plan_of([entry]))]) }).is_empty()
    };
    for pattern in ["module.core.*", "module.core", r#"module.core["eu"]"#, "module.core.aws_route.main"] {
        let policy = format!("protect: [{{ address: '{pattern}' }}]");
        assert!(is_held(&policy, r#"module.core["eu"].aws_route.main[0]"#, ""), "{pattern}");
        assert!(is_held(&policy, "aws_route.main", r#"module.core["eu"].aws_route.main"#), "{pattern}");
        assert!(!is_held(&policy, "module.core_tools.aws_route.main", ""), "{pattern}");
    }
    let (policy, scratch) = ("allow: [{ address: module.scratch.* }]", "module.scratch.aws_s3_bucket.a");
    assert!(!is_held(policy, scratch, "module.scratch.aws_s3_bucket.b"));
    assert!(is_held(policy, scratch, "aws_s3_bucket.a") && is_held(policy, "aws_s3_bucket.a", scratch));
}

#[test]
fn a_usual_guard_protects_a_type_that_the_catalogue_lacks() {
    let holds = |is_on: bool| {
        let entry = change("acme_store.a", &["delete"], json!({ "deletion_protection": is_on }), Value::Null);
        codes(&inputs([("prod", &plan_of([entry]))])).len()
    };
    assert_eq!([holds(true), holds(false)], [1, 0]);
}
