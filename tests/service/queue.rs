//! The store's promises, on SQLite and PostgreSQL.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use jiff::Timestamp;
use plangate::forge::{Key, Kind, Repo, Subject};
use plangate::store::{Claim, Job, LEASE, Location, MOST_RUNNING_IN_A_REPO, Seen, Store};

use crate::database::{Database, on_both_databases};

on_both_databases![
    a_burst_of_marks_is_one_job_at_the_earliest_time,
    a_job_marked_during_its_run_runs_once_more,
    a_dead_workers_job_returns_when_its_lease_ends,
    a_renewed_lease_keeps_others_away,
    attempts_count_failures_until_a_success_or_a_webhook,
    a_webhook_goes_before_background_work,
    one_repository_cannot_take_every_worker,
    keeping_a_recurring_job_never_delays_or_repeats_it,
    jobs_and_what_was_seen_survive_a_restart,
    racing_workers_never_overlap_and_lose_no_mark,
];

fn at(seconds: u64) -> Timestamp {
    Timestamp::from_second(1_800_000_000).unwrap() + Duration::from_secs(seconds)
}

fn pull(repo: &str, number: u64) -> Job {
    Job::Reconcile(Key { forge: Kind::GitHub, repo: Repo(repo.into()), subject: Subject::Pull(number) })
}

async fn open(database: &Database) -> Store {
    Store::open(&database.location()).await.unwrap()
}

async fn claim(store: &Store, seconds: u64) -> Option<Claim> {
    store.claim(at(seconds)).await.unwrap()
}

async fn a_burst_of_marks_is_one_job_at_the_earliest_time(database: Database) {
    let store = open(&database).await;
    for seconds in [30, 10, 20] {
        store.schedule(&pull("a/b", 1), at(seconds)).await.unwrap();
    }
    assert!(claim(&store, 9).await.is_none());
    assert_eq!(store.backlog(at(9)).await.unwrap().next_reconcile_at, Some(at(10)));
    let backlog = store.backlog(at(12)).await.unwrap();
    assert_eq!((backlog.due, backlog.oldest_due_at), (1, Some(at(10))));

    let run = claim(&store, 10).await.unwrap();
    store.finish(&run, at(10)).await.unwrap();
    assert!(claim(&store, 1000).await.is_none());
}

async fn a_job_marked_during_its_run_runs_once_more(database: Database) {
    let store = open(&database).await;
    store.mark(&pull("a/b", 1), at(0)).await.unwrap();
    let first = claim(&store, 0).await.unwrap();
    for seconds in 1..5 {
        store.mark(&pull("a/b", 1), at(seconds)).await.unwrap();
    }
    assert!(claim(&store, 5).await.is_none(), "it is still running");
    store.finish(&first, at(5)).await.unwrap();

    let second = claim(&store, 5).await.unwrap();
    assert_eq!((first.asked_at, second.asked_at), (Some(at(0)), Some(at(1))));
    store.mark(&pull("a/b", 1), at(6)).await.unwrap();
    store.retry(&second, at(500)).await.unwrap();
    let third = claim(&store, 6).await.expect("a webhook does not wait out the back-off");
    store.finish(&third, at(6)).await.unwrap();
    assert!(claim(&store, 1000).await.is_none());
}

async fn a_dead_workers_job_returns_when_its_lease_ends(database: Database) {
    let store = open(&database).await;
    store.mark(&pull("a/b", 1), at(0)).await.unwrap();
    let stalled = claim(&store, 0).await.unwrap();
    assert!(claim(&store, LEASE.as_secs() - 1).await.is_none());
    let successor = claim(&store, LEASE.as_secs()).await.unwrap();

    assert!(!store.renew(&stalled, at(21)).await.unwrap());
    store.finish(&stalled, at(21)).await.unwrap();
    store.retry(&stalled, at(21)).await.unwrap();
    assert!(claim(&store, 21).await.is_none());
    assert!(store.renew(&successor, at(21)).await.unwrap());
}

