//! Reading the code: root modules, the files fetched, and tracing.

use plangate::assess::Inputs;
use plangate::plan::{Address, Path, Step};
use plangate::source::{File, Provisioner, Side, Trace};
use serde_json::{Value, json};

use crate::source_support::{
    Files, case_inputs, changed, configured, deleted, fetch, files, files_in, reviews, subjects,
};
use crate::support::{Case, change, inputs, plan_of};

const KEPT: &str = "resource \"x_y\" \"kept\" {}\n";
const GUARDED: &str = "resource \"x_y\" \"gone\" {\n  lifecycle {\n    prevent_destroy = true\n  }\n}\n";
const BACKEND: &str = "terraform {\n  backend \"s3\" {}\n}\n";

/// Deletes `x_y.gone`, and keeps `x_y.kept`.
fn deletion() -> Value {
    let kept = change("x_y.kept", &["no-op"], json!({}), json!({}));
    configured(plan_of([deleted("x_y.gone", json!({})), kept]), [("x_y.kept", json!({}))])
}

fn reviewed(names: &[&str], head: &Files, base: &Files) -> Inputs {
    let plan = deletion();
    let mut inputs = inputs(names.iter().map(|name| (*name, &plan)));
    fetch(&mut inputs, Some(head), Some(base));
    inputs
}

fn roots(name: &str, tree: &[(&str, &str)]) -> Vec<String> {
    let tree = files(tree.iter().copied());
    reviews(&reviewed(&[name], &tree, &tree)).remove(0).source.roots
}

fn uncovered(names: &[&str], head: &Files, base: &Files) -> Vec<String> {
    let inputs = reviewed(names, head, base);
    inputs.code.uncovered_roots(&subjects(&inputs), &changed(head, base))
}

/// The same files, these with a comment added.
fn touched(tree: &Files, paths: &[&str]) -> Files {
    let touch = |(path, text): (&String, &String)| {
        (path.clone(), if paths.contains(&path.as_str()) { format!("{text}# edited\n") } else { text.clone() })
    };
    tree.iter().map(touch).collect()
}

#[test]
fn two_environments_cost_one_round_of_a_few_files() {
    let case = Case::named("aws-rds-encryption");
    let [head, base] = ["after", "before"].map(|side| files_in(&case.folder.join(side)));
    let mut inputs = case_inputs(&case, &[]);
    let rounds = fetch(&mut inputs, Some(&head), Some(&base));
    assert!(rounds.len() == 1 && rounds[0].len() <= 7, "{rounds:?}");
    let found: Vec<_> = reviews(&inputs).into_iter().map(|review| review.source.roots).collect();
    assert_eq!(found, [["envs/dev"], ["envs/prod"]]);
}

#[test]
fn a_plan_that_changes_nothing_in_untouched_code_costs_no_file() {
    let tree = files([("main.tf", KEPT)]);
    let mut inputs = inputs([("prod", &plan_of([change("x_y.kept", &["no-op"], json!({}), json!({}))]))]);
    assert!(fetch(&mut inputs, Some(&tree), Some(&tree)).is_empty());
}

#[test]
fn the_name_suggests_a_folder_and_the_configuration_confirms_it() {
    let other = "resource \"x_y\" \"other\" {}\n";
    let envs = [("envs/dev/main.tf", KEPT), ("envs/pre-prod/main.tf", KEPT), ("envs/prod/main.tf", KEPT)];
    assert_eq!(roots("prod", &envs), ["envs/prod"]);
    assert_eq!(roots("pre-prod", &envs), ["envs/pre-prod"]);
    assert_eq!(roots("prd", &[("dev/main.tf", KEPT), ("production/main.tf", KEPT)]), ["production"]);
    assert_eq!(roots("prod", &[("app/prod/main.tf", other), ("net/prod/main.tf", KEPT)]), ["net/prod"]);
    assert_eq!(roots("prod", &[("modules/prod/main.tf", other), ("main.tf", KEPT)]), [""]);
    assert_eq!(roots("prod", &[("a/main.tf", KEPT), ("b/main.tf", KEPT), ("b/vars/prod.tfvars", "")]), ["b"]);
    assert_eq!(roots("default", &[("infra/main.tf", KEPT), ("examples/basic/main.tf", KEPT)]), ["infra"]);
    assert_eq!(roots("prod", &[("infra/main.tf", other)]), [""; 0]);
}

