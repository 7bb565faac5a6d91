//! Webhooks that are lost, repeated, late or reordered, and what the sweep costs.

use std::time::Duration;

use plangate::gate::Verdict::{Blocked, Passed, Waiting};

use crate::database::Database;
use crate::standin::{Flavor, Pull};
use crate::support::{FLAVORS, Rig, ack, assert_settled, change, plan, planned, verdict};

async fn at_rest(flavor: Flavor, databases: &[&str]) -> (Rig, Pull) {
    let rig = Rig::start(flavor).await;
    let pull = planned(&rig.repo, databases);
    rig.rest().await;
    (rig, pull)
}

#[tokio::test]
async fn each_lost_webhook_delays_the_verdict_by_one_sweep() {
    for flavor in FLAVORS {
        let (rig, pull) = at_rest(flavor, &["orders"]).await;
        let unannounced = async |pull: &Pull, expected| {
            rig.lose_webhooks();
            rig.next_sweep().await;
            assert_settled(pull, expected);
            rig.rest().await;
        };
        unannounced(&planned(&rig.repo, &["users"]), Blocked).await;

        let accepted = pull.comment("colleague", &ack("orders"));
        unannounced(&pull, Passed).await;

        pull.edit_comment("admin", accepted, &format!("{}!", ack("orders")));
        unannounced(&pull, Blocked).await;

        pull.push([("main.tf", change().as_str())]);
        pull.plans(&[("prod", plan(&[]))]);
        unannounced(&pull, Passed).await;
    }
}

#[tokio::test]
async fn a_deleted_acknowledgement_is_found_without_a_webhook() {
    for flavor in FLAVORS {
        let (rig, pull) = at_rest(flavor, &["orders"]).await;
        let accepted = pull.comment("colleague", &ack("orders"));
        rig.rest().await;
        assert_settled(&pull, Passed);

        pull.delete_comment(accepted);
        rig.world.take_webhooks();
        rig.next_sweep().await;
        assert_settled(&pull, Blocked);
    }
}

#[tokio::test]
async fn a_comment_too_soon_to_move_the_pull_requests_time_is_found() {
    for flavor in FLAVORS {
        let (rig, pull) = at_rest(flavor, &["orders"]).await;
        let accept = ack("orders");
        pull.comment("author", "/plangate refresh");
        rig.settle().await;
        pull.comment("colleague", &accept);
        rig.lose_webhooks();
        rig.next_sweep().await;
        assert_settled(&pull, Passed);
    }
}

#[tokio::test]
async fn the_lost_end_of_a_run_is_found() {
    for flavor in FLAVORS {
        let rig = Rig::start(flavor).await;
        let pull = rig.repo.open_pull("author", [("main.tf", change().as_str())]);
        let run = pull.start_run(&["plan-prod"]);
        rig.rest().await;
        assert_eq!(verdict(&pull), Some(Waiting));

        run.upload_plan("prod", plan(&["orders"]));
        run.finish_all();
        rig.lose_webhooks();
        rig.next_sweep().await;
        assert_settled(&pull, Blocked);
    }
}

#[tokio::test]
async fn a_whole_rerun_that_goes_unannounced_is_found_after_a_restart_or_an_hour() {
    for flavor in FLAVORS {
        let mut rig = Rig::start(flavor).await;
        let pull = rig.repo.open_pull("author", [("main.tf", change().as_str())]);
        let run = pull.plans(&[("prod", plan(&[]))]);
        let rerun = |rig: &Rig, databases| {
            rig.world.advance(Duration::from_secs(5));
            run.rerun(&["plan-prod"]);
            run.upload_plan("prod", plan(databases));
            run.finish_all();
            rig.lose_webhooks();
        };
        rig.rest().await;

        rerun(&rig, &["orders"]);
        rig.restart().await;
        rig.server.sweep().await.unwrap();
        assert_settled(&pull, Blocked);

        rig.rest().await;
        rerun(&rig, &[]);
        rig.wait(Duration::from_mins(61)).await;
        assert_settled(&pull, Passed);
    }
}

#[tokio::test]
async fn an_unannounced_close_frees_the_other_pull_request_on_the_commit() {
    let (rig, first) = at_rest(Flavor::GitHubApp, &[]).await;
    rig.repo.commit("release", [("notes.txt", "1")]);
    let second = rig.repo.open_pull_at("author", &first.head(), "release");
    second.plans(&[("prod", plan(&["orders"]))]);
    rig.rest().await;
    assert_eq!(verdict(&first), Some(Blocked));

    second.close();
    rig.lose_webhooks();
    rig.next_sweep().await;
    assert_eq!(verdict(&first), Some(Passed));
}

#[tokio::test]
async fn repeated_late_and_reordered_webhooks_write_nothing_new() {
    for flavor in FLAVORS {
        let rig = Rig::start(flavor).await;
        let pull = planned(&rig.repo, &[]);
        pull.push([("main.tf", change().as_str())]);
        pull.plans(&[("prod", plan(&["orders"]))]);
        let deliveries = rig.world.take_webhooks();
        for (turn, delivery) in deliveries.iter().rev().chain(&deliveries).enumerate() {
            assert_eq!(delivery.send(&rig.server.url()).await, 202);
            rig.settle().await;
            if turn + 1 == deliveries.len() {
                assert_settled(&pull, Blocked);
                rig.world.clear_requests();
            }
        }
        let writes: Vec<_> =
            rig.calls().into_iter().filter(|call| !call.starts_with("GET") && !call.contains("graphql")).collect();
        assert_eq!(writes, [""; 0]);
    }
}

#[tokio::test]
async fn an_idle_sweep_costs_a_call_for_each_repository_and_each_pass_by_acknowledgement() {
    for flavor in FLAVORS {
        let (rig, _blocked) = at_rest(flavor, &["orders"]).await;
        planned(&rig.repo, &[]);
        planned(&crate::support::repo(&rig.world, "acme/other"), &[]);
        rig.rest().await;
        rig.next_sweep().await;
        assert_eq!(rig.calls().len(), 2, "{:#?}", rig.calls());

        planned(&rig.repo, &["users"]).comment("colleague", &ack("users"));
        rig.rest().await;
        rig.next_sweep().await;
        assert_eq!(rig.calls().len(), 3, "{:#?}", rig.calls());
    }
}

#[tokio::test]
async fn deleting_the_database_loses_no_acknowledgement() {
    for flavor in FLAVORS {
        let (mut rig, pull) = at_rest(flavor, &["orders"]).await;
        pull.comment("colleague", &ack("orders"));
        rig.settle().await;

        rig.database = Database::sqlite();
        rig.restart().await;
        pull.push([("main.tf", change().as_str())]);
        pull.plans(&[("prod", plan(&["orders"]))]);
        rig.settle().await;
        assert_settled(&pull, Passed);
    }
}

#[tokio::test]
async fn an_app_finds_its_repositories_with_no_database_and_no_webhook() {
    let rig = Rig::start(Flavor::GitHubApp).await;
    let pull = planned(&rig.repo, &["orders"]);
    rig.lose_webhooks();
    rig.server.sweep().await.unwrap();
    assert_settled(&pull, Blocked);
}
