//! A forge that fails, for a while or for good.

use std::time::Duration;

use plangate::forge;
use plangate::gate::Verdict::{Blocked, Passed};
use plangate::server::{Server, Settings};
use plangate::store::LEASE;

use crate::database::{Database, on_both_databases};
use crate::standin::{Fault, Flavor, On};
use crate::support::{
    FLAVORS, Rig, ack, assert_settled, change, clock, deliver, eventually, metric, plan, planned, repo, settings,
    verdict,
};

on_both_databases![a_worker_that_stalls_past_its_lease_writes_nothing];

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test]
async fn errors_and_dropped_connections_are_retried_and_never_read_as_a_pass() {
    for flavor in FLAVORS {
        let rig = Rig::start(flavor).await;
        let (comments, files) = if flavor == Flavor::GitLab { ("/notes", "/diffs") } else { ("/comments", "/files") };
        for (fault, on) in [
            (Fault::ServerError, On::any()),
            (Fault::Dropped, On::get("/artifacts")),
            (Fault::ServerError, On::get(comments)),
            (Fault::Dropped, On::get(files)),
            (Fault::ServerError, On::post(comments)),
        ] {
            let pull = planned(&rig.repo, &["orders"]);
            rig.world.fail(fault, on);
            rig.settle().await;
            assert_ne!(verdict(&pull), Some(Passed));
            assert_eq!(pull.bot_comments().len(), 0);

            rig.world.heal();
            rig.wait(2 * SECOND).await;
            assert_settled(&pull, Blocked);
        }
    }
}

#[tokio::test]
async fn the_wait_between_attempts_doubles_from_a_second_up_to_five_minutes() {
    let mut rig = Rig::start(Flavor::GitHubToken).await;
    let settings = Settings { sweep: Duration::from_hours(24), ..settings(&rig.world, &rig.database) };
    rig.server = Server::start(settings).await.unwrap();
    planned(&rig.repo, &["orders"]);
    rig.world.fail(Fault::ServerError, On::writes());
    rig.settle().await;
    for longest in [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 300.0, 300.0] {
        let wait = rig.server.next_due().await.unwrap().unwrap().duration_since(rig.world.now());
        assert!((longest * 0.7..=longest).contains(&wait.as_secs_f64()), "{wait:?} instead of {longest}");
        rig.wait(wait.unsigned_abs()).await;
    }
}