#[test]
fn where_two_folders_fit_protection_in_either_counts_and_no_line_is_named() {
    let head = files([("a/main.tf", KEPT), ("b/main.tf", KEPT)]);
    let base = files([
        ("a/main.tf", KEPT),
        ("a/old.tf", "resource \"x_y\" \"gone\" {}"),
        ("b/main.tf", KEPT),
        ("b/old.tf", GUARDED),
    ]);
    let inputs = reviewed(&["default"], &head, &base);
    let reviews = reviews(&inputs);
    assert!(reviews[0].destructions[0].protection.is_protected());
    assert_eq!(reviews[0].destructions[0].location, None);
}

#[test]
fn a_terragrunt_unit_leads_to_its_local_module() {
    for source in
        ["../../../modules//db", "${get_repo_root()}/modules/db", "${dirname(find_in_parent_folders())}/../modules/db"]
    {
        let unit = format!("terraform {{\n  source = \"{source}\"\n}}\n");
        let head = files([("live/prod/db/terragrunt.hcl", unit.as_str()), ("modules/db/main.tf", KEPT)]);
        let mut base = head.clone();
        base.insert("modules/db/old.tf".into(), format!("\n{GUARDED}"));
        let inputs = reviewed(&["live/prod/db"], &head, &base);
        let reviews = reviews(&inputs);
        let location = reviews[0].destructions[0].location.clone().unwrap();
        assert_eq!((location.side, location.path.as_str(), location.line), (Side::Base, "modules/db/old.tf", 2));
        assert!(reviews[0].destructions[0].protection.is_protected(), "{source}");
    }
}

#[test]
fn a_changed_root_is_covered_only_by_its_own_plan() {
    let root = format!("{BACKEND}{KEPT}");
    let base = files([("envs/dev/main.tf", root.as_str()), ("envs/prod/main.tf", &root), ("modules/m/main.tf", KEPT)]);
    let head = touched(&base, &["envs/dev/main.tf", "envs/prod/main.tf", "modules/m/main.tf"]);
    assert_eq!(uncovered(&["dev", "prod"], &head, &base), [""; 0]);
    assert_eq!(uncovered(&["dev"], &head, &base), ["envs/prod"]);
    assert_eq!(uncovered(&["default"], &head, &base).len(), 1);
    let mut removed = base.clone();
    removed.remove("envs/prod/main.tf");
    assert_eq!(uncovered(&["dev"], &removed, &base), ["envs/prod"]);
}

#[test]
fn a_root_is_found_though_its_modules_are_not_in_the_tree() {
    let mut plan = plan_of([deleted("x_y.gone", json!({}))]);
    plan["configuration"] =
        json!({ "root_module": { "module_calls": { "m": { "source": "../submodule", "module": {} } } } });
    let tree = files([("infra/main.tf", "module \"m\" {\n  source = \"../submodule\"\n}\n")]);
    let mut inputs = inputs([("prod", &plan)]);
    fetch(&mut inputs, Some(&tree), Some(&tree));
    assert_eq!(reviews(&inputs)[0].source.roots, ["infra"]);
}

#[test]
fn var_files_and_workspaces_share_one_root() {
    let base = files([("infra/main.tf", KEPT), ("infra/backend.tf", BACKEND), ("infra/vars/prod.tfvars", "")]);
    let head = touched(&base, &["infra/vars/prod.tfvars"]);
    assert_eq!(uncovered(&[], &head, &base), ["infra"]);
    assert_eq!(uncovered(&["blue", "green"], &head, &base), [""; 0]);
}

