//! Merge queues and trains plan several pull requests at once, against a base that has moved.

use plangate::discover::ci::State::Failed;
use plangate::gate::Verdict::{Blocked, Passed, Waiting};

use crate::plans::{INVOICES, ORDERS, deleting, destructive, harmless};
use crate::stage::{Stage, ack_line, assert_says};

stories!([app token enterprise]
    an_entry_without_plans_takes_its_members_verdicts,
    an_entry_whose_plan_job_fails_is_blocked,
    an_ejection_is_explained_and_can_be_answered,
);
stories!(servers a_destruction_passes_on_the_word_given_to_a_member_ahead, one_that_no_member_acknowledged_does_not);

fn an_entry_without_plans_takes_its_members_verdicts(stage: &Stage) {
    let (first, id) = stage.acknowledged();
    let entry = first.enqueue();
    stage.settle();
    assert_eq!(entry.check().unwrap().verdict, Waiting);
    stage.pass_seconds(61);
    stage.settle();
    assert_eq!(entry.check().unwrap().verdict, Passed);

    first.delete_comment(id);
    let entry = stage.open_with(harmless()).enqueue();
    entry.start_run(&["lint"]).finish_all();
    stage.settle();
    assert_eq!(entry.check().unwrap().verdict, Blocked);
    assert_says(&entry.check().unwrap().title, &format!("#{}", first.number));
}

fn an_entry_whose_plan_job_fails_is_blocked(stage: &Stage) {
    let entry = stage.open_with(harmless()).enqueue();
    entry.start_run(&["plan"]).finish("plan", Failed);
    stage.settle();
    assert_eq!(entry.check().unwrap().verdict, Blocked);
}

fn an_ejection_is_explained_and_can_be_answered(stage: &Stage) {
    let pull = stage.open_with(harmless());
    assert_eq!(stage.verdict(&pull), Passed);
    pull.enqueue().plans(&[("prod", destructive())]);
    stage.settle();
    let notice = pull.bot_comments().pop().unwrap();
    assert_says(&notice, ORDERS);
    assert_says(&notice, "queue");

    pull.comment("colleague", &ack_line(&notice));
    assert_eq!(stage.verdict(&pull), Passed);
    let entry = pull.enqueue();
    entry.plans(&[("prod", destructive())]);
    stage.settle();
    assert_eq!(entry.check().unwrap().verdict, Passed);
    assert_eq!(pull.bot_comments().len(), 1);
}

fn a_destruction_passes_on_the_word_given_to_a_member_ahead(stage: &Stage) {
    let second = stage.open_with(harmless());
    stage.acknowledged().0.enqueue().plans(&[("prod", destructive())]);
    let entry = second.enqueue();
    entry.plans(&[("prod", destructive())]);
    stage.settle();
    assert_eq!(entry.check().unwrap().verdict, Passed);
}

fn one_that_no_member_acknowledged_does_not(stage: &Stage) {
    let (pull, _) = stage.acknowledged();
    let entry = pull.enqueue();
    entry.plans(&[("prod", deleting(&[ORDERS, INVOICES]))]);
    stage.settle();
    assert_eq!(entry.check().unwrap().verdict, Blocked);
    assert_says(&pull.bot_comments().concat(), INVOICES);
}
