//! However large the plans, the comment fits, counts exactly, and offers a way to acknowledge.

use plangate::assess::{Assessment, Inputs, assess};
use plangate::gate::Verdict;
use plangate::report::{self, Setting, Templates};
use serde_json::{Value, json};

use crate::comment::{deletion, pushed, remark, update};
use crate::markup_check::{comment, on_pull_request, parse};
use crate::support::{change, inputs, plan_of};

const LIMITS: [usize; 3] = [65_000, 20_000, 4_000];

#[track_caller]
fn within(limit: usize, assessment: &Assessment, parts: &[&str]) -> String {
    let comment = Templates::default().markdown(assessment, &Setting { limit: Some(limit), ..on_pull_request() });
    assert!(comment.len() <= limit, "{} bytes", comment.len());
    parse(&comment);
    for part in parts {
        assert!(comment.contains(part), "no {part:?} within {limit}:\n{comment}");
    }
    comment
}

fn ack_line(comment: &str) -> &str {
    comment.lines().find(|line| line.starts_with("> /plangate ack ")).unwrap().trim_start_matches("> ")
}

fn retagged(number: usize, team: Value) -> Value {
    let object = |team| json!({ "id": number, "tags": { "name": number, "team": team } });
    update(&format!("aws_sqs_queue.q{number}"), object(json!("old")), object(team))
}

#[test]
fn one_database_is_not_lost_among_3000_protected_deletions() {
    let buckets = (0..2999).map(|number| deletion(&format!("aws_s3_bucket.logs[{number}]")));
    let mut inputs = pushed(buckets.chain([deletion("aws_db_instance.orders")]));
    let assessment = assess(&inputs);
    let parts = ["3000 protected resources", "| **3000** |", "2999 × `aws_s3_bucket`", "Left out to fit"];
    let comments = LIMITS.map(|limit| within(limit, &assessment, &parts));
    for (comment, limit) in comments.iter().zip(LIMITS) {
        assert!(comment.find("aws_db_instance.orders").unwrap() < comment.find("aws_s3_bucket").unwrap());
        assert!(comment.len() > limit * 2 / 3, "only {} of {limit} bytes are used", comment.len());
        let left_out = 2999 - comment.matches("`aws_s3_bucket.logs[").count();
        assert!(comment.contains(&format!(" {left_out} holds")), "{left_out}:\n{comment}");
    }
    inputs.remarks = vec![remark("colleague", ack_line(&comments[2]))];
    assert_eq!(assess(&inputs).gate.verdict, Verdict::Passed);
}

#[test]
fn holds_are_all_named_before_any_update_is() {
    let holds = (0..300).map(|number| deletion(&format!("aws_s3_bucket.b{number}")));
    let inputs = pushed(holds.chain((0..2000).map(|number| retagged(number, json!(number)))));
    let comment = within(65_000, &assess(&inputs), &["| **300** | | 2000 | |"]);
    assert!((0..300).all(|number| comment.contains(&format!("`aws_s3_bucket.b{number}`"))));
}

#[test]
fn holds_keep_their_explanations_while_any_update_is_shown() {
    let holds = (0..100).map(|number| {
        change(&format!("aws_s3_bucket.b{number}"), &["delete"], json!({ "id": format!("b{number}") }), json!(null))
    });
    let inputs = pushed(holds.chain((0..2000).map(|number| retagged(number, json!(number)))));
    assert_eq!(within(65_000, &assess(&inputs), &["tags.team"]).matches("**Lost:**").count(), 100);
}

#[test]
fn identical_updates_share_one_diff_and_leave_room_for_the_other() {
    let inputs = pushed((0..20_000).map(|number| retagged(number, json!(if number < 19_999 { "new" } else { "odd" }))));
    let assessment = assess(&inputs);
    for limit in LIMITS {
        let parts =
            ["| 20000 |", "# and 19994 more, alike", "~ aws_sqs_queue.q19999\n!   tags.team = \"old\" -> \"odd\""];
        assert_eq!(within(limit, &assessment, &parts).matches("-> \"new\"").count(), 1);
    }
    let mut text = Vec::new();
    report::text(&assessment, &Setting::default(), &mut text).unwrap();
    assert_eq!(String::from_utf8(text).unwrap().matches("~ aws_sqs_queue.q").count(), 20_000);
}