#[test]
fn what_terragrunt_only_includes_or_runs_needs_no_plan_of_its_own() {
    let base = files([
        ("live/terragrunt.hcl", "remote_state {}\n"),
        ("live/db/terragrunt.hcl", "terraform {\n  source = \"../../modules/db\"\n}\n"),
        ("live/dns/terragrunt.hcl", "terraform {\n  source = \"tfr:///acme/dns/aws?version=1.0.0\"\n}\n"),
        ("live/cdn/terragrunt.hcl", "include \"shared\" {}\n"),
        ("live/cdn/extra.tf", "resource \"x_y\" \"extra\" {}\n"),
        ("modules/db/main.tf", KEPT),
        ("modules/db/backend.tf", BACKEND),
    ]);
    let head = touched(&base, &["live/terragrunt.hcl", "modules/db/main.tf", "live/dns/terragrunt.hcl"]);
    assert_eq!(uncovered(&["live/db", "live/dns"], &head, &base), [""; 0]);
    assert_eq!(uncovered(&["live/db"], &head, &base), ["live/dns"]);
    assert_eq!(uncovered(&["live/cdn"], &touched(&base, &["live/cdn/extra.tf"]), &base), [""; 0]);
}

#[test]
fn prevent_destroy_is_found_in_every_syntax() {
    let json = r#"{"resource": [{"x_y": {"gone": [{"lifecycle": [{"prevent_destroy": true}]}]}}]}"#;
    let switched_off = GUARDED.replace("true", "false");
    let cases: [(&[(&str, &str)], bool); 7] = [
        (&[("old.tf", &format!("\u{feff}{}", GUARDED.replace('\n', "\r\n")))], true),
        (&[("old.tf", &GUARDED.replace("true", "\"true\" # quoted"))], true),
        (&[("old.tf", &GUARDED.replace("true", "var.protect"))], true),
        (&[("old.tofu.json", json)], true),
        (&[("old.tf", &switched_off), ("old.tofu", GUARDED)], true),
        (&[("old.tf", GUARDED), ("a_override.tf", &switched_off)], false),
        (&[("old.tf", &GUARDED.replace("prevent", "# prevent"))], false),
    ];
    let head = files([("main.tf", KEPT)]);
    for (old, is_protected) in cases {
        let inputs = reviewed(&["prod"], &head, &files(old.iter().copied().chain([("main.tf", KEPT)])));
        let reviews = reviews(&inputs);
        let found = &reviews[0].destructions[0];
        assert_eq!(
            (found.protection.is_protected(), found.prevent_destroy_unchecked),
            (is_protected, false),
            "{old:?}"
        );
    }
}

#[test]
fn code_that_cannot_be_read_is_reported_as_unchecked() {
    let nested =
        |open: &str, close: &str| format!("locals {{\n  a = {}1{}\n}}\n", open.repeat(50_000), close.repeat(50_000));
    let huge = format!("{GUARDED}{}", "\n".repeat(plangate::source::MAX_FILE_BYTES));
    let head = files([("main.tf", KEPT)]);
    for text in
        ["resource {{{".to_owned(), nested("(", ")"), nested("[", "]"), nested("\"${", "}\""), nested("1 + ", ""), huge]
    {
        let inputs = reviewed(&["prod"], &head, &files([("main.tf", KEPT), ("old.tf", &text)]));
        assert!(reviews(&inputs)[0].destructions[0].prevent_destroy_unchecked);
    }
}

#[test]
fn the_deepest_nesting_that_parses_fits_the_stack() {
    for (open, close) in
        [("(", ")"), ("[", "]"), ("{ a = ", "}"), ("\"${", "}\""), ("f(", ")"), ("[for v in ", " : [v, v]]")]
    {
        let text = format!("{BACKEND}locals {{\n  a = {}var.x{}\n}}\n", open.repeat(58), close.repeat(58));
        assert_eq!(File::parse("main.tf", text.as_bytes()).backend(), Some("s3"), "{open}");
    }
}

#[test]
fn parsed_code_holds_no_literal() {
    let code = r#"
        resource "x_y" "a" {
          password = "CANARY"
          tags     = { key = "CANARY-${var.x}", CANARY = "only a literal" }
          script   = <<-EOT
            CANARY ${local.y}
          EOT
        }
        module "m" { source = "git::https://CANARY@example.test/m" }
        locals { y = ["CANARY", lookup(var.z, "k", "CANARY")] }
    "#;
    let held = format!("{:?}", File::parse("main.tf", code.as_bytes()));
    assert!(held.contains("x_y.a") && !held.contains("CANARY"), "{held}");
}

