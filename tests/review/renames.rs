//! Renames and index shifts, and the blocks that spare their objects.

use std::collections::BTreeSet;
use std::process::Command;

use itertools::Itertools;
use plangate::plan::{Action, Plan};
use plangate::review::{Review, Snippet};
use serde_json::{Value, json};

use crate::source_support::{BOTH, case_inputs, configured, deleted, replaced, reviews, with_unknown};
use crate::support::{Case, change, inputs, list, plan_of};

fn found(review: &Review) -> BTreeSet<String> {
    let renames =
        review.renames.iter().map(|it| format!("{} -> {}: {}", it.from.address, it.to.address, it.moved_is_enough));
    let shifts = review.shifts.iter().flat_map(|shift| &shift.moves).map(|(from, to)| format!("{from} shifts to {to}"));
    renames.chain(shifts).collect()
}

fn labelled(expect: &Value) -> BTreeSet<String> {
    let ends = |it: &Value| ["from", "to"].map(|end| it[end].as_str().unwrap().to_owned());
    let renames =
        list(&expect["renames"]).iter().map(|it| format!("{}: {}", ends(it).join(" -> "), it["moved_is_enough"]));
    renames.chain(list(&expect["index_shift"]).iter().map(|it| ends(it).join(" shifts to "))).collect()
}

/// What is found and not labelled, and what is labelled and not found.
fn errors(sides: &[&str]) -> (Vec<String>, Vec<String>) {
    let (mut wrong, mut missed) = (Vec::new(), Vec::new());
    for case in Case::all() {
        let inputs = case_inputs(&case, sides);
        for (review, (_, expect)) in reviews(&inputs).iter().zip(case.envs()) {
            let (found, labelled) = (found(review), labelled(expect));
            wrong.extend(found.difference(&labelled).map(|it| format!("{}: {it}", case.name)));
            missed.extend(labelled.difference(&found).map(|it| format!("{}: {it}", case.name)));
        }
    }
    (wrong, missed)
}

#[test]
fn with_the_code_every_rename_and_shift_is_found() {
    assert_eq!(errors(BOTH), (vec![], vec![]));
}

#[test]
fn without_the_code_none_is_wrong() {
    assert_eq!(errors(&[]).0, [""; 0]);
}

fn created(address: &str, after: Value) -> Value {
    change(address, &["create"], Value::Null, after)
}

fn found_in(changes: impl IntoIterator<Item = Value>) -> Vec<String> {
    found(&reviews(&inputs([("prod", &plan_of(changes))]))[0]).into_iter().collect()
}

#[test]
fn a_rename_that_also_changes_tags_is_enough_and_one_that_changes_an_unknown_attribute_is_not() {
    let bucket = |name, team, region| json!({ "bucket": name, "tags": { "team": team }, "region": region });
    let changes = [
        deleted("aws_s3_bucket.a", bucket("logs", "web", "eu")),
        created("aws_s3_bucket.logs", bucket("logs", "platform", "eu")),
        deleted("aws_s3_bucket.b", bucket("media", "web", "eu")),
        created("aws_s3_bucket.media", bucket("media", "web", "us")),
    ];
    let expected = ["aws_s3_bucket.a -> aws_s3_bucket.logs: true", "aws_s3_bucket.b -> aws_s3_bucket.media: false"];
    assert_eq!(found_in(changes), expected);
}

#[test]
fn a_block_that_the_provider_read_back_does_not_hide_a_rename() {
    let server = |credits| json!({ "ami": "ami-1", "hibernation": false, "credit_specification": credits });
    let changes = [
        deleted("aws_instance.old", server(json!([{ "cpu_credits": "standard" }]))),
        created("aws_instance.new", server(json!([]))),
    ];
    assert_eq!(found_in(changes), ["aws_instance.old -> aws_instance.new: true"]);
}

#[test]
fn objects_that_only_share_a_parent_or_a_name_are_not_paired() {
    let member = |who| json!({ "bucket": "logs", "role": "reader", "member": who });
    let record =
        |kind, value| json!({ "zone_id": "Z1", "name": "example.test", "ttl": 60, "type": kind, "records": [value] });
    let server = |name| json!({ "ami": "ami-1", "instance_type": "t3.micro", "tags": { "Name": name } });
    let changes = [
        deleted("google_storage_bucket_iam_member.audit", member("group:audit")),
        created("google_storage_bucket_iam_member.sales", member("group:sales")),
        deleted("aws_route53_record.apex", record("A", "192.0.2.1")),
        created("aws_route53_record.proof", record("TXT", "hello")),
        deleted("aws_instance.bastion", server("bastion")),
        created("aws_instance.runner", server("runner")),
    ];
    assert_eq!(found_in(changes), [""; 0]);
}