#[test]
fn objects_share_a_diff_only_if_it_is_true_of_each() {
    let entry = |number: usize| {
        let mut entry =
            update(&format!("aws_route.r[{number}]"), json!({ "gateway": format!("g{number}") }), json!({}));
        entry["change"]["after_unknown"] = json!({ "gateway": true });
        entry
    };
    let comment = comment(&pushed([entry(0), entry(1)]), &on_pull_request());
    assert!(comment.contains("r[0]\n!   gateway = \"g0\" ->") && comment.contains("r[1]\n!   gateway = \"g1\" ->"));
}

#[test]
fn distinct_updates_are_cut_and_counted() {
    let inputs = pushed((0..3000).map(|number| retagged(number, json!(number))));
    let assessment = assess(&inputs);
    for limit in LIMITS {
        let comment = within(limit, &assessment, &["prod: 3000 updates"]);
        assert!(comment.contains(&format!("to fit:** {} updates.", 3000 - comment.matches("~ aws_sqs").count())));
    }
}

#[test]
fn a_huge_attribute_leaves_room_for_the_next_change() {
    let script =
        |word: &str| json!({ "script": (0..20_000).map(|n| format!("echo {word} {n}\n")).collect::<String>() });
    let inputs = pushed([update("aws_instance.web", script("old"), script("new")), retagged(1, json!("new"))]);
    within(4_000, &assess(&inputs), &["more lines left out", "tags.team"]);
}

fn many_plans(changes: impl Fn(usize) -> Vec<Value>) -> Inputs {
    let name = |number: usize| format!("live/{}/service-{}", ["dev", "prod"][number % 2], number / 2);
    let plans: Vec<_> = (0..200).map(|number| (name(number), plan_of(changes(number)))).collect();
    inputs(plans.iter().map(|(name, plan)| (name.as_str(), plan)))
}

#[test]
fn the_one_loss_in_200_plans_comes_first() {
    let inputs = many_plans(|number| {
        let lost = (number == 151).then(|| deletion("aws_db_instance.orders"));
        let idle = change("aws_instance.web", &["no-op"], json!({ "size": number }), json!({ "size": number }));
        [retagged(0, json!("new")), idle].into_iter().chain(lost).collect()
    });
    let assessment = assess(&inputs);
    for limit in LIMITS {
        let comment = within(limit, &assessment, &["| **Total of 200 plans** | **1** | | 200 | |", "/plangate ack"]);
        assert!(
            comment.contains("destroyed in live/prod/service-75\n\n🔒 **live/prod/service-75** · `aws_db_instance")
        );
        assert!(comment.matches("<details>").count() < 10, "{comment}");
    }
}

#[test]
fn codes_that_do_not_fit_follow_once_the_first_are_accepted() {
    let mut inputs = many_plans(|_| vec![deletion("aws_db_instance.orders")]);
    assert_eq!(ack_line(&within(65_000, &assess(&inputs), &["200 × `aws_db_instance`"])).split(' ').count(), 202);
    let first = within(4_000, &assess(&inputs), &["more codes follow"]);
    inputs.remarks.push(remark("colleague", ack_line(&first)));
    let second = within(4_000, &assess(&inputs), &[]);
    inputs.remarks.push(remark("colleague", ack_line(&second)));
    assert_eq!(assess(&inputs).gate.verdict, Verdict::Passed);
}

#[test]
fn any_limit_keeps_the_verdict_and_a_code() {
    let inputs = pushed((0..12).map(|number| deletion(&format!("aws_s3_bucket.b{number}"))));
    let assessment = assess(&inputs);
    for limit in (400..4_000).step_by(97) {
        within(limit, &assessment, &["12 protected resources", &assessment.gate.codes_to_paste[0].to_string()]);
    }
}