async fn a_renewed_lease_keeps_others_away(database: Database) {
    let store = open(&database).await;
    store.mark(&pull("a/b", 1), at(0)).await.unwrap();
    let run = claim(&store, 0).await.unwrap();
    assert!(store.renew(&run, at(15)).await.unwrap());
    assert!(claim(&store, 34).await.is_none());
    assert_eq!(store.backlog(at(34)).await.unwrap().running, 1);
    assert!(claim(&store, 35).await.is_some());
}

async fn attempts_count_failures_until_a_success_or_a_webhook(database: Database) {
    let (store, job) = (open(&database).await, pull("a/b", 1));
    store.mark(&job, at(0)).await.unwrap();
    for attempt in 1..=3 {
        let run = claim(&store, 0).await.unwrap();
        assert_eq!((run.attempts, run.asked_at), (attempt, Some(at(0))));
        store.retry(&run, at(0)).await.unwrap();
        store.schedule(&job, at(0)).await.unwrap();
    }
    assert_eq!(store.backlog(at(0)).await.unwrap().failing, 1);
    store.mark(&job, at(0)).await.unwrap();
    let run = claim(&store, 0).await.unwrap();
    assert_eq!(run.attempts, 1);
    store.repeat(&run, at(60)).await.unwrap();
    assert!(claim(&store, 59).await.is_none());
    let poll = claim(&store, 60).await.unwrap();
    assert_eq!((poll.attempts, poll.asked_at), (1, None));
}

async fn a_webhook_goes_before_background_work(database: Database) {
    let store = open(&database).await;
    store.schedule(&pull("a/b", 1), at(0)).await.unwrap();
    store.mark(&pull("a/b", 2), at(6)).await.unwrap();
    store.mark(&pull("a/b", 3), at(5)).await.unwrap();
    for number in [3, 2, 1] {
        assert_eq!(claim(&store, 9).await.unwrap().job, pull("a/b", number));
    }
}

async fn one_repository_cannot_take_every_worker(database: Database) {
    let store = open(&database).await;
    for number in 0..20 {
        store.mark(&pull("busy/repo", number), at(0)).await.unwrap();
    }
    store.mark(&pull("quiet/repo", 1), at(1)).await.unwrap();
    for _ in 0..MOST_RUNNING_IN_A_REPO {
        assert_eq!(claim(&store, 2).await.unwrap().job.repo().unwrap().0, "busy/repo");
    }
    assert_eq!(claim(&store, 2).await.unwrap().job, pull("quiet/repo", 1));
    assert!(claim(&store, 2).await.is_none());
}

async fn keeping_a_recurring_job_never_delays_or_repeats_it(database: Database) {
    let (store, sweep) = (open(&database).await, Job::Sweep(Kind::GitLab, Repo("7".into())));
    store.schedule(&pull("a/b", 1), at(9000)).await.unwrap();
    for seconds in [500, 300, 400] {
        store.keep(&sweep, at(seconds)).await.unwrap();
    }
    let run = claim(&store, 300).await.unwrap();
    store.keep(&sweep, at(301)).await.unwrap();
    store.repeat(&run, at(600)).await.unwrap();
    assert!(claim(&store, 599).await.is_none());

    store.hasten_sweeps(at(310)).await.unwrap();
    assert_eq!(claim(&store, 310).await.unwrap().job, sweep);
    assert!(claim(&store, 310).await.is_none());
}

