//! Large plans made from the recorded ones: each copy of a plan becomes a module with its own ids, names and secrets.

use std::path::Path;

use serde_json::{Value, json};

/// Stand in a template for the copy's module and for what makes its values its own.
const MODULE: &str = "@MODULE@";
const SUFFIX: &str = "@SUFFIX@";

/// A plan of at least `resources` AWS resources, of whose modules about `changed_share` change.
pub fn grow(resources: usize, changed_share: f64, seed: u64) -> Vec<u8> {
    grow_from("aws-", resources, changed_share, seed)
}

/// The same, from the recorded cases whose names start with `prefix`.
pub fn grow_from(prefix: &str, resources: usize, changed_share: f64, seed: u64) -> Vec<u8> {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plans");
    let files = walkdir::WalkDir::new(&cases).max_depth(2).sort_by_file_name().into_iter().flatten();
    let templates: Vec<_> = files
        .filter(|file| file.path().strip_prefix(&cases).is_ok_and(|path| path.to_string_lossy().starts_with(prefix)))
        .filter_map(|file| serde_json::from_slice::<Value>(&std::fs::read(file.path()).ok()?).ok())
        .filter(|plan| plan["resource_changes"].is_array())
        .map(Template::of)
        .collect();

    let (mut random, mut sections, mut count) = (fastrand::Rng::with_seed(seed), [const { Vec::new() }; 4], 0);
    for (number, template) in templates.iter().cycle().enumerate() {
        if count >= resources {
            break;
        }
        count += template.resources;
        let (module, suffix) = (format!("stack_{number:05}"), format!("-{:08x}", random.u32(..)));
        let changes = if random.f64() < changed_share { &template.changes } else { &template.no_ops };
        for (section, text) in sections.iter_mut().zip([&template.planned, changes, &template.prior, &template.call]) {
            section.push(text.replace(MODULE, &module).replace(SUFFIX, &suffix));
        }
    }
    let [planned, changes, prior, calls] = sections.map(|section| section.join(","));
    format!(
        r#"{{"format_version":"1.2","terraform_version":"1.15.5","planned_values":{{"root_module":{{"child_modules":[{planned}]}}}},"resource_changes":[{changes}],"prior_state":{{"values":{{"root_module":{{"child_modules":[{prior}]}}}}}},"configuration":{{"root_module":{{"module_calls":{{{calls}}}}}}},"complete":true,"errored":false}}"#
    )
    .into_bytes()
}

struct Template {
    resources: usize,
    planned: String,
    changes: String,
    no_ops: String,
    prior: String,
    call: String,
}

impl Template {
    fn of(mut plan: Value) -> Self {
        let call = json!({ "source": "./stack", "module": plan["configuration"]["root_module"].take() });
        make_generic(&mut plan, "");
        let changes = plan["resource_changes"].as_array().cloned().unwrap_or_default();
        let listed = |changes: Vec<Value>| changes.iter().map(Value::to_string).collect::<Vec<_>>().join(",");
        Self {
            resources: changes.len(),
            planned: plan["planned_values"]["root_module"].to_string(),
            no_ops: listed(changes.iter().cloned().map(at_rest).collect()),
            changes: listed(changes),
            prior: Some(&plan["prior_state"]["values"]["root_module"])
                .filter(|it| !it.is_null())
                .map_or("{}".into(), Value::to_string),
            call: format!(r#""{MODULE}":{call}"#),
        }
    }
}

fn make_generic(value: &mut Value, key: &str) {
    match value {
        Value::Object(members) => {
            let is_entry = members.contains_key("mode");
            for (key, member) in members {
                match (key.as_str(), member) {
                    ("name", _) if is_entry => {}
                    ("address" | "previous_address", Value::String(address)) if is_entry => {
                        *address = in_module(address)
                    }
                    (key, member) => make_generic(member, key),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| make_generic(item, key)),
        Value::String(address) if key == "depends_on" => *address = in_module(address),
        Value::String(text) if !text.is_empty() && is_own(key) => text.push_str(SUFFIX),
        _ => {}
    }
}

fn in_module(address: &str) -> String {
    format!("module.{MODULE}.{address}")
}

fn is_own(key: &str) -> bool {
    key.ends_with("_id") || matches!(key, "id" | "arn" | "name" | "identifier" | "bucket" | "password" | "result")
}

fn at_rest(mut entry: Value) -> Value {
    let change = entry["change"].take();
    let side = if change["before"].is_null() { "after" } else { "before" };
    let (value, mask) = (&change[side], &change[format!("{side}_sensitive")]);
    entry["change"] = json!({
        "actions": ["no-op"], "before": value, "after": value,
        "after_unknown": {}, "before_sensitive": mask, "after_sensitive": mask,
    });
    if let Some(members) = entry.as_object_mut() {
        members.retain(|key, _| key != "action_reason" && key != "previous_address");
    }
    entry
}
