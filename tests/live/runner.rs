//! Plays an Actions runner: takes a job, uploads artifacts as `upload-artifact` v4 does, and reports the end.

use std::io::{Cursor, Write};

use data_encoding::{BASE64URL_NOPAD, HEXLOWER};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::gitea::{GITEA, HTTP, ok, wait_for};
use crate::repository::Repo;

const RUNNERS: &str = "api/actions/runner.v1.RunnerService";
const ARTIFACTS: &str = "twirp/github.actions.results.api.v1.ArtifactService";

pub struct Run {
    repo: Repo,
    runner: Value,
    task: Value,
}

impl Run {
    /// Gitea hands out the oldest job first. Those of other commits are left running.
    pub fn start(repo: &Repo, commit: &str) -> Self {
        let path = repo.path("/actions/runners/registration-token");
        let token = &GITEA.write("owner", Method::POST, &path, json!({}))["token"];
        let registration = json!({ "name": "test", "token": token, "labels": ["ubuntu-latest"] });
        let runner = ok(HTTP.post(format!("{}/{RUNNERS}/Register", GITEA.url)).json(&registration))["runner"].take();
        let mut run = Self { repo: repo.clone(), runner, task: Value::Null };
        run.task = wait_for("a job", || {
            Some(run.call("FetchTask", json!({}))["task"].clone()).filter(|task| task["context"]["sha"] == commit)
        });
        run
    }

    fn call(&self, method: &str, body: Value) -> Value {
        let credential = |name: &str| self.runner[name].as_str().unwrap();
        let request = HTTP.post(format!("{}/{RUNNERS}/{method}", GITEA.url)).json(&body);
        ok(request.header("x-runner-uuid", credential("uuid")).header("x-runner-token", credential("token")))
    }

    pub fn upload_plan(&self, name: &str, plan: Vec<u8>) {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("plan.json", SimpleFileOptions::default()).unwrap();
        archive.write_all(&plan).unwrap();
        let zip = archive.finish().unwrap().into_inner();

        // The job's token names its run and itself.
        let token = self.task["context"]["gitea_runtime_token"].as_str().unwrap();
        let claims = BASE64URL_NOPAD.decode(token.split('.').nth(1).unwrap().as_bytes()).unwrap();
        let claims: Value = serde_json::from_slice(&claims).unwrap();
        let scope: Vec<_> = claims["scp"].as_str().unwrap().split(':').collect();
        let call = |method: &str, mut body: Value| {
            body["workflow_run_backend_id"] = json!(scope[1]);
            body["workflow_job_run_backend_id"] = json!(scope[2]);
            body["name"] = json!(format!("tfplan-{name}"));
            ok(HTTP.post(format!("{}/{ARTIFACTS}/{method}", GITEA.url)).bearer_auth(token).json(&body))
        };

        let created = call("CreateArtifact", json!({ "version": 4 }));
        let url = created["signedUploadUrl"].as_str().unwrap();
        let sealed = json!({ "size": zip.len().to_string(), "hash": format!("sha256:{}", HEXLOWER.encode(&Sha256::digest(&zip))) });
        ok(HTTP.put(format!("{url}&comp=block&blockid=b25seQ")).body(zip));
        ok(HTTP.put(format!("{url}&comp=blocklist")).body("<BlockList><Latest>b25seQ</Latest></BlockList>"));
        call("FinalizeArtifact", sealed);
    }

    pub fn finish_all(&self) {
        self.finish("RESULT_SUCCESS");
    }

    pub fn finish(&self, result: &str) {
        let state = json!({ "id": self.task["id"], "result": result, "stoppedAt": jiff::Timestamp::now() });
        self.repo.raising("completed", || self.call("UpdateTask", json!({ "state": state })));
    }
}
