//! Verdicts stay right on a server that has only the core of its API.

use plangate::forge::Pulls;
use plangate::gate::Verdict::{Blocked, Passed, Waiting};

use super::Rig;
use crate::plans::{destructive, harmless};
use crate::stage::{Stage, ack_line, comment};
use crate::standin::{Flavor, Merge};

stories!([app token gitlab]
    a_verdict_is_awaited_and_can_be_answered,
    a_sweep_finds_an_acknowledgement_whose_webhook_was_lost,
    a_retarget_is_known_from_its_event,
);
stories!([app] a_queue_is_traced_by_its_events_or_its_runs);

fn thin(stage: &Stage) {
    stage.world.set(|knobs| knobs.sparse = true);
}

fn a_verdict_is_awaited_and_can_be_answered(stage: &Stage) {
    thin(stage);
    let pull = stage.open();
    assert_ne!(stage.settled(&pull), Some(Blocked));
    let run = pull.start_run(&["plan-prod"]);
    assert_eq!(stage.settled(&pull), Some(Waiting));
    run.upload_plan("prod", destructive());
    run.finish_all();
    assert_eq!(stage.verdict(&pull), Blocked);
    stage.acknowledge(&pull, "author");
    assert_eq!(stage.verdict(&pull), Blocked);
    let comment_before = comment(&pull);
    let id = stage.acknowledge(&pull, "colleague");
    assert_eq!(stage.verdict(&pull), Passed);
    pull.edit_comment("admin", id, &ack_line(&comment_before));
    assert_eq!(stage.verdict(&pull), Blocked);
}

fn a_sweep_finds_an_acknowledgement_whose_webhook_was_lost(stage: &Stage) {
    thin(stage);
    let pull = stage.blocked();
    stage.acknowledge(&pull, "colleague");
    stage.world.take_webhooks();
    stage.sweep();
    assert_eq!(stage.settled(&pull), Some(Passed));
}

fn a_retarget_is_known_from_its_event(stage: &Stage) {
    thin(stage);
    stage.repo.commit("release", [("README.md", "# Release\n")]);
    let pull = stage.open_with(harmless());
    assert_eq!(stage.settled(&pull), Some(Passed));
    stage.pass_seconds(600);
    pull.retarget("release");
    assert_eq!(stage.settled(&pull), Some(Blocked));
}

fn a_queue_is_traced_by_its_events_or_its_runs(stage: &Stage) {
    thin(stage);
    let (first, second) = (stage.acknowledged().0, stage.open_with(harmless()));
    first.enqueue().plans(&[("prod", destructive())]);
    stage.world.take_webhooks();
    let entry = second.enqueue();
    entry.plans(&[("prod", destructive())]);
    stage.settle();
    assert_eq!(entry.check().unwrap().verdict, Passed);

    let (third, fourth) = (stage.blocked(), stage.open_with(harmless()));
    third.enqueue();
    stage.settle();
    let entry = fourth.enqueue();
    entry.start_run(&["lint"]).finish_all();
    stage.settle();
    assert_eq!(entry.check().unwrap().verdict, Blocked);
}

#[tokio::test]
async fn a_merge_is_found_among_the_closed_pull_requests() {
    for rig in [Flavor::GitHubActions, Flavor::GitLab].map(Rig::new) {
        rig.world.set(|knobs| knobs.sparse = true);
        let before = rig.repo.commit("main", [("a.tf", "")]);
        let commit = rig.pull.force_merge(Merge::Squash);
        let merged = async |commit| rig.forge.pulls(&rig.key, Pulls::Merged { commit, since: None }).await.unwrap();
        assert_eq!((merged(&commit).await.len(), merged(&before).await.len()), (1, 0));
        assert_eq!(rig.forge.parent(&rig.key, &commit).await.unwrap().as_ref(), Some(&before));
    }
}
