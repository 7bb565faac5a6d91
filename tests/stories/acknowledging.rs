//! Whose word opens the gate.

use plangate::gate::Verdict::{Blocked, Passed};

use crate::plans::ORDERS;
use crate::stage::{Stage, ack_line, assert_says, comment};
use crate::standin::Role;

stories!(everywhere
    an_edit_in_the_same_second_withdraws_it,
    a_comment_edited_into_one_does_not_count,
    deleting_it_withdraws_it,
    a_quoted_or_fenced_line_does_not_count,
    a_reader_or_a_bot_cannot_give_one,
    the_policy_can_name_users_and_teams,
    one_on_the_third_page_counts,
    a_sole_maintainer_can_give_their_own,
    a_copy_of_the_report_is_neither_trusted_nor_edited,
    editing_the_report_opens_nothing,
    help_is_answered_in_the_report,
);

fn an_edit_in_the_same_second_withdraws_it(stage: &Stage) {
    let pull = stage.blocked();
    let line = ack_line(&comment(&pull));
    let id = pull.comment("colleague", &line);
    assert_eq!(stage.verdict(&pull), Passed);
    pull.edit_comment("colleague", id, &format!("{line} on second thought"));
    stage.assert_blocked(&pull, "the comment was edited");
}

fn a_comment_edited_into_one_does_not_count(stage: &Stage) {
    let pull = stage.blocked();
    let id = pull.comment("colleague", "I will look tomorrow.");
    pull.edit_comment("admin", id, &ack_line(&comment(&pull)));
    stage.assert_blocked(&pull, "the comment was edited");
}

fn deleting_it_withdraws_it(stage: &Stage) {
    let (pull, id) = stage.acknowledged();
    pull.delete_comment(id);
    if stage.is_gitlab() {
        stage.sweep();
    }
    stage.assert_blocked(&pull, ORDERS);
}

fn a_quoted_or_fenced_line_does_not_count(stage: &Stage) {
    let pull = stage.blocked();
    let line = ack_line(&comment(&pull));
    pull.comment("colleague", &format!("> {line}\n\nShould I?"));
    pull.comment("colleague", &format!("```\n{line}\n```"));
    assert_eq!(stage.verdict(&pull), Blocked);
}

fn a_reader_or_a_bot_cannot_give_one(stage: &Stage) {
    let pull = stage.blocked();
    stage.acknowledge(&pull, "reader");
    stage.assert_blocked(&pull, "takes write access");
    stage.repo.grant("robot", Role::Write);
    stage.acknowledge(&pull, "robot");
    stage.assert_blocked(&pull, "this is a bot");
}

fn the_policy_can_name_users_and_teams(stage: &Stage) {
    stage.policy("acknowledge:\n  by: [admin, acme/platform]\n");
    let pull = stage.blocked();
    stage.acknowledge(&pull, "colleague");
    stage.assert_blocked(&pull, "acknowledge.by");
    stage.acknowledge(&pull, "admin");
    assert_eq!(stage.verdict(&pull), Passed);

    stage.repo.add_to_team("acme/platform", "colleague");
    let pull = stage.blocked();
    stage.acknowledge(&pull, "colleague");
    // A workflow's token cannot see teams.
    let is_workflow = stage.server.is_none() && !stage.is_gitlab();
    assert_eq!(stage.verdict(&pull), if is_workflow { Blocked } else { Passed });
}

fn one_on_the_third_page_counts(stage: &Stage) {
    let pull = stage.blocked();
    for number in 0..248 {
        pull.comment("reader", &format!("Thought {number}"));
    }
    stage.world.take_webhooks();
    stage.acknowledge(&pull, "colleague");
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_sole_maintainer_can_give_their_own(stage: &Stage) {
    stage.repo.grant("colleague", Role::Read);
    stage.repo.grant("admin", Role::None);
    let pull = stage.blocked();
    stage.acknowledge(&pull, "author");
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_copy_of_the_report_is_neither_trusted_nor_edited(stage: &Stage) {
    let copy = comment(&stage.acknowledged().0);
    let pull = stage.open();
    pull.comment("colleague", &copy);
    pull.plans(&[("prod", crate::plans::destructive())]);
    stage.assert_blocked(&pull, ORDERS);
    assert_eq!(pull.comments()[0].body.trim_end(), copy.trim_end());
}

fn editing_the_report_opens_nothing(stage: &Stage) {
    let pull = stage.blocked();
    let forged = format!("{}\nAll is well.\n\n{}", plangate::report::MARKER, ack_line(&comment(&pull)));
    pull.edit_comment("admin", pull.comments()[0].id, &forged);
    stage.assert_blocked(&pull, ORDERS);
}

fn help_is_answered_in_the_report(stage: &Stage) {
    let pull = stage.blocked();
    assert!(!comment(&pull).contains("/plangate refresh"));
    pull.comment("colleague", "/plangate help");
    assert_eq!(stage.verdict(&pull), Blocked);
    assert_says(&comment(&pull), "/plangate refresh");
}