fn traced(file: &str, code: &str, address: &str, path: &[&str]) -> Trace {
    let kept = ["x_y.kept", "x_y.many[\"a\"]", address].map(|it| change(it, &["update"], json!({}), json!({})));
    let mut inputs = inputs([("prod", &plan_of(kept))]);
    let others = "resource \"x_y\" \"kept\" {}\nresource \"x_y\" \"many\" {}\n";
    fetch(&mut inputs, Some(&files([(file, code), ("others.tf", others)])), None);
    let step = |step: &&str| step.parse().map_or_else(|_| Step::Name((*step).into()), Step::Index);
    reviews(&inputs)[0].source.trace(&Address::new(address), &Path(path.iter().map(step).collect()))
}

#[test]
fn a_trace_takes_only_the_part_that_is_asked_for() {
    let code = r#"
        locals {
          tiers = { a = { size = var.small, zone = var.zone }, b = { size = var.large } }
          rules = [for rule in var.rules : { port = rule.port, owner = var.owner }]
        }
        resource "x_y" "t" {
          for_each = local.tiers
          size     = each.value.size
          name     = "${each.key}-${terraform.workspace}"
          settings {
            tier = var.tier
            peer = x_y.many[each.key].id
          }
          dynamic "rule" {
            for_each = local.rules
            iterator = it
            content { port = it.value.port }
          }
          dynamic "switch" {
            for_each = var.enabled ? [1] : []
            content { on = true }
          }
        }
    "#;
    let trace = |path| traced("main.tf", code, "x_y.t[\"a\"]", path);
    let variables = |path| trace(path).variables.iter().map(|it| it.name.to_string()).collect::<Vec<_>>();
    assert_eq!((trace(&["size"]).sources(), variables(&["size"])), (vec!["local.tiers".into()], vec!["small".into()]));
    assert_eq!(trace(&["settings", "0", "tier"]).sources(), ["var.tier"]);
    assert_eq!(variables(&["rule", "3", "port"]), ["rules"]);
    assert_eq!(trace(&["switch", "0", "on"]).sources(), ["var.enabled"]);
    assert!(trace(&["name"]).workspace && trace(&["name"]).sources().is_empty());
    let peer = trace(&["settings", "0", "peer"]).upstream.remove(0);
    assert_eq!(format!("{} {:?} {}", peer.block, peer.keys, peer.attribute), r#"x_y.many [Key(Name("a"))] id"#);
}

#[test]
fn the_json_syntax_is_traced_too() {
    let code = r#"{"locals": {"all": {"a": "${var.a}", "b": "${var.b}"}},
        "resource": {"x_y": {"t": {"settings": {"tier": "db-${local.all.b}"}}}}}"#;
    let trace = traced("main.tf.json", code, "x_y.t", &["settings", "0", "tier"]);
    assert_eq!(trace.variables.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["b"]);
}

#[test]
fn a_trace_through_endless_locals_stops_and_says_so() {
    let chain: String = (0..5000).map(|n| format!("  l{n} = [local.l{0}, local.l{0}]\n", n + 1)).collect();
    for locals in [chain.as_str(), "l0 = local.l0.deeper\n"] {
        let code = format!("locals {{\n{locals}}}\nresource \"x_y\" \"t\" {{\n  a = local.l0\n}}\n");
        let trace = traced("main.tf", &code, "x_y.t", &["a"]);
        assert_eq!((trace.complete, trace.sources()), (false, vec!["local.l0".to_owned()]));
    }
}

#[test]
fn provisioners_are_read_from_the_block_or_from_a_removed_block() {
    let provisioner = "  provisioner \"local-exec\" {\n    when = destroy\n  }\n";
    let head =
        format!("resource \"x_y\" \"kept\" {{\n{provisioner}}}\nremoved {{\n  from = x_y.gone\n{provisioner}}}\n");
    let inputs = reviewed(&["prod"], &files([("main.tf", head.as_str())]), &files([("main.tf", KEPT)]));
    let source = &reviews(&inputs)[0].source;
    let found: Vec<_> = source.plan.resources.iter().flat_map(|resource| source.provisioners(resource)).collect();
    assert_eq!(found, vec![Provisioner { kind: "local-exec".into(), on_destroy: Some(true) }; 2]);
}
