//! The check is right even when writing or reading fails.

use plangate::gate::Verdict::{Blocked, Passed, Waiting};

use crate::plans::{ORDERS, deleting, destructive, harmless};
use crate::stage::{Stage, assert_says, comment};
use crate::standin::{Fault, On};

stories!(servers
    the_gate_closes_even_if_the_comment_fails,
    an_old_pass_does_not_stand_while_the_forge_fails,
    a_forged_pass_is_replaced,
    a_refused_comment_is_shortened,
    a_doubled_comment_is_removed,
    a_comment_is_corrected_when_terraform_leaves_the_pull_request,
);
stories!([app] the_check_run_holds_the_report);

fn comments_path(stage: &Stage) -> &'static str {
    if stage.is_gitlab() { "/notes" } else { "/comments" }
}

fn the_gate_closes_even_if_the_comment_fails(stage: &Stage) {
    stage.world.fail(Fault::ServerError, On::post(comments_path(stage)));
    let pull = stage.open_with(destructive());
    assert_eq!(stage.settled(&pull), Some(Blocked));
    stage.world.heal();
    stage.pass_seconds(600);
    stage.assert_blocked(&pull, ORDERS);
}

fn an_old_pass_does_not_stand_while_the_forge_fails(stage: &Stage) {
    let (pull, id) = stage.acknowledged();
    stage.world.fail(Fault::ServerError, On::get(comments_path(stage)));
    pull.edit_comment("colleague", id, "Never mind.");
    pull.comment("colleague", "/plangate refresh");
    assert_eq!(stage.settled(&pull), Some(Waiting));
    stage.world.heal();
    stage.pass_seconds(600);
    stage.assert_blocked(&pull, ORDERS);
}

fn a_forged_pass_is_replaced(stage: &Stage) {
    let pull = stage.blocked();
    pull.post_status_as("author", Passed);
    pull.comment("colleague", "/plangate refresh");
    assert_eq!(stage.verdict(&pull), Blocked);
}

fn a_refused_comment_is_shortened(stage: &Stage) {
    stage.world.limit_comments(8000);
    let addresses: Vec<String> = (0..150).map(|n| format!("aws_db_instance.shard_{n}")).collect();
    let pull = stage.open_with(deleting(&addresses.iter().map(String::as_str).collect::<Vec<_>>()));
    assert_eq!(stage.settled(&pull), Some(Blocked));
    assert_says(&comment(&pull), "150");
    // So short a comment has room for only some of the codes at a time.
    let passes = |_| {
        stage.acknowledge(&pull, "colleague");
        stage.settled(&pull) == Some(Passed)
    };
    assert!((0..5).any(passes), "{}", comment(&pull));
}

fn a_doubled_comment_is_removed(stage: &Stage) {
    let pull = stage.blocked();
    let double = async { stage.world.forge().put_comment(&stage.repo.key(), pull.number, None, &comment(&pull)).await };
    stage.runtime.block_on(double).unwrap();
    pull.comment("colleague", "/plangate refresh");
    stage.assert_blocked(&pull, ORDERS);
}

fn a_comment_is_corrected_when_terraform_leaves_the_pull_request(stage: &Stage) {
    let pull = stage.blocked();
    pull.push([("main.tf", "# start\n"), ("README.md", "# Words only\n")]);
    pull.start_run(&["lint"]).finish_all();
    assert_eq!(stage.verdict(&pull), Passed);
    assert!(!comment(&pull).contains("/plangate ack"));
}

fn the_check_run_holds_the_report(stage: &Stage) {
    assert_says(&stage.blocked().check().unwrap().summary, ORDERS);
    assert_eq!(stage.verdict(&stage.open_with(harmless())), Passed);
}
