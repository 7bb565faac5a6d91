//! One random history: two replicas on one database, and everything that can go wrong around them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use plangate::forge::{Forge, Kind};
use plangate::gate::Verdict;
use plangate::server::{DEFAULT_SWEEP, Server, Settings};
use plangate::store::LEASE;

use super::Tally;
use super::model::{Ci, Moment, may_pass};
use super::people::{People, Sign};
use crate::database::Database;
use crate::standin::{Delivery, Fault, Flavor, On, Repo, World};
use crate::support::{clock, verdict};

const SECOND: Duration = Duration::from_secs(1);
const POLICY: &str = "plans:\n  - { name: prod }\n";

/// What histories share, as it is slow to make.
pub struct Stage {
    pub flavor: Flavor,
    world: World,
    forge: Arc<dyn Forge>,
}

impl Stage {
    pub fn new(flavor: Flavor) -> Self {
        let world = World::start(flavor);
        Self { flavor, forge: world.forge(), world }
    }

    async fn replica(&self, database: &Database) -> Arc<Server> {
        let mut settings = Settings::new(vec![(Arc::clone(&self.forge), self.world.webhook())]);
        settings.database = database.location();
        settings.bot.clock = clock(&self.world);
        Arc::new(Server::start(settings).await.unwrap())
    }
}

pub struct History<'a> {
    pub diary: Vec<String>,
    pub tally: Tally,
    stage: &'a Stage,
    rng: Rng,
    repo: Repo,
    people: People,
    database: Database,
    replicas: [Arc<Server>; 2],
    late: Vec<Delivery>,
    /// Every state since the running jobs began.
    moments: Vec<Moment>,
    /// How many of each commit's statuses have been checked.
    checked: BTreeMap<String, usize>,
    /// The database has heard of the repository.
    is_known: bool,
    /// Something has happened that only a recheck can find.
    is_unannounced: bool,
    /// A refusal may have put the repository's sweep off for an hour.
    was_refused: bool,
}

/// The promise that was broken.
type Checked = Result<(), String>;

impl<'a> History<'a> {
    pub async fn begin(stage: &'a Stage, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let files = [("main.tf", "# base\n"), (".plangate.yml", if rng.bool() { POLICY } else { "enforce: true\n" })];
        let repo = stage.world.repo(&format!("acme/history-{seed}"), files);
        let database = Database::sqlite();
        let people = People::open(&stage.world, &repo);
        Self {
            replicas: [stage.replica(&database).await, stage.replica(&database).await],
            moments: vec![people.moment()],
            diary: vec![format!("open at {:.7}, with the policy {:?}", people.moment().head, files[1].1)],
            tally: Tally::default(),
            late: Vec::new(),
            checked: BTreeMap::new(),
            is_known: false,
            is_unannounced: false,
            was_refused: false,
            stage,
            rng,
            repo,
            people,
            database,
        }
    }

    pub async fn play(&mut self) -> Checked {
        let start = self.people.start(&mut self.rng).unwrap();
        self.announce(start).await;
        if let Some(end) = self.people.wind_up(&mut self.rng) {
            self.announce(end).await;
        }
        for _ in 0..self.rng.usize(2..=4) {
            self.act(1..=3).await;
            let replica = self.rng.usize(..2);
            match self.rng.u8(..20) {
                0..4 => self.work(replica).await,
                4..7 => self.rest(replica).await,
                7..11 => self.work_amid_faults(replica).await,
                11..19 => self.work_interrupted(replica).await,
                _ => self.delete_database().await,
            }
            self.check_passes()?;
            let pause = self.rng.choice([0, 0, 1, 3, 25, 70, 301]).unwrap();
            self.diary.push(format!("{pause} s go by"));
            self.stage.world.advance(pause * SECOND);
        }
        self.check_end().await
    }

    pub fn clear_stage(&self) {
        let world = &self.stage.world;
        self.repo.remove();
        world.take_webhooks();
        world.clear_requests();
    }

