//! What each route answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plangate::bot::Clock;
use plangate::gate::Verdict::{Blocked, Passed, Waiting};
use plangate::server::{MOST_WEBHOOK_BYTES, Server};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::standin::{Fault, Flavor, On, WEBHOOK_SECRET};
use crate::support::{FLAVORS, Rig, assert_settled, change, client, get, metric, plan, planned, settings, verdict};

#[tokio::test]
async fn a_bad_signature_gets_401_and_causes_no_call() {
    for flavor in FLAVORS {
        let rig = Rig::start(flavor).await;
        planned(&rig.repo, &["orders"]);
        let mut delivery = rig.world.take_webhooks().remove(0);
        let proofs = ["x-hub-signature-256", "x-gitlab-token", "webhook-signature"];
        for proof in proofs {
            delivery.headers.insert(proof, format!("sha256={}", "0".repeat(64)).parse().unwrap());
        }
        assert_eq!(delivery.send(&rig.server.url()).await, 401);
        for proof in proofs {
            delivery.headers.remove(proof);
        }
        assert_eq!(delivery.send(&rig.server.url()).await, 401);

        rig.server.settle().await.unwrap();
        assert!(rig.world.requests().is_empty());
        assert_eq!(metric(&rig.server.url(), "webhooks_total", "bad_signature").await, 2.0);
    }
}

#[tokio::test]
async fn a_webhook_that_cannot_matter_is_accepted_and_dropped() {
    let rig = Rig::start(Flavor::GitHubApp).await;
    let pull = planned(&rig.repo, &["orders"]);
    rig.rest().await;
    pull.comment("colleague", "Looks right to me.");
    rig.settle().await;
    assert_eq!(rig.calls(), [""; 0]);
}

#[tokio::test]
async fn routes_of_other_forges_and_of_the_setup_are_absent() {
    let rig = Rig::start(Flavor::GitHubToken).await;
    for path in ["/webhooks/gitlab", "/webhooks/gitea", "/gitlab/hold"] {
        assert_eq!(client().post(rig.server.url() + path).send().await.unwrap().status(), 404);
    }
    for (path, status) in [("/setup", 404), ("/healthz", 200), ("/readyz", 200)] {
        assert_eq!(get(&(rig.server.url() + path)).await.0, status);
    }
}

#[tokio::test]
async fn a_body_is_read_up_to_the_limit_and_refused_past_it() {
    let rig = Rig::start(Flavor::GitLab).await;
    planned(&rig.repo, &[]);
    let mut delivery = rig.world.take_webhooks().remove(0);
    // A secret token, unlike a signature, holds for any body.
    delivery.headers.remove("webhook-signature");
    delivery.headers.insert("x-gitlab-token", WEBHOOK_SECRET.parse().unwrap());
    delivery.body.resize(MOST_WEBHOOK_BYTES, b' ');
    assert_eq!(delivery.send(&rig.server.url()).await, 202);
    delivery.body = b"no event".to_vec();
    assert_eq!(delivery.send(&rig.server.url()).await, 400);

    let too_many = MOST_WEBHOOK_BYTES + 1;
    let declared = format!("Content-Length: {too_many}\r\n\r\n");
    let chunked = format!("Transfer-Encoding: chunked\r\n\r\n{too_many:x}\r\n{}", " ".repeat(too_many));
    for rest in [declared, chunked] {
        let mut stream = TcpStream::connect(rig.server.url().trim_start_matches("http://")).await.unwrap();
        stream
            .write_all(format!("POST /webhooks/gitlab HTTP/1.1\r\nHost: plangate\r\n{rest}").as_bytes())
            .await
            .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("25 MiB"), "{answer}");
    }
}