async fn jobs_and_what_was_seen_survive_a_restart(database: Database) {
    let repo = Repo("it's \"odd\"; \0 é".into());
    let seen = |number| Seen {
        number,
        head: "abc".into(),
        updated_at: at(1),
        checked_at: at(2),
        settled: true,
        acknowledgements: Some("digest".into()),
    };
    let store = open(&database).await;
    store.mark(&pull(&repo.0, u64::MAX), at(0)).await.unwrap();
    store.remember(Kind::GitHub, &repo, &seen(u64::MAX)).await.unwrap();
    store.close().await;

    let store = open(&database).await;
    store.probe().await.unwrap();
    assert_eq!(claim(&store, 0).await.unwrap().job, pull(&repo.0, u64::MAX));
    assert_eq!(store.seen(Kind::GitHub, &repo).await.unwrap(), [seen(u64::MAX)]);
    assert_eq!(store.seen(Kind::Gitea, &repo).await.unwrap(), []);

    store.remember(Kind::GitHub, &repo, &seen(2)).await.unwrap();
    assert!(store.left_behind(Kind::GitHub, &repo, 2, Some("abc")).await.unwrap().is_empty());
    assert_eq!(store.left_behind(Kind::GitHub, &repo, 2, None).await.unwrap(), [u64::MAX]);
    store.forget(Kind::GitHub, &repo, u64::MAX).await.unwrap();
    store.unsettle(Kind::GitHub, &repo, 2).await.unwrap();
    assert_eq!(store.seen(Kind::GitHub, &repo).await.unwrap(), [Seen { settled: false, ..seen(2) }]);
    store.forget_repo(Kind::GitHub, &repo).await.unwrap();
    assert_eq!(store.seen(Kind::GitHub, &repo).await.unwrap(), []);
}

async fn racing_workers_never_overlap_and_lose_no_mark(database: Database) {
    #[derive(Default)]
    struct Watched {
        running: AtomicBool,
        marks: AtomicU64,
        marks_served: AtomicU64,
    }
    let pulls: Arc<[Watched; 6]> = Arc::default();
    let all_marked = Arc::new(AtomicBool::new(false));
    let replicas = [open(&database).await, open(&database).await];

    let mut workers = tokio::task::JoinSet::new();
    for store in replicas.iter().cycle().take(8) {
        let (store, pulls, all_marked) = (store.clone(), Arc::clone(&pulls), Arc::clone(&all_marked));
        workers.spawn(async move {
            while !all_marked.load(SeqCst) || store.backlog(at(0)).await.unwrap().next_reconcile_at.is_some() {
                let Some(run) = claim(&store, 0).await else {
                    tokio::time::sleep(Duration::from_millis(2)).await;
                    continue;
                };
                let Job::Reconcile(Key { subject: Subject::Pull(number), .. }) = run.job else { unreachable!() };
                let pull = &pulls[number as usize];
                assert!(!pull.running.swap(true, SeqCst), "two workers hold one job");
                pull.marks_served.store(pull.marks.load(SeqCst), SeqCst);
                assert!(store.renew(&run, at(0)).await.unwrap(), "another worker took the lease");
                pull.running.store(false, SeqCst);
                store.finish(&run, at(0)).await.unwrap();
            }
        });
    }
    for turn in 0..400 {
        let number = turn % pulls.len();
        pulls[number].marks.fetch_add(1, SeqCst);
        replicas[turn % 2].mark(&pull("a/b", number as u64), at(0)).await.unwrap();
    }
    all_marked.store(true, SeqCst);
    while let Some(worker) = workers.join_next().await {
        worker.unwrap();
    }
    for pull in pulls.iter() {
        assert_eq!(pull.marks_served.load(SeqCst), pull.marks.load(SeqCst));
    }
}

#[test]
fn a_location_prints_without_its_password() {
    for (url, shown) in [
        ("postgres://bot:hunter2@db:5432/gate?password=hunter2", "PostgreSQL at db/gate"),
        ("sqlite:///var/lib/a%20b.db?mode=rwc", "SQLite in /var/lib/a b.db"),
        ("sqlite://plangate.db", "SQLite in plangate.db"),
        ("sqlite::memory:", "SQLite in memory"),
    ] {
        let location: Location = url.parse().unwrap();
        assert_eq!(location.to_string(), shown);
        assert!(!format!("{location:?}").contains("hunter2"));
    }
    for wrong in ["mysql://db/gate", "plangate.db", "sqlite:", "postgres://bot:12/hunter2@db/gate"] {
        assert!(wrong.parse::<Location>().is_err(), "{wrong}");
    }
}