    async fn act(&mut self, how_often: std::ops::RangeInclusive<usize>) {
        for _ in 0..self.rng.usize(how_often) {
            let act = self.people.act(&mut self.rng);
            self.announce(act).await;
        }
    }

    async fn announce(&mut self, (what, sign): (String, Sign)) {
        self.moments.push(self.people.moment());
        self.is_unannounced |= matches!(sign, Sign::WebhookOnly | Sign::None);
        let mut deliveries = self.stage.world.take_webhooks();
        let fate = self.rng.choice(["delivered", "delivered", "delivered", "repeated", "late", "lost"]).unwrap();
        match fate {
            "lost" => deliveries.clear(),
            "late" => self.late.append(&mut deliveries),
            "repeated" => self.late.extend(deliveries.iter().cloned()),
            _ => {}
        }
        if !deliveries.is_empty() && matches!(sign, Sign::WebhookOnly | Sign::WebhookOrSweep) {
            (self.is_known, self.is_unannounced) = (true, false);
        }
        if self.rng.u8(..4) == 0 {
            deliveries.extend(self.late.pop());
        }
        self.diary.push(format!("{what} ({fate})"));
        self.tally.add(fate);
        self.send(deliveries).await;
    }

    async fn send(&mut self, mut deliveries: Vec<Delivery>) {
        self.rng.shuffle(&mut deliveries);
        for delivery in deliveries {
            // GitLab's signatures run out, so a very late one is refused.
            let status = delivery.send(&self.replicas[self.rng.usize(..2)].url()).await;
            assert!(matches!(status, 202 | 401), "a webhook got {status}");
        }
    }

    async fn work(&mut self, replica: usize) {
        self.replicas[replica].settle().await.unwrap();
        self.diary.push(format!("replica {replica} works: {:?}", verdict(&self.people.pull)));
    }

    /// Leaves nothing in the queue that would find the next act by chance.
    async fn rest(&mut self, replica: usize) {
        self.work(replica).await;
        self.stage.world.advance(DEFAULT_SWEEP);
        self.diary.push("a sweep's time goes by".into());
        self.work(replica).await;
    }

    async fn work_amid_faults(&mut self, replica: usize) {
        let (name, fault) = match self.rng.u8(..10) {
            0..3 => ("server error", Fault::ServerError),
            3..5 => ("dropped connection", Fault::Dropped),
            5..7 => ("stored, then failed", Fault::StoredThenFailed),
            7 => ("rate limit", Fault::RateLimit(40)),
            8 => ("secondary rate limit", Fault::SecondaryRateLimit(40)),
            _ => ("refusal", Fault::Forbidden),
        };
        self.was_refused |= name == "refusal";
        let (call, on) = self.some_call();
        self.stage.world.fail(fault, on.times(self.rng.choice([1, 3, 100]).unwrap()));
        if self.rng.u8(..8) == 0 {
            self.stage.world.expire_tokens();
        }
        self.diary.push(format!("{name} on {call}"));
        self.tally.add("faults");
        self.work(replica).await;
        self.stage.world.heal();
    }

    /// One call hangs while the world moves on. Its worker then goes on, dies, or finds that it has been replaced.
    async fn work_interrupted(&mut self, replica: usize) {
        let (call, on) = self.some_call();
        let (paused, server) = (self.stage.world.pause(on), Arc::clone(&self.replicas[replica]));
        let mut work = tokio::spawn(async move { server.settle().await.unwrap() });
        tokio::select! {
            () = paused.reached() => self.diary.push(format!("replica {replica} hangs at {call}")),
            done = &mut work => {
                done.unwrap();
                self.diary.push(format!("replica {replica} works: {:?}", verdict(&self.people.pull)));
                return paused.resume();
            }
        }
        self.act(0..=3).await;
        let ending = self.rng.choice(["crashes", "overtaken", "interleaved"]).unwrap();
        self.tally.add(ending);
        if ending == "crashes" {
            work.abort();
            drop(work.await);
            self.replicas[replica] = self.stage.replica(&self.database).await;
            paused.resume();
            // Whatever the dead worker had sent lands before this answer comes.
            drop(self.stage.forge.pull(&self.repo.key(), self.people.pull.number).await);
        } else {
            if ending == "overtaken" {
                self.stage.world.advance(LEASE + SECOND);
            }
            self.work(1 - replica).await;
            paused.resume();
            work.await.unwrap();
        }
        self.diary.push(format!("replica {replica}: {ending}; {:?}", verdict(&self.people.pull)));
    }

