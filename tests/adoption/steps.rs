//! Single steps of the generated jobs, where they must fail, and the action in `deploy/github`.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::{env, thread};

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::checkout::{Checkout, assert_has};
use crate::runner::{Env, Jobs, workflow_jobs};

/// Answers every request with this body, and returns its address.
fn serve(status: &'static str, body: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
                .unwrap();
        }
    });
    url
}

fn env(pairs: &[(&str, &str)]) -> Env {
    pairs.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect()
}

#[test]
#[ignore = "needs bash, curl and wget"]
fn a_runner_without_plangate_downloads_it_or_says_what_to_set() {
    const BINARY: &str = "#!/bin/sh\necho downloaded plangate ran\n";
    let (url, checksum) = (serve("200 OK", BINARY), HEXLOWER.encode(&Sha256::digest(BINARY)));
    for forge in ["github", "gitlab"] {
        let checkout = Checkout::with(&[("main.tf", "")]);
        let gate = Jobs::init(&checkout, forge, &[]).gate.remove(0);
        let run = |url: &str, checksum: &str| {
            let variables =
                env(&[("PATH", "/usr/bin:/bin"), ("PLANGATE_DOWNLOAD_URL", url), ("PLANGATE_SHA256", checksum)]);
            gate.run(&checkout, &variables, &json!({ "vars": variables }))
        };
        assert_has(&run(&url, "").log, "downloaded plangate ran");
        assert_has(&run(&url, &checksum).log, "downloaded plangate ran");
        assert_has(&run("", "").log, "PLANGATE_DOWNLOAD_URL: set this");
        for refused in [run("", ""), run(&url, &"0".repeat(64)), run(&serve("404 Not Found", BINARY), "")] {
            assert!(!refused.succeeded && !refused.log.contains("plangate ran"), "{}", refused.log);
        }
    }
}

#[test]
#[ignore = "needs bash"]
fn a_show_that_fails_after_printing_a_plan_fails_the_job() {
    let terraform = "#!/bin/sh\necho \"ran $1\" >&2\nif [ \"$1\" = show ]; then cat plan.json; exit 1; fi\n";
    for forge in ["github", "gitlab"] {
        let checkout = Checkout::with(&[
            ("main.tf", ""),
            ("bin/terraform", terraform),
            ("bin/plangate", "#!/bin/sh\ncat\n"),
            ("plan.json", "{}"),
        ]);
        assert!(checkout.command("chmod").args(["-R", "+x", "bin"]).status().unwrap().success());
        let path = format!("{}:{}", checkout.path("bin").display(), env::var("PATH").unwrap());
        let jobs = Jobs::init(&checkout, forge, &[]);
        for job in [&jobs.plan[0], &jobs.apply[0]] {
            let finished = job.run(&checkout, &env(&[("PATH", &path)]), &json!({}));
            assert_has(&finished.log, "ran show");
            assert!(!finished.succeeded && finished.artifact.is_none() && !finished.log.contains("ran apply"));
        }
    }
}

#[test]
#[ignore = "needs bash and wget"]
fn a_hold_that_the_server_refuses_fails_the_job() {
    for (status, succeeds) in [("200 OK", true), ("503 Service Unavailable", false)] {
        let checkout = Checkout::with(&[("main.tf", "")]);
        let hold = Jobs::init(&checkout, "gitlab", &["--server", &serve(status, "")]).gate.remove(0);
        assert_eq!(hold.run(&checkout, &Env::new(), &json!({})).succeeded, succeeds);
    }
}

#[test]
#[ignore = "needs terraform"]
fn the_action_uploads_a_saved_plan_scrubbed() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/github");
    let action: Value = serde_saphyr::from_str(include_str!("../../deploy/github/action.yml")).unwrap();
    let mut steps = vec![json!({ "run": "terraform -chdir=infra plan -out='saved plan'" })];
    steps.extend(action["runs"]["steps"].as_array().unwrap().clone());
    let job = workflow_jobs(&json!({ "jobs": { "plan": { "steps": steps } } })).remove(0);

    let code = "resource \"terraform_data\" \"it\" {\n  input = sensitive(\"correct-horse\")\n}\n";
    let inputs = json!({ "plan": "saved plan", "name": "prod", "working-directory": "infra", "command": "terraform" });
    let finished = job.run(
        &Checkout::with(&[("infra/main.tf", code)]),
        &env(&[("GITHUB_ACTION_PATH", folder)]),
        &json!({ "inputs": inputs }),
    );
    let (name, files) = finished.artifact.expect(&finished.log);
    assert_eq!((name.as_str(), files[0].0.as_str()), ("tfplan-prod", "plan.json"));
    let plan = String::from_utf8_lossy(&files[0].1);
    assert!(plan.contains("terraform_data.it") && !plan.contains("correct-horse"), "{plan}");
}
