//! What a reader sees, in each state of the gate.

use insta::assert_snapshot;
use plangate::assess::{Inputs, assess};
use plangate::discover::{Gap, GapKind, Link};
use plangate::gate::{Access, Remark, Writer, commands};
use plangate::phrase;
use plangate::policy::Policies;
use plangate::report::{self, Setting, Venue};
use serde_json::{Value, json};

use crate::markup_check::{FORGE, comment, on_pull_request, parse};
use crate::support::{Case, change, inputs, plan_of, printed};

pub fn remark(login: &str, body: &str) -> Remark {
    let writer = Writer {
        login: login.into(),
        is_bot: false,
        access: Access::Write,
        is_author: login == "author",
        is_sole_writer: false,
        in_listed_team: false,
    };
    Remark { commands: commands(body), writer, edited: false, url: Some(format!("{FORGE}pull/7#comment")) }
}

pub fn deletion(address: &str) -> Value {
    change(address, &["delete"], json!({ "id": "orders" }), json!(null))
}

pub fn update(address: &str, before: Value, after: Value) -> Value {
    change(address, &["update"], before, after)
}

/// A pull request with this plan for prod.
pub fn pushed(changes: impl IntoIterator<Item = Value>) -> Inputs {
    let mut inputs = inputs([("prod", &plan_of(changes))]);
    inputs.commits = vec!["3f2a9c1d".into()];
    inputs.plans[0].run = Some(Link { label: "run 812".into(), url: Some(format!("{FORGE}runs/812")) });
    inputs
}

fn blocked() -> Inputs {
    pushed([deletion("aws_db_instance.orders")])
}

fn ack(inputs: &Inputs, login: &str, reason: &str) -> Remark {
    remark(login, &format!("/plangate ack {} {reason}", assess(inputs).gate.codes_to_paste[0]))
}

/// The comment, found sound, without its hidden lines.
#[track_caller]
fn shown(inputs: &Inputs, setting: &Setting) -> String {
    let comment = comment(inputs, setting);
    parse(&comment);
    comment.lines().filter(|line| !line.starts_with("<!--")).map(|line| format!("{line}\n")).collect()
}

fn title(inputs: &Inputs) -> String {
    report::headline(&assess(inputs))
}

#[test]
fn recorded_cases() {
    for name in ["aws-rds-encryption", "aws-vpc-cascade", "gcp-key-rename", "aws-security-group"] {
        assert_snapshot!(name, printed(&mut Case::named(name).review_with_code()));
    }
    assert_snapshot!("text", printed(Case::named("aws-rds-encryption").review_with_code().args(["--format", "text"])));
}

#[test]
fn accepted_and_refused() {
    let mut inputs = pushed([deletion("aws_db_instance.orders"), deletion("aws_s3_bucket.exports")]);
    inputs.remarks.push(ack(&inputs, "colleague", "restored from last night's snapshot"));
    inputs.remarks.push(ack(&inputs, "author", ""));
    assert_snapshot!(shown(&inputs, &on_pull_request()));

    inputs.remarks.push(ack(&inputs, "colleague", ""));
    let passed = shown(&inputs, &on_pull_request());
    assert!(passed.starts_with("## ✅ Accepted: 2 protected resources are destroyed in prod\n"), "{passed}");
    assert!(!passed.contains("/plangate ack") && !passed.contains("Not counted"), "{passed}");
}

#[test]
fn every_other_hold() {
    let mut errored = plan_of([change("aws_instance.web", &["teleport"], json!({}), json!({}))]);
    errored["errored"] = json!(true);
    let mut inputs = inputs([("prod", &errored)]);
    let gap =
        |kind, plan: &str| Gap { kind, plan: plan.into(), cause: phrase!("The cause."), remedy: phrase!("The fix.") };
    inputs.gaps = vec![gap(GapKind::Missing, "dev"), gap(GapKind::Stale, "qa"), gap(GapKind::Unreadable, "staging")];
    inputs.policies = Policies::from_base(Some(b"protcet: []\n")).proposing(Some(b"enforce: [\n"));
    inputs.commits = vec!["3f2a9c1d".into()];
    inputs.remarks = vec![remark("colleague", "/plangate help")];
    assert_snapshot!(shown(&inputs, &on_pull_request()));
    assert!(title(&inputs).len() <= 140);
}

#[test]
fn a_stale_plan_offers_no_code() {
    let mut inputs = pushed([]);
    inputs.gaps =
        vec![Gap { kind: GapKind::Stale, plan: "dev".into(), cause: phrase!("Old."), remedy: phrase!("Push.") }];
    let comment = shown(&inputs, &on_pull_request());
    assert!(comment.contains("only a new run") && !comment.contains("/plangate ack"), "{comment}");
}

#[test]
fn waiting_shows_what_has_arrived() {
    let mut inputs = blocked();
    inputs.awaited = vec![phrase!("the job `plan (dev)`"), phrase!("the job `lint`")];
    assert_snapshot!(shown(&inputs, &on_pull_request()));
}

#[test]
fn without_enforcement_the_loss_is_still_told() {
    let inputs = Inputs { policies: Policies::from_base(Some(b"enforce: false\n")), ..blocked() };
    let comment = shown(&inputs, &on_pull_request());
    assert!(comment.starts_with("## ⚠️ Not enforced: 1 protected resource is destroyed in prod\n"), "{comment}");
    assert!(comment.contains("aws_db_instance.orders") && !comment.contains("/plangate ack"), "{comment}");
}

