//! Drives the built program on loopback against the stand-in forge, and prints a Markdown table. Needs Linux.
//!
//! `cargo bench --bench server`; add `-- --small` for a quick check that it works. The stand-in and the load share the
//! machine with the server, so the figures are upper bounds.

#[path = "support/grow.rs"]
#[allow(dead_code)]
mod grow;
#[path = "../tests/standin/mod.rs"]
mod standin;

use std::io::{BufRead, BufReader, Cursor, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use futures::future::join_all;
use itertools::Itertools;
use plangate::gate::Verdict;
use standin::{Flavor, Pull, Repo, World};
use tempfile::TempDir;

const PLANGATE: &str = env!("CARGO_BIN_EXE_plangate");
const DEV: &[u8] = include_bytes!("../tests/plans/aws-rds-encryption/dev.json");
const PROD: &[u8] = include_bytes!("../tests/plans/aws-rds-encryption/prod.json");
const CASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/plans/aws-rds-encryption");
const FORGE_DELAY: Duration = Duration::from_millis(50);
const WEBHOOKS_A_SECOND: u32 = 200;
const LARGE_PLANS: usize = 10;

struct Scale {
    samples: usize,
    large_plan_resources: usize,
    webhooks: u32,
    repos: usize,
}

struct Server {
    url: String,
    child: Child,
    _folder: TempDir,
}

impl Server {
    fn start(world: &World, sweep_seconds: u32) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = Command::new(PLANGATE);
        command.arg("serve").current_dir(&folder).env_clear().envs(world.env()).stderr(Stdio::piped());
        command.env("PLANGATE_LISTEN", "127.0.0.1:0").env("PLANGATE_SWEEP_SECONDS", sweep_seconds.to_string());
        let mut child = command.spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = log.find_map(|line| Some(line.split_once("listening on ")?.1.split(' ').next()?.to_owned()));
        std::thread::spawn(move || log.filter(|line| !line.contains("INFO")).for_each(|line| eprintln!("{line}")));
        Self { url: url.expect("the server did not start"), child, _folder: folder }
    }

    async fn deliver(&self, world: &World) {
        for delivery in world.take_webhooks() {
            assert_eq!(delivery.send(&self.url).await, 202);
        }
    }

    async fn idle(&self, client: &reqwest::Client) {
        until(Duration::from_millis(100), async || {
            let metrics = client.get(format!("{}/metrics", self.url)).send().await.unwrap().text().await.unwrap();
            ["depth", "running", "failing"].iter().all(|gauge| metrics.contains(&format!("plangate_queue_{gauge} 0\n")))
        })
        .await;
    }

    fn peak_mebibytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kibibytes = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        kibibytes.unwrap().parse::<u64>().unwrap() / 1024
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

async fn until(every: Duration, mut has_happened: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !has_happened().await {
        assert!(start.elapsed() < Duration::from_mins(10), "the server did not settle");
        tokio::time::sleep(every).await;
    }
}

async fn reaches(pull: &Pull, verdict: Verdict) {
    until(Duration::from_millis(2), async || pull.check().is_some_and(|check| check.verdict == verdict)).await;
}

fn is_settled(pull: &Pull) -> bool {
    pull.check().is_some_and(|check| check.verdict != Verdict::Waiting)
}

fn repo(world: &World, number: usize) -> Repo {
    world.repo(&format!("acme/infra-{number}"), standin::Files::dir(format!("{CASE}/before")))
}

fn open(repo: &Repo) -> Pull {
    let files = standin::Files::dir(format!("{CASE}/after"));
    repo.open_pull("author", files.with("notes.txt", fastrand::u64(..).to_string()))
}

fn usual(repo: &Repo) -> Pull {
    let pull = open(repo);
    pull.plans(&[("dev", DEV), ("prod", PROD)]);
    pull
}

fn large(repos: &[Repo], plans: &[Vec<u8>]) -> Vec<Pull> {
    let pulls: Vec<_> = repos.iter().cycle().take(plans.len()).map(open).collect();
    for (pull, zip) in pulls.iter().zip(plans) {
        let run = pull.start_run(&["plan-prod"]);
        run.upload_unzipped("plan-prod", "tfplan-prod", zip.clone());
        run.finish_all();
    }
    pulls
}

/// Compressed, as CI would and the stand-in does not.
fn zipped(plan: Vec<u8>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("plan.json", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(&plan).unwrap();
    zip.finish().unwrap().into_inner()
}

fn percentile(times: &mut [Duration], share: f64) -> String {
    times.sort();
    format!("{:.1} ms", times[((times.len() - 1) as f64 * share).ceil() as usize].as_secs_f64() * 1e3)
}

/// Fetching a token or a signed address costs no quota.
fn calls(world: &World) -> usize {
    let is_free = |path: &str| path.contains("/access_tokens") || path.starts_with("/storage/");
    world.requests().iter().filter(|call| !is_free(&call.path)).count()
}

/// The first review of two usual plans in a repository that is new to the server, then an acknowledgement.
async fn one_pull_request(flavor: Flavor, scale: &Scale, client: &reqwest::Client) {
    let world = World::start(flavor);
    let server = Server::start(&world, 3600);
    server.idle(client).await;
    world.delay(FORGE_DELAY);
    let (mut reviews, mut acks, mut counts) = (Vec::new(), Vec::new(), (0, 0, 0));
    for number in 0..scale.samples {
        let pull = usual(&repo(&world, number));
        let last = world.take_webhooks().pop().unwrap();
        world.clear_requests();
        let start = Instant::now();
        assert_eq!(last.send(&server.url).await, 202);
        reaches(&pull, Verdict::Blocked).await;
        reviews.push(start.elapsed());
        server.idle(client).await;
        let (review_calls, comment) = (calls(&world), pull.bot_comments().remove(0));

        world.take_webhooks();
        pull.comment("colleague", comment[comment.find("/plangate ack").unwrap()..].lines().next().unwrap());
        world.clear_requests();
        let (start, downloads) = (Instant::now(), world.downloads());
        server.deliver(&world).await;
        reaches(&pull, Verdict::Passed).await;
        acks.push(start.elapsed());
        server.idle(client).await;
        counts = (review_calls, calls(&world), world.downloads() - downloads);
    }
    println!("| {flavor:?}: last webhook to verdict | {}; {} calls |", percentile(&mut reviews, 0.5), counts.0);
    let time = percentile(&mut acks, 0.5);
    println!("| {flavor:?}: an acknowledgement | {time}; {} calls, {} downloads |", counts.1, counts.2);
}

fn through_ci(flavor: Flavor, scale: &Scale) {
    let world = World::start(flavor);
    world.delay(FORGE_DELAY);
    let mut times = Vec::new();
    for number in 0..scale.samples {
        let (pull, folder) = (usual(&repo(&world, number)), TempDir::new().unwrap());
        let job = pull.job_env("workflow_run");
        world.clear_requests();
        let start = Instant::now();
        let output = Command::new(PLANGATE).arg("ci").current_dir(&folder).env_clear().envs(job).output().unwrap();
        times.push(start.elapsed());
        assert_eq!(pull.bot_comments().len(), 1, "{}", String::from_utf8_lossy(&output.stderr));
    }
    println!("| {flavor:?}: `plangate ci`, whole process | {}; {} calls |", percentile(&mut times, 0.5), calls(&world));
}

async fn idle_sweep(flavor: Flavor, client: &reqwest::Client) {
    let world = World::start(flavor);
    let server = Server::start(&world, 1);
    let repo = repo(&world, 0);
    let pulls = [usual(&repo), usual(&repo), usual(&repo)];
    server.deliver(&world).await;
    until(Duration::from_millis(20), async || pulls.iter().all(is_settled)).await;
    // The first sweeps revisit what plangate's own comments changed.
    tokio::time::sleep(Duration::from_secs(5)).await;
    server.idle(client).await;
    world.clear_requests();
    tokio::time::sleep(Duration::from_secs(3)).await;
    let kinds = world.requests().into_iter().map(|call| call.path).unique().count();
    println!("| {flavor:?}: an idle sweep of one repository | {kinds} calls |");
}

/// Each webhook is timed from when it was due to be sent, so a stalled server cannot hide its backlog.
async fn webhooks_under_load(scale: &Scale, plans: &[Vec<u8>], client: &reqwest::Client) {
    let world = World::start(Flavor::GitHubApp);
    let server = Server::start(&world, 3600);
    server.idle(client).await;
    world.delay(FORGE_DELAY);
    let repos: Vec<_> = (0..LARGE_PLANS).map(|number| repo(&world, number)).collect();
    let mut pulls: Vec<_> = repos.iter().map(usual).collect();
    let load = world.take_webhooks();
    pulls.extend(large(&repos, plans));
    server.deliver(&world).await;

    let start = tokio::time::Instant::now();
    let answers = (0..scale.webhooks).zip(load.iter().cycle()).map(async |(turn, delivery)| {
        let due = start + Duration::from_secs(1) * turn / WEBHOOKS_A_SECOND;
        tokio::time::sleep_until(due).await;
        let request = client.post(format!("{}{}", server.url, delivery.path)).headers(delivery.headers.clone());
        let answer = request.body(delivery.body.clone()).send().await;
        (due.elapsed(), answer.is_ok_and(|answer| answer.status() == 202))
    });
    let (mut times, accepted): (Vec<_>, Vec<_>) = join_all(answers).await.into_iter().unzip();
    until(Duration::from_millis(100), async || pulls.iter().all(is_settled)).await;
    println!(
        "| {} webhooks at {WEBHOOKS_A_SECOND} a second, during {LARGE_PLANS} large reviews | p50 {}, p99 {}; {} lost |",
        scale.webhooks,
        percentile(&mut times, 0.5),
        percentile(&mut times, 0.99),
        accepted.iter().filter(|accepted| !**accepted).count(),
    );
}

async fn many_pull_requests(scale: &Scale, plans: &[Vec<u8>]) {
    let world = World::start(Flavor::GitHubApp);
    let repos: Vec<_> = (0..scale.repos).map(|number| repo(&world, number)).collect();
    let mut pulls = large(&repos, plans);
    pulls.extend(repos.iter().cycle().take(scale.repos * 10 - pulls.len()).map(usual));
    world.delay(FORGE_DELAY);

    // No webhook is sent: the first sweep finds them all.
    let start = Instant::now();
    let server = Server::start(&world, 3600);
    until(Duration::from_millis(250), async || pulls.iter().all(is_settled)).await;
    assert!(pulls.iter().all(|pull| pull.bot_comments().len() == 1));
    println!(
        "| {} pull requests in {} repositories, {LARGE_PLANS} with a plan of {} resources | all settled in {:.1} s; peak {} MiB |",
        pulls.len(),
        repos.len(),
        scale.large_plan_resources,
        start.elapsed().as_secs_f64(),
        server.peak_mebibytes(),
    );
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let scale = match std::env::args().any(|argument| argument == "--small") {
        true => Scale { samples: 2, large_plan_resources: 100, webhooks: 200, repos: 3 },
        false => Scale { samples: 9, large_plan_resources: 10_000, webhooks: 2_000, repos: 100 },
    };
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    println!("| Work, with each forge call delayed by {FORGE_DELAY:?} | Result (times are medians) |\n|---|---|");
    for flavor in [Flavor::GitHubApp, Flavor::GitHubToken, Flavor::GitLab] {
        one_pull_request(flavor, &scale, &client).await;
        idle_sweep(flavor, &client).await;
    }
    for flavor in [Flavor::GitHubActions, Flavor::GitLab] {
        through_ci(flavor, &scale);
    }
    let plans: Vec<_> =
        (0..LARGE_PLANS).map(|seed| zipped(grow::grow(scale.large_plan_resources, 0.1, seed as u64))).collect();
    webhooks_under_load(&scale, &plans, &client).await;
    many_pull_requests(&scale, &plans).await;
}
