//! Why each object is destroyed, what is lost, and whether it is protected.

use plangate::policy::Policy;
use plangate::review::{Ground, Protection, Snippet};
use serde_json::{Value, json};

use crate::source_support::{BOTH, case_inputs, configured, deleted, lost, replaced, reviews, with_unknown};
use crate::support::{Case, change, inputs, list, plan_of};

/// The destructions whose root is not the labelled one: those that are wrong, and those that stop within the right cascade.
fn errors(sides: &[&str]) -> (Vec<String>, Vec<String>) {
    let (mut wrong, mut short) = (Vec::new(), Vec::new());
    for case in Case::all() {
        let inputs = case_inputs(&case, sides);
        for (review, (_, expect)) in reviews(&inputs).iter().zip(case.envs()) {
            for destruction in &review.destructions {
                let (address, root) = (destruction.resource.address.as_str(), destruction.cause.root.as_str());
                let labelled =
                    |of| expect["replaced"][of]["root"].as_str().or(expect["deleted_with"][of].as_str()).unwrap_or(of);
                let right = labelled(address);
                if root != right && !list(&expect["replaced"][address]["other_roots"]).contains(&json!(root)) {
                    let errors = if labelled(root) == right { &mut short } else { &mut wrong };
                    errors.push(format!("{}: {address} starts at {right}, not {root}", case.name));
                }
            }
        }
    }
    (wrong, short)
}

#[test]
fn with_the_code_every_root_is_found() {
    assert_eq!(errors(BOTH), (vec![], vec![]));
    assert_eq!(errors(&["after"]), (vec![], vec![]));
}

#[test]
fn without_the_code_a_cause_may_stop_short_but_is_never_wrong() {
    assert_eq!(errors(&[]).0, [""; 0]);
    assert_eq!(errors(&["before"]).0, [""; 0]);
}

#[test]
fn the_recorded_cases_read_well() {
    let mut text = String::new();
    for case in Case::all().iter().filter(|case| case.name != "awkward-text") {
        let inputs = case_inputs(case, BOTH);
        for it in reviews(&inputs).last().iter().flat_map(|review| &review.destructions) {
            let place = it.location.as_ref().map(|at| format!(" ({:?} {}:{})", at.side, at.path, at.line));
            text += &format!("{}: {}{}\n", case.name, it.resource.address, place.unwrap_or_default());
            text.extend(it.loss.iter().map(|loss| format!("  lost: {loss}\n")));
            text += &format!("  why: {}\n", it.cause.why);
            text.extend(it.cause.follows.map(|_| format!("  root: {}: {}\n", it.cause.root, it.cause.root_change)));
            for way in &it.ways_out {
                let snippet =
                    way.snippet.iter().flat_map(|(Snippet::Hcl(text) | Snippet::Shell(text))| text.split_whitespace());
                text +=
                    &format!("  way out: {}{}\n", way.advice, snippet.flat_map(|word| [" ", word]).collect::<String>());
            }
        }
    }
    insta::assert_snapshot!(text);
}

#[test]
fn a_deferred_data_source_is_on_the_way_and_not_the_root() {
    let inputs = case_inputs(&Case::named("aws-deferred-data"), &[]);
    let reviews = reviews(&inputs);
    let cause = &lost(&reviews[0], "aws_ebs_volume.data").cause;
    assert_eq!(
        cause.via.iter().map(|data| data.as_str()).collect::<Vec<_>>(),
        ["data.aws_availability_zones.available"]
    );
    assert_eq!(cause.follows.unwrap().as_str(), "aws_vpc.main");
}

