//! Nothing that the server sends, logs, counts or stores holds a secret.

use std::fs;

use data_encoding::BASE64;
use fastrand::Rng;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use plangate::gate::Verdict::Blocked;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::program::{Program, serve};
use crate::standin::{Fault, Flavor, On, World};
use crate::support::{FLAVORS, change, client, deliver, eventually, get, plan_of, repo, verdict};

/// Its letters stay as they are in JSON and URLs, so a search for them finds it in either.
struct Secret {
    letters: String,
    whole: String,
}

impl Secret {
    fn new(rng: &mut Rng) -> Self {
        let letters: String = (0..20).map(|_| rng.alphanumeric()).collect();
        Self { whole: format!("{letters}{}", rng.choice(["", "/+=", "\"quoted\"", " é\\"]).unwrap()), letters }
    }

    fn traces(&self) -> [String; 2] {
        [self.letters.clone(), BASE64.encode(&self.letters.as_bytes()[..18])]
    }

    /// A copy that no mask marks, somewhere in a value.
    fn copy(&self, rng: &mut Rng) -> Value {
        let copy = match rng.u8(..5) {
            0 => self.whole.clone(),
            1 => format!("postgres://app:{}@db/orders", utf8_percent_encode(&self.whole, NON_ALPHANUMERIC)),
            2 => json!({ "settings": [self.whole] }).to_string(),
            3 => BASE64.encode(self.whole.as_bytes()),
            _ => format!("#!/bin/sh\nstart --with {}\n", self.whole),
        };
        (0..rng.u8(..3))
            .fold(copy.into(), |inner: Value, _| if rng.bool() { json!([inner]) } else { json!({ "in": inner }) })
    }
}

fn replacement(name: &str, old: &Secret, new: &Secret, rng: &mut Rng) -> Value {
    let (key, mask) = if rng.bool() { ("password", json!({})) } else { ("material", json!({ "material": true })) };
    let mut side = |secret: &Secret| json!({ "id": name, key: secret.whole, "note": secret.copy(rng) });
    json!({
        "address": format!("aws_db_instance.{name}"), "mode": "managed", "type": "aws_db_instance", "name": name,
        "action_reason": "replace_because_cannot_update",
        "change": {
            "actions": ["delete", "create"], "before": side(old), "after": side(new),
            "before_sensitive": mask, "after_sensitive": mask, "replace_paths": [["note"], [key]],
        },
    })
}

#[tokio::test]
async fn no_planted_secret_and_no_credential_is_found_anywhere() {
    for (seed, flavor) in FLAVORS.into_iter().enumerate() {
        let (world, folder, rng) = (World::start(flavor), TempDir::new().unwrap(), &mut Rng::with_seed(seed as u64));
        let mut program = Program::start(serve(folder.path(), world.env()).env("RUST_LOG", "trace")).await;
        let secrets: Vec<_> = (0..43).map(|_| Secret::new(rng)).collect();
        let [in_code, in_state, in_cut_file, in_plan @ ..] = &secrets[..] else { unreachable!() };

        let changes =
            in_plan.chunks(2).enumerate().map(|(n, two)| replacement(&format!("db{n}"), &two[0], &two[1], rng));
        let code = format!("resource \"aws_db_instance\" \"db0\" {{\n  note = \"{}\"\n}}\n", in_code.letters);
        let state = json!({ "version": 4, "serial": 1, "lineage": in_state.whole, "resources": [] });
        let cut = format!(r#"{{"format_version":"1.2","resource_changes":"{}"#, in_cut_file.letters);
        let repo = repo(&world, "acme/infra");
        let pull = repo.open_pull("author", [("main.tf", code.as_str())]);
        pull.plans(&[
            ("prod", plan_of(changes.collect())),
            ("dev", state.to_string().into_bytes()),
            ("staging", cut.into_bytes()),
        ]);
        let mut credentials = Vec::new();
        if flavor == Flavor::GitLab {
            let token =
                repo.open_pull("author", [("main.tf", change().as_str())]).start_run(&["plan"]).job_token("plan");
            let held = client().post(format!("{}/gitlab/hold", program.url)).header("JOB-TOKEN", &token).send().await;
            assert_eq!(held.unwrap().status(), 200);
            credentials.push(token);
        }
        // Errors are where a client would name the signed address that it was fetching.
        world.fail(Fault::Dropped, On::get("/storage/").times(12));
        deliver(&world, &program.url).await;
        eventually("the verdict", async || verdict(&pull) == Some(Blocked)).await;
        assert!(pull.bot_comments()[0].contains("aws_db_instance.db19"));

        let mut places = vec![("the metrics".to_owned(), get(&format!("{}/metrics", program.url)).await.1)];
        for file in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            places.push((file.display().to_string(), String::from_utf8_lossy(&fs::read(&file).unwrap()).into()));
        }
        program.ask_to_stop();
        program.exit().await;
        assert!(program.log().contains("DEBUG") && program.log().contains("did not answer"), "{}", program.log());
        places.push(("the log".into(), program.log()));

        let is_secret = |name: &str| ["TOKEN", "SECRET", "KEY"].iter().any(|ending| name.ends_with(ending));
        let settings = world.env().into_iter().filter(|(name, _)| is_secret(name));
        credentials.extend(settings.map(|(_, value)| value.lines().max_by_key(|line| line.len()).unwrap().to_owned()));
        credentials.extend(["Bearer ", "ghs_", "eyJ", "signed-for-a-minute"].map(String::from));
        assert_absent(&credentials, &places);

        places.extend(world.requests().into_iter().map(|call| (call.path.clone(), call.path + &call.body)));
        assert_absent(&secrets.iter().flat_map(Secret::traces).collect::<Vec<_>>(), &places);
        assert!(!world.token_leaked());
    }
}

#[track_caller]
fn assert_absent(traces: &[String], places: &[(String, String)]) {
    for (place, text) in places {
        let found = traces.iter().find(|trace| text.contains(*trace));
        assert_eq!(found, None, "in {place}");
    }
}