#[test]
fn thousands_of_renames_are_each_paired_rightly() {
    const COUNT: usize = 5000;
    let queue = |n: usize| json!({ "name": format!("queue-{n}"), "delay": 5 });
    let pair = |n| {
        [deleted(&format!("x_queue.q[{n}]"), queue(n)), created(&format!("x_queue.q[\"k{}\"]", COUNT - n), queue(n))]
    };
    let expected = (0..COUNT).map(|n| format!("x_queue.q[{n}] -> x_queue.q[\"k{}\"]: true", COUNT - n));
    assert_eq!(found_in((0..COUNT).flat_map(pair)), expected.sorted().collect_vec());
}

#[test]
fn a_long_chain_of_objects_known_only_by_what_they_refer_to_is_paired_to_its_end() {
    const LENGTH: usize = 200;
    let names = (0..LENGTH).map(|n| format!("x_y.new_{n}")).collect_vec();
    let pair = |n: usize| {
        let old = deleted(
            &format!("x_y.old{n}"),
            json!({ "id": format!("id-{}-end", n + 1), "parent": format!("id-{n}-end") }),
        );
        match n {
            0 => [old, with_unknown(created(&names[n], json!({ "parent": "id-0-end" })), &["id"])],
            _ => [old, with_unknown(created(&names[n], json!({})), &["id", "parent"])],
        }
    };
    let block = |n: usize| {
        let references = n.checked_sub(1).map(|previous| format!("{}.id", names[previous]));
        (names[n].as_str(), json!({ "parent": { "references": references.as_slice() } }))
    };
    let inputs = inputs([("prod", &configured(plan_of((0..LENGTH).flat_map(pair)), (0..LENGTH).map(block)))]);
    assert_eq!(found(&reviews(&inputs)[0]), (0..LENGTH).map(|n| format!("x_y.old{n} -> x_y.new_{n}: true")).collect());
}

#[test]
fn importing_the_object_that_is_deleted_is_a_rename() {
    let imported = |address, id| {
        let mut entry = change(address, &["no-op"], json!({ "id": id, "size": 1 }), json!({ "id": id, "size": 1 }));
        entry["change"]["importing"] = json!({ "id": id });
        entry
    };
    let changes = [
        deleted("x_y.old", json!({ "id": "one", "size": 1 })),
        imported("x_y.new", "one"),
        deleted("x_y.other", json!({ "id": "two", "size": 1 })),
        imported("module.m.x_y.other", "three"),
    ];
    assert_eq!(found_in(changes), ["x_y.old -> x_y.new: true"]);
}

#[test]
fn instances_that_all_get_new_values_do_not_shift() {
    let entry = |n: usize| {
        replaced(
            &format!("x_y.a[{n}]"),
            "name",
            json!({ "name": format!("old-{n}") }),
            json!({ "name": format!("new-{n}") }),
        )
    };
    assert_eq!(found_in((0..3).map(entry)), [""; 0]);
}

#[test]
fn a_shift_by_updates_alone_is_found_and_names_what_is_meant_to_go() {
    let user = |name| json!({ "name": name });
    let changes = [
        change("aws_iam_user.u[0]", &["update"], user("reader"), user("writer")),
        deleted("aws_iam_user.u[1]", user("writer")),
    ];
    let inputs = inputs([("prod", &plan_of(changes))]);
    let shift = &reviews(&inputs)[0].shifts[0];
    assert_eq!(shift.removed.iter().map(|it| it.address.as_str()).collect_vec(), ["aws_iam_user.u[0]"]);
    assert_eq!(shift.hcl, "moved {\n  from = aws_iam_user.u[1]\n  to   = aws_iam_user.u[\"writer\"]\n}");
}

/// Applies `before/`, and plans `code` with these blocks added.
fn plan_again(case: &Case, blocks: impl IntoIterator<Item = String>, code: &str) -> Plan {
    let added = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&added, blocks.into_iter().unique().join("\n\n")).unwrap();
    let mut command = Command::new(case.folder.with_file_name("record.sh"));
    let output = command.arg(&case.folder).arg(added.path()).arg(case.folder.join(code)).output().unwrap();
    assert!(output.status.success(), "{}: {}", case.name, String::from_utf8_lossy(&output.stderr));
    plangate::plan::read(&output.stdout).unwrap().remove(0)
}