#[test]
fn a_link_through_a_missing_local_is_worded_as_an_inference() {
    let inputs = case_inputs(&Case::named("aws-vpc-cascade"), &[]);
    let reviews = reviews(&inputs);
    let why = lost(&reviews[0], "module.app.aws_instance.web").cause.why.to_string();
    assert!(why.contains(r#"appears to come from `module.network.aws_subnet.private["a"]`"#), "{why}");
}

#[test]
fn prevent_destroy_is_read_from_the_base_wherever_it_stands() {
    let case = Case::named("prevent-destroy-hidden");
    for sides in [BOTH, &["before"]] {
        let inputs = case_inputs(&case, sides);
        for it in &reviews(&inputs)[0].destructions {
            let is_labelled =
                list(&case.expect["envs"]["plan"]["protected"]).contains(&json!(it.resource.address.as_str()));
            let is_protected = matches!(it.protection, Protection::Protected(Ground::PreventDestroy));
            assert_eq!((is_protected, it.prevent_destroy_unchecked), (is_labelled, false), "{}", it.resource.address);
        }
    }
    let inputs = case_inputs(&case, &["after"]);
    assert!(lost(&reviews(&inputs)[0], "random_pet.overridden").prevent_destroy_unchecked);
}

#[test]
fn an_import_that_is_replaced_is_protected() {
    let inputs = case_inputs(&Case::named("import-forces-replacement"), &[]);
    let protection = lost(&reviews(&inputs)[0], "random_string.credential").protection;
    assert!(matches!(protection, Protection::Protected(Ground::Imported)));
}

#[test]
fn protection_follows_the_catalogue_the_guards_and_the_policy() {
    let guarded = |before, after| {
        let attributes = |on: bool, ami| json!({ "disable_api_termination": on, "ami": ami });
        (attributes(before, "a"), attributes(after, "b"))
    };
    let ((was_on, now_off), (was_off, now_on)) = (guarded(true, false), guarded(false, true));
    let plan = plan_of([
        deleted("aws_s3_bucket.kept", json!({})),
        deleted("aws_sqs_queue.scratch", json!({})),
        deleted("aws_sqs_queue.scratch_but_vital", json!({})),
        replaced("aws_instance.was_guarded", "ami", was_on, now_off),
        replaced("aws_instance.newly_guarded", "ami", was_off, now_on),
        replaced("null_resource.rerun", "triggers", json!({ "triggers": "a" }), json!({ "triggers": "b" })),
        deleted("null_resource.dropped", json!({})),
        change("aws_db_instance.released", &["forget"], json!({}), Value::Null),
        change("data.aws_s3_bucket.read", &["delete"], json!({}), Value::Null),
    ]);
    let mut inputs = inputs([("prod", &plan)]);
    let policy = "allow: [{ address: '*.scratch*' }]\nprotect: [{ address: '*_vital' }]";
    inputs.policies.in_force = Policy::parse(policy.as_bytes()).unwrap();
    let reviews = reviews(&inputs);
    let standing = |protection| match protection {
        Protection::Protected(Ground::Guard(guard)) => guard.attribute.to_owned(),
        other => format!("{other:?}"),
    };
    let found: Vec<_> =
        reviews[0].destructions.iter().map(|it| (it.resource.address.name(), standing(it.protection))).collect();
    let expected = [
        ("kept", "Protected(Stateful)"),
        ("scratch_but_vital", "Protected(Policy)"),
        ("was_guarded", "disable_api_termination"),
        ("scratch", "Allowed"),
        ("newly_guarded", "Unprotected"),
        ("rerun", "Routine"),
        ("dropped", "Unprotected"),
    ];
    assert_eq!(found, expected.map(|(name, standing)| (name, standing.to_owned())));
    assert_eq!((reviews[0].counts.delete, reviews[0].counts.forget), (4, 1));
}

#[test]
fn a_loss_names_the_object_and_says_what_is_left_of_it() {
    let database = json!({ "identifier": "orders", "name": "app", "final_snapshot_identifier": "orders-last" });
    let table = json!({ "dataset_id": "sales", "table_id": "orders" });
    let plan = plan_of([
        deleted("aws_db_instance.a", database),
        deleted("aws_cloudwatch_log_group.a", json!({ "name": "/app", "skip_destroy": true })),
        deleted("google_bigquery_table.a", table),
        deleted("aws_vpc.a", json!({ "id": "vpc-1" })),
    ]);
    let inputs = inputs([("prod", &plan)]);
    let losses: Vec<_> =
        reviews(&inputs)[0].destructions.iter().map(|it| it.loss.as_ref().unwrap().to_string()).collect();
    let expected = [
        "the database `orders` and its data. A final snapshot is taken, `orders-last`.",
        "the use of the log group `/app`. Its data stays in place (`skip_destroy = true`).",
        "the table `orders` and its data.",
        "the network `vpc-1`, and the connectivity of everything in it.",
    ];
    assert_eq!(losses, expected);
}

#[test]
fn every_reason_for_a_deletion_has_its_own_words() {
    for (address, reason, words) in [
        ("x_y.a[2]", "delete_because_count_index", "`count` no longer reaches index `2`."),
        ("x_y.a[0]", "delete_because_count_index", "`count` is now 0."),
        (r#"x_y.a["k"]"#, "delete_because_each_key", "The key `k` is no longer in `for_each`."),
        ("x_y.a", "delete_because_wrong_repetition", "Its block now uses `count` or `for_each`."),
        ("x_y.a[0]", "delete_because_wrong_repetition", "Its block no longer uses `count`."),
        (r#"x_y.a["k"]"#, "delete_because_wrong_repetition", "Its block no longer uses `for_each`."),
        ("module.m[1].x_y.a", "delete_because_no_module", "The code no longer has the module instance `module.m[1]`."),
        ("x_y.a", "delete_because_no_move_target", "A `moved` block takes it to an address that is not in the code."),
        ("x_y.a", "delete_because_enabled_false", "`enabled` is now false."),
        ("x_y.a", "delete_because_of_the_weather", "The plan gives the reason `delete_because_of_the_weather`."),
    ] {
        let mut entry = deleted(address, json!({}));
        entry["action_reason"] = json!(reason);
        let inputs = inputs([("prod", &plan_of([entry]))]);
        assert_eq!(reviews(&inputs)[0].destructions[0].cause.why.to_string(), words);
    }
}

#[test]
fn a_chain_as_long_as_the_plan_leads_to_its_start() {
    const LENGTH: usize = 10_000;
    let names: Vec<_> = (0..LENGTH).map(|n| format!("x_y.link_{n}")).collect();
    // The far end comes first, so that nothing is known yet when the climb starts.
    let entry = |n: usize| {
        let before = json!({ "id": format!("id-{n}-end"), "parent": format!("id-{}-end", n + 1) });
        match n + 1 {
            LENGTH => with_unknown(replaced(&names[n], "parent", before, json!({ "parent": "other" })), &["id"]),
            _ => with_unknown(replaced(&names[n], "parent", before, json!({})), &["id", "parent"]),
        }
    };
    let block = |n: usize| {
        let references: Vec<_> = names.get(n + 1).iter().map(|next| format!("{next}.id")).collect();
        (names[n].as_str(), json!({ "parent": { "references": references } }))
    };
    let inputs = inputs([("prod", &configured(plan_of((0..LENGTH).map(entry)), (0..LENGTH).map(block)))]);
    let reviews = reviews(&inputs);
    assert!(reviews[0].destructions.iter().all(|it| it.cause.root.as_str() == names[LENGTH - 1]));
    assert_eq!(reviews[0].destructions.len(), LENGTH);
}

#[test]
fn among_many_instances_the_old_value_picks_the_parent() {
    const COUNT: usize = 500;
    let id = |n: usize| format!("subnet-{n:04}");
    let subnet = |n| {
        let entry =
            replaced(&format!("x_subnet.s[{n}]"), "cidr", json!({ "id": id(n), "cidr": "a" }), json!({ "cidr": "b" }));
        with_unknown(entry, &["id"])
    };
    let server = |n: usize| {
        let entry = replaced(&format!("x_server.s[{n}]"), "subnet", json!({ "subnet": id(COUNT - 1 - n) }), json!({}));
        with_unknown(entry, &["subnet"])
    };
    let blocks = [
        ("x_subnet.s", json!({})),
        ("x_server.s", json!({ "subnet": { "references": ["x_subnet.s", "count.index"] } })),
    ];
    let inputs = inputs([("prod", &configured(plan_of((0..COUNT).flat_map(|n| [subnet(n), server(n)])), blocks))]);
    let reviews = reviews(&inputs);
    for n in 0..COUNT {
        let root = lost(&reviews[0], &format!("x_server.s[{n}]")).cause.root;
        assert_eq!(root.as_str(), format!("x_subnet.s[{}]", COUNT - 1 - n));
    }
}

#[test]
fn references_that_go_in_a_circle_end() {
    let entry = |address| {
        with_unknown(replaced(address, "peer", json!({ "id": "same", "peer": "same" }), json!({})), &["id", "peer"])
    };
    let peer = |other: &str| json!({ "peer": { "references": [format!("{other}.id")] } });
    let plan = configured(plan_of(["x_y.a", "x_y.b"].map(entry)), [("x_y.a", peer("x_y.b")), ("x_y.b", peer("x_y.a"))]);
    let inputs = inputs([("prod", &plan)]);
    assert!(reviews(&inputs)[0].destructions.iter().all(|it| it.cause.root.as_str() == "x_y.b"));
}

#[test]
fn long_values_are_shown_where_they_differ() {
    let script = |package| json!({ "user_data": format!("{}apt-get install {package}\n{}", "echo ready\n".repeat(500), "exit 0\n".repeat(500)) });
    let inputs = inputs([("prod", &plan_of([replaced("x_y.a", "user_data", script("nginx"), script("caddy"))]))]);
    let why = reviews(&inputs)[0].destructions[0].cause.why.to_string();
    assert!(why.contains("install nginx") && why.contains("install caddy") && why.len() < 250, "{why}");
}

#[test]
fn what_was_deleted_by_hand_starts_a_cascade_and_is_no_rename() {
    let network = json!({ "id": "net-1", "cidr": "10.0.0.0/16" });
    let changes = [
        with_unknown(change("x_net.main", &["create"], Value::Null, json!({ "cidr": "10.0.0.0/16" })), &["id"]),
        deleted("x_net.spare", network.clone()),
        with_unknown(replaced("x_subnet.a", "net", json!({ "net": "net-1" }), json!({})), &["net"]),
    ];
    let blocks = [
        ("x_net.main", json!({})),
        ("x_subnet.a", json!({ "net": { "references": ["x_net.main.id", "x_net.main"] } })),
    ];
    let mut plan = configured(plan_of(changes), blocks);
    plan["resource_drift"] = json!([change("x_net.main", &["delete"], network, Value::Null)]);
    let inputs = inputs([("prod", &plan)]);
    let reviews = reviews(&inputs);
    let cause = &lost(&reviews[0], "x_subnet.a").cause;
    assert_eq!(
        format!("{}: {}", cause.root, cause.root_change),
        "x_net.main: it was deleted outside Terraform and is created again"
    );
    assert!(reviews[0].renames.is_empty());
}
