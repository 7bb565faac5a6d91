//! Pull requests move: back, to another base, out of sight and onto each other's commits.

use plangate::gate::Verdict::{Blocked, Passed};

use crate::plans::{ORDERS, destructive, harmless};
use crate::stage::{Always, Stage, assert_says, comment};
use crate::standin::On;

stories!(everywhere a_force_push_back_brings_back_the_old_verdict, a_retarget_needs_a_push);
stories!(servers
    a_closed_pull_request_is_left_alone_until_it_reopens,
    a_slow_worker_writes_nothing_after_a_push,
    a_worker_that_lost_its_lease_writes_nothing,
);
stories!([app token enterprise] the_worse_of_two_pull_requests_stands_on_their_commit, each_is_judged_on_its_own_runs);

fn a_force_push_back_brings_back_the_old_verdict(stage: &Stage) {
    let pull = stage.blocked();
    let old = pull.head();
    pull.push(stage.edit());
    pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
    stage.pass_seconds(5);
    pull.force_push(&old);
    if stage.is_gitlab() {
        pull.plans(&[("prod", destructive())]);
    }
    stage.assert_blocked(&pull, ORDERS);
}

fn a_retarget_needs_a_push(stage: &Stage) {
    stage.repo.commit("release", [("README.md", "# Release\n")]);
    let pull = stage.open();
    let run = pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
    // Within one second, only a surviving artifact tells that the run came first.
    stage.pass_seconds(stage.is_gitlab().into());
    pull.retarget("release");
    stage.assert_blocked(&pull, "The base branch was changed");

    stage.pass_seconds(5);
    run.rerun(&["plan-prod"]);
    run.upload_plan("prod", harmless());
    run.finish_all();
    stage.assert_blocked(&pull, "Push a commit");

    pull.push(stage.edit());
    pull.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&pull), Passed);
}

fn a_closed_pull_request_is_left_alone_until_it_reopens(stage: &Stage) {
    let (pull, id) = stage.acknowledged();
    pull.close();
    stage.world.clear_requests();
    pull.delete_comment(id);
    stage.sweep();
    assert_eq!(stage.writes(), [] as [String; 0]);
    pull.reopen();
    stage.assert_blocked(&pull, ORDERS);
}

fn a_slow_worker_writes_nothing_after_a_push(stage: &Stage) {
    let pull = stage.open_with(harmless());
    let (bot, key) = (stage.new_bot(), stage.key(&pull));
    let download = stage.world.pause(On::get(if stage.is_gitlab() { "/artifacts" } else { "/zip" }));
    let push = async {
        download.reached().await;
        pull.push(stage.edit());
        pull.plans(&[("prod", destructive())]);
        download.resume();
    };
    let (outcome, ()) = stage.runtime.block_on(async { tokio::join!(bot.reconcile(&key, &Always), push) });
    assert!(outcome.unwrap().again.is_some());
    assert_eq!(stage.writes(), [] as [String; 0]);
    stage.assert_blocked(&pull, ORDERS);
}

fn a_worker_that_lost_its_lease_writes_nothing(stage: &Stage) {
    struct Lost;

    #[async_trait::async_trait]
    impl plangate::bot::Permit for Lost {
        async fn confirm(&self) -> plangate::forge::Result<()> {
            Err(plangate::forge::Error::Retry { what: "the lease is lost".into(), after: None })
        }
    }

    let pull = stage.open_with(harmless());
    let bot = stage.new_bot();
    assert!(stage.runtime.block_on(bot.reconcile(&stage.key(&pull), &Lost)).is_err());
    assert_eq!(stage.writes(), [] as [String; 0]);
}

fn the_worse_of_two_pull_requests_stands_on_their_commit(stage: &Stage) {
    stage.repo.commit("release", [("README.md", "# Release\n")]);
    let (first, _) = stage.acknowledged();
    let second = stage.repo.open_pull_at("author", &first.head(), "release");
    second.plans(&[("prod", destructive())]);
    stage.assert_blocked(&second, ORDERS);
    assert_eq!(stage.verdict(&first), Blocked);
    assert_says(&first.check().unwrap().title, &format!("#{}", second.number));
    second.close();
    assert_eq!(stage.verdict(&first), Passed);
}

fn each_is_judged_on_its_own_runs(stage: &Stage) {
    stage.repo.commit("release", [("README.md", "# Release\n")]);
    let first = stage.blocked();
    stage.pass_seconds(5);
    let second = stage.repo.open_pull_at("author", &first.head(), "release");
    second.plans(&[("prod", harmless())]);
    assert_eq!(stage.verdict(&second), Blocked);
    assert!(!comment(&second).contains(ORDERS));
    first.push(stage.edit());
    assert_eq!(stage.verdict(&second), Passed);
}