fn suggested(review: &Review) -> Vec<String> {
    let snippets = review.destructions.iter().flat_map(|it| &it.ways_out).filter_map(|way| way.snippet.clone());
    snippets.filter_map(|snippet| if let Snippet::Hcl(hcl) = snippet { Some(hcl) } else { None }).collect()
}

#[test]
#[ignore = "needs terraform and tofu"]
fn planning_again_bears_out_each_moved_block() {
    let names = [
        "rename-key",
        "rename-resource",
        "twins-renamed",
        "count-to-for-each",
        "module-renamed",
        "tofu-rename-not-enough",
        "secret-twins",
        "tofu-module-key-renamed",
    ];
    for case in names.map(Case::named) {
        let inputs = case_inputs(&case, BOTH);
        let review = &reviews(&inputs)[0];
        let one_by_one = review.renames.iter().map(|rename| rename.hcl.clone()).sorted().collect_vec();
        let advised = suggested(review).into_iter().filter(|hcl| hcl.starts_with("moved")).sorted().collect_vec();
        assert!(!advised.is_empty(), "{}", case.name);
        for blocks in [one_by_one, advised].into_iter().dedup() {
            let plan = plan_again(&case, blocks, "after");
            for rename in &review.renames {
                let moved = plan.resources.iter().find(|it| it.address == rename.to.address).unwrap();
                assert_eq!(moved.moved_from.as_ref(), Some(&rename.from.address), "{}", case.name);
                assert_eq!(!moved.action.destroys(), rename.moved_is_enough, "{}: {}", case.name, moved.address);
            }
        }
    }
}

#[test]
#[ignore = "needs terraform"]
fn with_for_each_and_the_blocks_of_a_shift_only_what_is_meant_to_go_goes() {
    for case in ["count-shift", "count-insert", "module-count-shift"].map(Case::named) {
        let inputs = case_inputs(&case, BOTH);
        let review = &reviews(&inputs)[0];
        let plan = plan_again(&case, suggested(review), "for-each");
        let destroyed = plan.resources.iter().filter(|it| it.action.destroys()).map(|it| &it.address);
        let meant = review.shifts.iter().flat_map(|shift| &shift.removed).map(|it| &it.address);
        assert_eq!(destroyed.sorted().collect_vec(), meant.sorted().collect_vec(), "{}", case.name);
    }
}

#[test]
#[ignore = "needs terraform"]
fn the_removed_blocks_keep_their_objects() {
    let case = Case::named("prevent-destroy-hidden");
    let inputs = case_inputs(&case, BOTH);
    let plan = plan_again(&case, suggested(&reviews(&inputs)[0]), "after");
    let with_action = |action| plan.resources.iter().filter(|it| it.action == action).count();
    assert_eq!((with_action(Action::Forget), with_action(Action::Delete)), (4, 0));
}

/// Terraform refuses the plain forms, or they move nothing.
#[test]
fn advice_names_the_object_as_the_state_has_it_and_never_moves_a_block_that_stays() {
    let advice = |(from, earlier, reason): (&str, &str, &str), to: &str| {
        let bucket = json!({ "bucket": "orders" });
        let mut gone = change(from, &["delete"], bucket.clone(), Value::Null);
        (gone["previous_address"], gone["action_reason"]) = (json!(earlier), json!(reason));
        let inputs = inputs([("prod", &plan_of([gone, change(to, &["create"], Value::Null, bucket)]))]);
        let (Snippet::Hcl(text) | Snippet::Shell(text)) =
            reviews(&inputs)[0].destructions[0].ways_out[0].snippet.clone().unwrap();
        text.split_whitespace().join(" ").replace("aws_s3_bucket.", "")
    };
    let repeated = ("aws_s3_bucket.a", "", "delete_because_wrong_repetition");
    let switched_off = ("aws_s3_bucket.a[0]", "aws_s3_bucket.a", "delete_because_count_index");
    let chain = "moved { from = a to = a[0] } moved { from = a[0] to = b }";
    assert_eq!([advice(repeated, "aws_s3_bucket.b"), advice(switched_off, "aws_s3_bucket.b")], [chain; 2]);
    assert_eq!(advice(switched_off, "aws_s3_bucket.b[1]"), "moved { from = a to = b[1] }");
    assert_eq!(advice(switched_off, "aws_vpc.b"), "terraform state rm 'a'");
    assert_eq!(
        advice(("module.m.aws_s3_bucket.a", "", "delete_because_no_module"), "module.k.aws_s3_bucket.a"),
        "moved { from = module.m.a to = module.k.a }"
    );
}
