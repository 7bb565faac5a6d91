//! How many calls a verdict costs.

use plangate::gate::Verdict::{self, Blocked, Passed};

use crate::main_story::{encryption_plans, open_encryption};
use crate::plans::destructive;
use crate::stage::{Always, Stage};
use crate::standin::Pull;

stories!([app token enterprise] a_first_review_takes_20_calls_and_an_acknowledgement_12);
stories!([gitlab] so_does_each_reconcile_on_gitlab);
stories!([actions] a_job_takes_20_calls_and_one_more_for_each_further_plan);

/// Calls to the API, which the second step of a download is not.
#[track_caller]
fn assert_calls(stage: &Stage, most: usize) {
    let requests = stage.world.requests().into_iter().filter(|request| !request.path.starts_with("/storage/"));
    let calls: Vec<_> = requests.map(|request| format!("{} {}", request.method, request.path)).collect();
    assert!(calls.len() <= most, "{calls:#?}");
}

fn assert_budgets(stage: &Stage, look: impl Fn(&Pull) -> Option<Verdict>) {
    // Signing in is paid once, not for each review.
    look(&stage.open_with(destructive()));
    let pull = open_encryption(stage);
    pull.plans(&encryption_plans());
    stage.world.clear_requests();
    assert_eq!(look(&pull), Some(Blocked));
    assert_calls(stage, 20);

    stage.acknowledge(&pull, "colleague");
    stage.world.clear_requests();
    let downloads = stage.world.downloads();
    assert_eq!(look(&pull), Some(Passed));
    assert_calls(stage, 12);
    assert_eq!(stage.world.downloads(), downloads);
}

fn a_first_review_takes_20_calls_and_an_acknowledgement_12(stage: &Stage) {
    assert_budgets(stage, |pull| stage.settled(pull));
}

/// There a status changes the pipeline's own, and that event brings a further reconcile, which writes nothing.
fn so_does_each_reconcile_on_gitlab(stage: &Stage) {
    let bot = stage.new_bot();
    assert_budgets(stage, |pull| stage.runtime.block_on(bot.reconcile(&stage.key(pull), &Always)).unwrap().verdict);
}

fn a_job_takes_20_calls_and_one_more_for_each_further_plan(stage: &Stage) {
    for further in [0, 10] {
        let pull = open_encryption(stage);
        let names: Vec<_> = (0..further).map(|n| format!("extra{n}")).collect();
        let more = names.iter().map(|name| (name.as_str(), encryption_plans().remove(0).1));
        pull.plans(&encryption_plans().into_iter().chain(more).collect::<Vec<_>>());
        // The gate workflow's own run is among those that are read.
        pull.job_env("pull_request_target");
        stage.world.clear_requests();
        assert_eq!(stage.verdict(&pull), Blocked);
        assert_calls(stage, 20 + further);
    }
}
