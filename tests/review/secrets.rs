//! No secret is printed, wherever it hides, and what is no secret stays readable.

use data_encoding::{BASE64, BASE64URL_NOPAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use plangate::assess::assess;
use plangate::plan;
use plangate::report::{self, Setting, Templates};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{change, inputs, json_report, plan_of};

/// Every output, and the model itself.
fn everything(document: &Value) -> String {
    let inputs = inputs([("dev", document), ("prod", document)]);
    let (assessment, mut bytes) = (assess(&inputs), Vec::new());
    report::text(&assessment, &Setting::default(), &mut bytes).unwrap();
    report::json(&assessment, &mut bytes).unwrap();
    plan::scrub(&inputs.plans[0].plan, &mut bytes).unwrap();
    let markdown = Templates::new(Vec::new()).unwrap().markdown(&assessment, &Setting::default());
    format!("{markdown}{}{inputs:?}", String::from_utf8(bytes).unwrap())
}

fn created(resource_type: &str, after: Value) -> Value {
    change(&format!("{resource_type}.source"), &["create"], Value::Null, after)
}

fn push(document: &mut Value, entry: Value) {
    document["resource_changes"].as_array_mut().unwrap().push(entry);
}

const SOURCES: usize = 12;

/// Makes `secret` one, in one of the ways that a plan can.
fn declare(document: &mut Value, source: usize, secret: &str) {
    let root = |module: Value| json!({ "root_module": module });
    match source {
        0 | 1 => {
            let value = json!({ "items": [0, { "x": secret }] });
            let mut entry = change("app_setting.source", &["no-op"], value.clone(), value);
            entry["change"][["before_sensitive", "after_sensitive"][source]] = json!({ "items": [false, true] });
            push(document, entry);
        }
        2 => push(document, created("app_user", json!({ "login": { "adminPassword": secret } }))),
        3 => push(document, created("app_job", json!({ "env": [{ "name": "API_KEY", "value": secret }] }))),
        4 => push(document, created("random_string", json!({ "result": secret }))),
        5 => {
            let definitions = format!(r#"[{{"environment":[{{"value":{},"name":"DB_PASSWORD"}}]}}]"#, json!(secret));
            push(document, created("aws_ecs_task_definition", json!({ "container_definitions": definitions })));
        }
        6 => {
            document["variables"]["x"] = json!({ "value": secret });
            document["configuration"] = root(json!({ "variables": { "x": { "sensitive": true } } }));
        }
        7 => {
            document["configuration"] = root(json!({ "module_calls": { "m": {
            "expressions": { "x": { "constant_value": secret } }, "module": { "variables": { "x": { "sensitive": true } } },
        } } }))
        }
        8 => {
            document["configuration"] =
                json!({ "provider_config": { "p": { "expressions": { "token": { "constant_value": secret } } } } })
        }
        9 => {
            document["output_changes"]["x"] =
                json!({ "actions": ["no-op"], "before": secret, "after": secret, "after_sensitive": true })
        }
        10 => {
            document["output_changes"]["x"] = json!({ "actions": ["create"], "after": secret });
            document["planned_values"] = json!({ "outputs": { "x": { "sensitive": true } } });
        }
        _ => {
            document["prior_state"] = json!({ "values": root(json!({ "child_modules": [{ "resources": [
            { "address": "module.m.data.vault_item.x", "values": { "x": secret }, "sensitive_values": { "x": true } },
        ] }] })) })
        }
    }
}

const ENCODINGS: usize = 7;

fn encode(encoding: usize, text: &str) -> String {
    match encoding {
        0 => text.to_owned(),
        1 => json!({ "x": text }).to_string(),
        2 => json!([text]).to_string().replace('/', "\\/").replace('<', "\\u003c").replace('é', "\\u00e9"),
        3 => format!("https://example.com/?q={}", utf8_percent_encode(text, NON_ALPHANUMERIC)),
        4 => url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
        5 => format!("Basic {}", BASE64.encode(text.as_bytes())),
        _ => format!("blob-{}", BASE64URL_NOPAD.encode(text.as_bytes())),
    }
}

const PLACES: usize = 8;

fn plant(document: &mut Value, place: usize, copy: &str) {
    let update = |after: Value| change("aws_db_instance.main", &["update"], json!({ "id": "db" }), after);
    match place {
        0 => push(document, update(json!({ "tags_all": { "Note": copy } }))),
        1 => push(document, update(json!({ "metadata": [{ "values": format!("a: 1\nb: {copy}\n") }] }))),
        2 => {
            let mut entry =
                change("aws_db_instance.main", &["delete", "create"], json!({ "id": copy, "x": [copy] }), json!({}));
            entry["change"]["replace_paths"] = json!([["x"]]);
            push(document, entry);
        }
        3 => {
            let mut entry = update(json!({}));
            entry["change"]["importing"] = json!({ "id": copy });
            push(document, entry);
        }
        4 => document["resource_drift"] = json!([update(json!({ "note": copy }))]),
        5 => document["output_changes"]["copy"] = json!({ "actions": ["update"], "before": 1, "after": { "x": copy } }),
        6 => document["variables"]["copy"] = json!({ "value": [copy] }),
        _ => {
            let address = json!({ "to_display": "check.x" });
            let instance = json!({ "address": address, "problems": [{ "message": format!("Got {copy}.") }] });
            document["checks"] = json!([{ "address": address, "status": "fail", "instances": [instance] }]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_planted_secret_is_in_no_output(
        (head, tail) in ("[g-zG-Z]{8}", "[g-zG-Z]{8}"),
        awkward in "[ \"'\\\\/<&%+=:@é\n]{0,3}",
        (prefix, suffix) in ("[a-z ]{0,5}|a token=|a://b:", "[a-z ]{0,5}"),
        (source, place) in (0..SOURCES, 0..PLACES),
        (inner, outer) in (0..ENCODINGS, 0..ENCODINGS),
    ) {
        let secret = format!("{head}{awkward}{tail}");
        let copy = encode(outer, &encode(inner, &format!("{prefix}{secret}{suffix}")));
        let mut document = plan_of([]);
        declare(&mut document, source, &secret);
        plant(&mut document, place, &copy);

        let printed = everything(&document);
        let middle: String = copy.chars().skip(copy.chars().count().saturating_sub(24)).take(14).collect();
        prop_assert!(!printed.contains(&head) && !printed.contains(&tail), "{}", printed);
        prop_assert!(inner.max(outer) < 5 || !printed.contains(&middle), "{}", printed);
    }
}

fn shown(resource_type: &str, after: Value) -> String {
    inputs([("prod", &plan_of([created(resource_type, after)]))]).plans[0].plan.resources[0].after.to_string()
}

#[test]
fn a_credential_inside_a_text_is_masked_though_nothing_marks_it() {
    for (text, outline) in [
        ("postgres://app:pw@db/app?pool=5", "postgres://app:(sensitive)@db/app?pool=5"),
        ("Server=db;Password=pw;Pooling=true", "Server=db;Password=(sensitive);Pooling=true"),
        ("#!/bin/sh\nexport DB_PASS=a;b c\nstart", "#!/bin/sh\nexport DB_PASS=(sensitive)\nstart"),
        ("auth:\n  apiKey: 'a b'\n  user: app", "auth:\n  apiKey: '(sensitive)'\n  user: app"),
        ("- name: GIT_TOKEN\n  value: abc\n", "- name: GIT_TOKEN\n  value: (sensitive)\n"),
        ("Server=db;Password=a b;Pooling=true", "Server=db;Password=(sensitive);Pooling=true"),
        ("curl -H 'Authorization: Bearer abc' host", "curl -H 'Authorization: Bearer (sensitive)' host"),
        ("redis-server --requirepass abc --port 1", "redis-server --requirepass (sensitive) --port 1"),
        (r#"{"command":["--api-key","abc","-v"]}"#, r#"{"command":["--api-key","(sensitive)","-v"]}"#),
        ("https://ghp_0123456789abcdefghij@host/a.git", "https://(sensitive)@host/a.git"),
        ("https://host/a?sv=1&sig=abc%3D&sp=r", "https://host/a?sv=1&sig=(sensitive)&sp=r"),
        ("https://hooks.slack.com/services/T0/B0/abc", "https://hooks.slack.com/services/(sensitive)"),
        (r#"{"run":"cd\nPASSWORD2=abc","cpu":1}"#, r#"{"run":"cd\nPASSWORD2=(sensitive)","cpu":1}"#),
        (r#"{"a":"{\"token\":\"é\"}","b":1}"#, r#"{"a":"{\"token\":\"(sensitive)\"}","b":1}"#),
        (r#"{"secret":"a\"b","token":5}"#, r#"{"secret":"(sensitive)","token":5}"#),
    ] {
        assert_eq!(shown("app_job", json!({ "x": text })), format!(r#"{{"x": {}}}"#, json!(outline)));
    }
    for text in [
        "-----BEGIN RSA PRIVATE KEY-----\nabc",
        "apiVersion: v1\nkind: Secret\nstringData:\n  dsn: abc\n",
        &BASE64.encode(b"#!/bin/sh\nTOKEN=abc"),
        "H4sIAAAAAAAA/0tMSgYAwkEkNQMAAAA=",
    ] {
        assert_eq!(shown("app_job", json!({ "x": text })), r#"{"x": (sensitive)}"#);
    }
}

#[test]
fn what_only_points_to_a_secret_stays_readable() {
    let after = json!({
        "authorization": "COGNITO_USER_POOLS",
        "command": "psql --no-password orders; docker login --password-stdin host; build --secret npm",
        "location": "abfss://raw-landing-zone-2024-eu@lake.dfs.core.windows.net",
        "token_validity_units": [{ "access_token": "minutes" }],
        "values": "auth:\n  existingSecret: orders-postgres",
        "creation_token": "shared-files",
        "http_tokens": "required",
        "master_secret": "arn:aws:secretsmanager:eu-west-3:1:secret:db-AbCdEf",
        "policy": r#"{"Action":["secretsmanager:GetSecretValue"],"Resource":"arn:aws:secretsmanager:*:*:secret:db"}"#,
        "secret_name": "db-password",
        "user_data": "TOKEN=$(cat /run/token)\nPASSWORD=${password}\nsecret:\n  secretName: tls",
    });
    assert!(!shown("aws_instance", after).contains("(sensitive)"));
}

#[test]
fn a_short_secret_blanks_no_name_and_a_secret_still_shows_that_it_forces() {
    let side = |size: &str| json!({ "identifier": "orders-prod", "tier": "prod", "size": size, "tags": { "n": size }, "tags_all": { "n": size } });
    let mut entry = change("aws_db_instance.main", &["delete", "create"], side("42"), side("43"));
    entry["change"]["after_sensitive"] = json!({ "size": true, "tags": { "n": true } });
    entry["change"]["replace_paths"] = json!([["size"]]);
    let mut document = plan_of([entry]);
    declare(&mut document, 6, "prod");

    let inputs = inputs([("prod", &document)]);
    let resource = &inputs.plans[0].plan.resources[0];
    let masked = r#"{"identifier": "orders-prod", "size": (sensitive), "tags": {"n": (sensitive)}, "tags_all": {"n": (sensitive)}, "tier": "prod"}"#;
    assert_eq!([resource.before.to_string(), resource.after.to_string()], [masked; 2]);
    assert_ne!(resource.before.get("size"), resource.after.get("size"));
    assert_eq!(json_report(&inputs)["plans"][0]["destructions"][0]["forced_by"], json!(["size"]));
}

#[test]
fn an_output_of_a_whole_resource_does_not_make_its_name_secret() {
    let database = json!({ "id": "db-1", "identifier": "orders-production", "password": "CANARY-whole", "a": 1, "b": 1, "c": 1, "d": 1, "e": 1 });
    let mut document = plan_of([change("aws_db_instance.main", &["delete"], database.clone(), Value::Null)]);
    document["output_changes"]["db"] = json!({ "actions": ["delete"], "before": database, "before_sensitive": true });
    let printed = everything(&document);
    assert!(printed.contains("orders-production") && !printed.contains("CANARY"));
}

#[test]
fn masking_a_part_of_a_secret_does_not_hide_the_rest_from_the_search() {
    let mut document = plan_of([created("app_user", json!({ "password": "first-half" }))]);
    declare(&mut document, 6, "first-half<CANARY");
    plant(&mut document, 0, r#"{"a":"first-half\u003cCANARY","b":"kept"}"#);
    let printed = everything(&document);
    assert!(!printed.contains("CANARY") && printed.contains("kept"), "{printed}");
}

#[test]
fn what_providers_copy_without_the_mark_is_masked() {
    let marked = |resource_type: &str, before: Value, mask: Value| {
        let mut entry = change(&format!("{resource_type}.a"), &["delete"], before, Value::Null);
        entry["change"]["before_sensitive"] = mask;
        plan_of([entry])
    };
    let metadata = json!({ "chart": "shop", "values": r#"{"dsn":"CANARY"}"# });
    let release = |metadata| json!({ "values": ["dsn: CANARY\n"], "metadata": metadata });
    let manifest = json!({ "kind": "Secret", "stringData": { "dsn": "CANARY" } });
    let spec = json!({ "spec": { "pin": "CANARY" } });
    let mut drifted = marked("app_job", json!({ "pin": "1" }), json!({ "pin": true }));
    drifted["resource_drift"] =
        json!([change("app_job.a", &["update"], json!({ "pin": "CANARY" }), json!({ "pin": "1" }))]);
    for document in [
        marked("helm_release", release(json!([metadata])), json!({ "values": [true] })),
        marked("helm_release", release(metadata), json!({ "values": true })),
        marked("kubernetes_manifest", json!({ "manifest": manifest, "object": manifest }), json!({})),
        marked(
            "kubernetes_manifest",
            json!({ "manifest": spec, "object": spec }),
            json!({ "manifest": { "spec": true } }),
        ),
        marked(
            "app_job",
            json!({ "a": "CANARY-9", "b": r#"{"c":"CANARY-9"}"#, "d": "e: CANARY-9\n" }),
            json!({ "a": true }),
        ),
        drifted,
    ] {
        assert!(!everything(&document).contains("CANARY"), "{document}");
    }
}

#[test]
fn a_name_stays_readable_beside_a_plain_parameter_or_a_sentence_that_has_it() {
    let name_beside = |resource_type: &str, after: Value| {
        let mut other = created(resource_type, after);
        other["change"]["after_sensitive"] = json!({ "value": true });
        let bucket = change("aws_s3_bucket.a", &["delete"], json!({ "bucket": "managed-orders" }), Value::Null);
        inputs([("prod", &plan_of([bucket, other]))]).plans[0].plan.resources[0].before.get("bucket").to_string()
    };
    let parameter = |kind: &str| json!({ "name": "/app/bucket", "type": kind, "value": "managed-orders" });
    assert_eq!(name_beside("aws_ssm_parameter", parameter("String")), r#""managed-orders""#);
    assert_eq!(name_beside("aws_ssm_parameter", parameter("SecureString")), "(sensitive)");
    assert_eq!(name_beside("app_job", json!({ "note": "The password: managed elsewhere" })), r#""managed-orders""#);
}