#[test]
fn each_venue_says_how_to_go_on() {
    let at = |venue| shown(&blocked(), &Setting { venue, ..Setting::default() });
    for (venue, title, advice) in [
        (Venue::Local, "Merge blocked:", "`--ack CODE`"),
        (Venue::MergeGroup, "Merge blocked in the queue:", "to the queue again"),
        (Venue::BeforeApply, "Apply blocked:", "on the merged pull request"),
    ] {
        assert!([title, advice, "> /plangate ack "].iter().all(|part| at(venue).contains(part)), "{}", at(venue));
    }
    let retried = shown(&blocked(), &Setting { retry_url: Some(format!("{FORGE}jobs/9")), ..on_pull_request() });
    assert!(retried.contains(&format!("Then [retry the gate job]({FORGE}jobs/9).")), "{retried}");
}

#[test]
fn routine_replacements_and_allowed_teardowns_leave_a_real_loss_alone() {
    let routine =
        change("aws_ecs_task_definition.api", &["delete", "create"], json!({ "cpu": 1 }), json!({ "cpu": 2 }));
    let mut inputs = inputs([
        ("prod", &plan_of([routine, deletion("aws_db_instance.orders")])),
        ("preview-7", &plan_of([deletion("aws_s3_bucket.assets")])),
    ]);
    inputs.policies = Policies::from_base(Some(b"allow: [{ plans: [\"preview-*\"] }]\n"));
    assert_snapshot!(shown(&inputs, &on_pull_request()));
}

#[test]
fn a_deletion_that_could_not_be_checked_is_named() {
    let comment = shown(&pushed([deletion("aws_iam_role.deploy")]), &on_pull_request());
    assert!(comment.contains("could not be checked, as the code was not read, for `aws_iam_role.deploy`"), "{comment}");
}

#[test]
fn only_a_plan_that_does_nothing_reads_as_no_changes() {
    assert_eq!(title(&pushed([])), "No changes");
    assert_eq!(report::labels(&assess(&pushed([]))), ["plangate:no-changes"]);
    assert_eq!(report::labels(&assess(&blocked())), ["plangate:destroy"]);

    let idle = || change("aws_instance.web", &["no-op"], json!({ "id": "a" }), json!({ "id": "a" }));
    let (mut moved, mut imported) = (idle(), idle());
    moved["previous_address"] = json!("aws_instance.old");
    imported["change"]["importing"] = json!({ "id": "a" });
    let created = change("aws_instance.web", &["create"], json!(null), json!({}));
    for (key, value, told) in [
        ("resource_changes", json!([moved]), "aws_instance.old -> aws_instance.web"),
        ("resource_changes", json!([imported]), "aws_instance.web <- \"a\""),
        ("resource_changes", json!([change("aws_instance.web", &["forget"], json!({}), json!(null))]), "1 forgotten"),
        ("output_changes", json!({ "url": { "actions": ["update"], "before": 1, "after": 2 } }), "url = 1 -> 2"),
        ("deferred_changes", json!([{ "reason": "unknown", "resource_change": created }]), "aws_instance.web (create)"),
        (
            "action_invocations",
            json!([{ "address": "action.aws_lambda_invoke.warm" }]),
            "> action.aws_lambda_invoke.warm",
        ),
        ("errored", json!(true), "the plan for prod is incomplete"),
    ] {
        let mut plan = plan_of([]);
        plan[key] = value;
        let inputs = inputs([("prod", &plan)]);
        let comment = shown(&inputs, &on_pull_request());
        assert!(comment.contains(told) && !comment.to_lowercase().contains("no changes"), "{comment}");
        assert_eq!(report::labels(&assess(&inputs)), [""; 0], "{key}");
    }
}

#[test]
fn of_eight_environments_the_odd_one_stands_out() {
    let names = ["e1", "e2", "e3", "e4", "e5", "e6", "e7", "prod"];
    let table = |size: fn(usize) -> usize| {
        let plan = |n| {
            plan_of([update(
                "aws_instance.web",
                json!({ "size": size(n), "v": 1 }),
                json!({ "size": size(n), "v": 2 }),
            )])
        };
        let plans: Vec<_> = (0..names.len()).map(plan).collect();
        let mut inputs = inputs(names.into_iter().zip(&plans));
        for (rank, named) in inputs.plans.iter_mut().enumerate() {
            (named.name.environment, named.name.stack, named.name.rank) =
                (Some(names[rank].into()), String::new(), rank);
        }
        let comment = shown(&inputs, &on_pull_request());
        comment.lines().skip_while(|line| !line.starts_with("| `aws_instance")).take(3).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(
        table(|n| usize::from(n == 2)),
        "| `aws_instance.web` | e1, e2, e4, e5 and 3 more | e3 |\n|---|---|---|\n| `size` | `0` | `1` |"
    );
    assert!(table(|n| n.max(3)).ends_with("| `3` | `7` in **prod**, `6` in **e7**, `5` in **e6** and `4` in **e5** |"));
}

#[test]
fn long_values_are_cut_around_the_place_where_they_differ() {
    let list = |last: &str| json!({ "command": "a".repeat(2000) + last });
    let plan = |last| plan_of([update("aws_instance.web", json!({}), list(last))]);
    let comment = shown(&inputs([("dev", &plan("-one")), ("prod", &plan("-two"))]), &on_pull_request());
    assert!(comment.contains("a-one\"` | `…a") && comment.contains("a-two\"`") && comment.len() < 2000, "{comment}");
}