#[tokio::test]
async fn a_call_that_is_never_answered_times_out_and_is_retried() {
    for flavor in FLAVORS {
        let mut rig = Rig::start(flavor).await;
        let forge = forge::connect(&forge::Settings { timeout: SECOND, ..rig.world.settings() }).unwrap();
        let mut settings = Settings::new(vec![(forge, rig.world.webhook())]);
        settings.bot.clock = clock(&rig.world);
        rig.server = Server::start(settings).await.unwrap();

        let pull = planned(&rig.repo, &["orders"]);
        rig.world.fail(Fault::Timeout, On::get("/artifacts").times(1));
        rig.settle().await;
        assert!(metric(&rig.server.url(), "jobs_total", "failed").await >= 1.0);
        eventually("the verdict", async || {
            rig.wait(2 * SECOND).await;
            verdict(&pull) == Some(Blocked)
        })
        .await;
    }
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_whatever_webhooks_come() {
    for flavor in FLAVORS {
        for fault in [Fault::RateLimit(120), Fault::SecondaryRateLimit(120)] {
            let rig = Rig::start(flavor).await;
            let first = planned(&rig.repo, &["orders"]);
            rig.world.fail(fault, On::any());
            rig.settle().await;
            rig.world.heal();
            rig.world.clear_requests();

            let second = planned(&rig.repo, &["users"]);
            rig.wait(50 * SECOND).await;
            assert_eq!(rig.calls(), [""; 0]);
            rig.wait(75 * SECOND).await;
            assert_settled(&first, Blocked);
            assert_settled(&second, Blocked);
        }
    }
}

#[tokio::test]
async fn an_expired_installation_token_is_replaced() {
    let rig = Rig::start(Flavor::GitHubApp).await;
    let pull = planned(&rig.repo, &["orders"]);
    rig.settle().await;
    rig.world.expire_tokens();
    pull.comment("colleague", &ack("orders"));
    rig.settle().await;
    assert_settled(&pull, Passed);
}

#[tokio::test]
async fn a_comment_that_was_stored_though_the_call_failed_is_not_doubled() {
    for flavor in FLAVORS {
        let rig = Rig::start(flavor).await;
        let pull = planned(&rig.repo, &["orders"]);
        let comments = if flavor == Flavor::GitLab { "/notes" } else { "/comments" };
        rig.world.fail(Fault::StoredThenFailed, On::post(comments));
        rig.settle().await;
        rig.wait(2 * SECOND).await;
        assert_settled(&pull, Blocked);
        assert_eq!(rig.calls().iter().filter(|call| call.starts_with("POST") && call.contains(comments)).count(), 1);
    }
}

#[tokio::test]
async fn a_repository_that_hangs_does_not_starve_another() {
    let rig = Rig::start(Flavor::GitHubToken).await;
    for _ in 0..40 {
        rig.repo.open_pull("author", [("main.tf", change().as_str())]);
    }
    rig.world.fail(Fault::Timeout, On::get("/acme/infra/"));
    rig.deliver().await;
    rig.world.advance(SECOND);
    let pull = planned(&repo(&rig.world, "acme/other"), &["orders"]);
    rig.deliver().await;
    tokio::select! {
        _ = rig.server.settle() => panic!("the other repository was to hang"),
        () = eventually("the verdict", async || verdict(&pull) == Some(Blocked)) => {}
    }
    assert!(rig.calls().iter().filter(|call| call.contains("/acme/infra/")).count() < 24, "it took every worker");
}

#[tokio::test]
async fn a_lasting_refusal_is_dropped_and_the_sweep_notices_its_repair() {
    for flavor in FLAVORS {
        let rig = Rig::start(flavor).await;
        let pull = planned(&rig.repo, &["orders"]);
        rig.rest().await;
        pull.comment("colleague", &ack("orders"));
        rig.world.fail(Fault::Forbidden, On::get("/artifacts"));
        rig.world.fail(Fault::Forbidden, On::get("/jobs"));
        rig.settle().await;
        assert_ne!(verdict(&pull), Some(Passed));
        assert_eq!(rig.server.next_due().await.unwrap(), None);

        rig.world.heal();
        rig.next_sweep().await;
        assert_settled(&pull, Passed);
    }
}

#[tokio::test]
async fn a_deleted_repository_is_tried_seldom_and_then_forgotten() {
    let rig = Rig::start(Flavor::GitHubToken).await;
    planned(&rig.repo, &["orders"]);
    rig.rest().await;
    rig.repo.remove();
    rig.rest().await;
    rig.next_sweep().await;
    assert_eq!(rig.calls(), [""; 0]);

    for _ in 0..24 * 8 {
        rig.wait(Duration::from_hours(1)).await;
    }
    assert_eq!(rig.calls().len(), 24 * 7 - 1);
    assert_eq!(metric(&rig.server.url(), "queue_failing", "").await, 0.0);
}

async fn a_worker_that_stalls_past_its_lease_writes_nothing(database: Database) {
    let rig = Rig::with(Flavor::GitHubApp, database).await;
    let other = Server::start(settings(&rig.world, &rig.database)).await.unwrap();
    let pull = rig.repo.open_pull("author", [("main.tf", change().as_str())]);
    let run = pull.plans(&[("prod", plan(&[]))]);
    rig.deliver().await;

    let download = rig.world.pause(On::get("/zip"));
    let overtake = async {
        download.reached().await;
        rig.world.advance(LEASE + SECOND);
        run.rerun(&["plan-prod"]);
        run.upload_plan("prod", plan(&["orders"]));
        run.finish_all();
        deliver(&rig.world, &other.url()).await;
        eventually("the takeover", async || {
            rig.world.advance(LEASE + SECOND);
            other.settle().await.unwrap();
            verdict(&pull) == Some(Blocked)
        })
        .await;
        rig.world.clear_requests();
        download.resume();
    };
    tokio::join!(rig.server.settle(), overtake).0.unwrap();
    assert_settled(&pull, Blocked);
    assert!(!rig.world.requests().iter().any(|call| call.body.contains("\"success\"")));
    assert_eq!(metric(&rig.server.url(), "jobs_total", "superseded").await, 1.0);
}