    async fn delete_database(&mut self) {
        self.database = Database::sqlite();
        self.replicas = [self.stage.replica(&self.database).await, self.stage.replica(&self.database).await];
        self.replicas[0].sweep().await.unwrap();
        self.is_known = self.stage.flavor == Flavor::GitHubApp;
        self.diary.push("the database is deleted, and both replicas restart".into());
        self.tally.add("deleted databases");
    }

    fn some_call(&mut self) -> (String, On) {
        let (reads, writes): (&[_], &[_]) = match self.stage.forge.kind() {
            Kind::GitLab => (
                &["/merge_requests", "/jobs", "/artifacts", "/notes", "/members", "/statuses"],
                &["/notes", "/statuses"],
            ),
            _ if self.stage.flavor == Flavor::GitHubApp => (GITHUB_READS, &["/comments", "/check-runs"]),
            _ => (GITHUB_READS, &["/comments", "/statuses"]),
        };
        match (self.rng.u8(..10), self.rng.choice(reads).unwrap(), self.rng.choice(writes).unwrap()) {
            (0..6, read, _) => (format!("GET {read}"), On::get(read)),
            (6..8, _, write) => (format!("POST {write}"), On::post(write)),
            _ => ("any write".into(), On::writes()),
        }
    }

    /// Never wrongly open. To be called when no job is running.
    fn check_passes(&mut self) -> Checked {
        for commit in self.people.commits() {
            let (written, checked) = (self.repo.verdicts_at(commit), self.checked.entry(commit.into()).or_default());
            if written[*checked..].contains(&Verdict::Passed) {
                self.tally.add("passes checked");
                if !may_pass(commit, &self.moments) {
                    return Err(format!("passed {commit:.7}, which it can only have read as {:?}", self.moments));
                }
            }
            *checked = written.len();
        }
        self.moments = vec![self.people.moment()];
        Ok(())
    }

    /// Never stuck.
    async fn check_end(&mut self) -> Checked {
        self.act(0..=1).await;
        while let Some(act) = self.people.wind_up(&mut self.rng) {
            self.announce(act).await;
        }
        self.moments = vec![self.people.moment()];
        if !self.is_known {
            self.diary.push("the repository's first webhook: /plangate refresh".into());
            self.people.pull.comment("author", "/plangate refresh");
            self.send(self.stage.world.take_webhooks()).await;
        }
        let end = self.people.moment();
        let needs_an_hour = self.is_unannounced || self.was_refused || end.ci == Ci::NotStarted;
        self.tally.add(if needs_an_hour { "settled within an hour" } else { "settled within a sweep" });
        for time in [if needs_an_hour { Duration::from_mins(61) } else { DEFAULT_SWEEP }, 2 * SECOND] {
            self.stage.world.advance(time);
            self.diary.push(format!("{time:?} go by"));
            self.work(0).await;
            self.check_passes()?;
        }
        let found = (verdict(&self.people.pull), self.people.pull.bot_comments().len());
        // GitLab keeps a status on a pipeline, and refuses the merge itself while there is none.
        let has_room_for_status = self.stage.flavor != Flavor::GitLab || end.ci != Ci::NotStarted;
        if found != (has_room_for_status.then(|| end.final_verdict()), 1) {
            return Err(format!("ended with the verdict and comments {found:?} for {end:?}"));
        }
        self.tally.add(if found.0 == Some(Verdict::Passed) { "ended passed" } else { "ended blocked" });
        Ok(())
    }
}

const GITHUB_READS: &[&str] =
    &["/pulls", "/actions/runs", "/jobs", "/artifacts", "/zip", "/comments", "/permission", "/commits/"];