#[tokio::test]
async fn metrics_follow_a_webhook_from_the_queue_to_its_verdict() {
    let rig = Rig::start(Flavor::GitHubToken).await;
    let value = async |name, label| metric(&rig.server.url(), name, label).await;
    planned(&rig.repo, &["orders"]);
    rig.deliver().await;
    rig.world.advance(std::time::Duration::from_secs(30));
    assert_eq!((value("queue_depth", "").await, value("queue_age_seconds", "").await), (1.0, 30.0));

    rig.server.settle().await.unwrap();
    assert_eq!((value("queue_depth", "").await, value("database_up", "").await), (0.0, 1.0));
    assert_eq!(value("verdicts_total", r#"{forge="github",verdict="blocked"}"#).await, 1.0);
    assert_eq!(value("time_to_verdict_seconds_sum", "").await.floor(), 30.0);
    assert!(value("api_calls_total", "github").await > 5.0 && value("api_quota_remaining", "github").await > 0.0);

    let (_, text) = get(&format!("{}/metrics", rig.server.url())).await;
    let manual = include_str!("../../docs/operating.md");
    for name in text.lines().filter_map(|line| line.strip_prefix("# TYPE plangate_")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}")), "{name} is not in the manual");
    }
}

#[tokio::test]
async fn a_panic_in_a_job_is_contained_and_the_job_retried() {
    let mut rig = Rig::start(Flavor::GitHubToken).await;
    let pull = planned(&rig.repo, &["orders"]);
    let (world, has_panicked) = (rig.world.clone(), Arc::new(AtomicBool::new(false)));
    let mut settings = settings(&rig.world, &rig.database);
    // Once the forge has been called, the next to ask the time is the job.
    settings.bot.clock = Clock::new(move || {
        assert!(world.requests().is_empty() || has_panicked.swap(true, Ordering::SeqCst), "a planted bug");
        world.now()
    });
    rig.server = Server::start(settings).await.unwrap();
    rig.settle().await;
    assert_eq!(metric(&rig.server.url(), "jobs_total", "panicked").await, 1.0);
    rig.wait(std::time::Duration::from_secs(2)).await;
    assert_settled(&pull, Blocked);
}

async fn hold(rig: &Rig, token: &str) -> u16 {
    let request = client().post(format!("{}/gitlab/hold", rig.server.url())).header("JOB-TOKEN", token);
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn a_hold_keeps_auto_merge_from_beating_the_verdict() {
    for is_held in [false, true] {
        let rig = Rig::start(Flavor::GitLab).await;
        let pull = rig.repo.open_pull("author", [("main.tf", change().as_str())]);
        let run = pull.start_run(&["plan-prod"]);
        pull.auto_merge();
        if is_held {
            let token = run.job_token("plan-prod");
            assert_eq!(tokio::join!(hold(&rig, &token), hold(&rig, &token)), (200, 200));
            assert_eq!(verdict(&pull), Some(Waiting));
        }
        run.upload_plan("prod", plan(&["orders"]));
        run.finish_all();
        rig.lose_webhooks();
        rig.settle().await;
        assert_eq!(pull.is_merged(), !is_held);
        assert_eq!(verdict(&pull), is_held.then_some(Blocked));
    }
}

#[tokio::test]
async fn a_retried_job_holds_a_pipeline_that_had_passed() {
    let rig = Rig::start(Flavor::GitLab).await;
    let pull = rig.repo.open_pull("author", [("main.tf", change().as_str())]);
    let run = pull.plans(&[("prod", plan(&[]))]);
    rig.settle().await;
    assert_eq!(verdict(&pull), Some(Passed));
    run.rerun(&["plan-prod"]);
    assert_eq!(hold(&rig, &run.job_token("plan-prod")).await, 200);
    assert_eq!(verdict(&pull), Some(Waiting));
}

#[tokio::test]
async fn a_hold_fails_unless_it_is_posted_and_posts_only_for_a_running_job_of_an_open_merge_request() {
    let rig = Rig::start(Flavor::GitLab).await;
    let pull = rig.repo.open_pull("author", [("main.tf", change().as_str())]);
    let run = pull.start_run(&["plan-prod"]);
    let token = run.job_token("plan-prod");
    assert_eq!((hold(&rig, "").await, hold(&rig, "no-such-job").await), (401, 401));
    for (fault, status) in [(Fault::ServerError, 503), (Fault::Forbidden, 403)] {
        rig.world.fail(fault, On::post("/statuses"));
        assert_eq!(hold(&rig, &token).await, status);
        rig.world.heal();
    }
    pull.close();
    assert_eq!(hold(&rig, &token).await, 200);
    run.finish_all();
    assert_eq!(hold(&rig, &token).await, 401);
    assert_eq!(verdict(&pull), None);
}
