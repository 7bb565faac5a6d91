//! The real program: its start, its end, and its disk.

use std::collections::BTreeMap;
use std::process::Command;

use plangate::gate::Verdict::Blocked;
use plangate::server::Server;
use plangate::store::LEASE;
use serde_json::Value;
use tempfile::TempDir;

use crate::database::Database;
use crate::program::{PLANGATE, Program, configured, serve};
use crate::standin::{Fault, Flavor, On, World};
use crate::support::{assert_settled, deliver, eventually, get, metric, planned, repo, settings, verdict};

#[tokio::test]
async fn a_wrong_setting_stops_the_start_with_its_name() {
    let (world, folder) = (World::start(Flavor::GitHubToken), TempDir::new().unwrap());
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    std::fs::create_dir(folder.path().join("broken")).unwrap();
    std::fs::write(folder.path().join("broken/comment.hbs"), "{{#if}").unwrap();
    for (name, value) in [
        ("PLANGATE_LISTEN", "8080"),
        ("PLANGATE_LISTEN", &taken),
        ("PLANGATE_DATABASE_URL", "mysql://bot:hunter2@127.0.0.1/gate"),
        ("PLANGATE_DATABASE_URL", "sqlite:no/such/folder/plangate.db"),
        ("PLANGATE_DATABASE_URL_FILE", "no-such-file"),
        ("PLANGATE_SWEEP_SECONDS", "0"),
        ("PLANGATE_SWEEP_SECONDS", "5m"),
        ("PLANGATE_CACHE_MIB", "-1"),
        ("PLANGATE_LOG", "loud"),
        ("PLANGATE_LOG_FORMAT", "xml"),
        ("PLANGATE_TEMPLATES", "no-such-folder"),
        ("PLANGATE_TEMPLATES", "broken"),
        ("PLANGATE_GITHUB_WEBHOOK_SECRET", ""),
        ("PLANGATE_GITHUB_API_URL", "github"),
    ] {
        let mut settings = world.env();
        settings.insert(name.into(), value.into());
        let mut command = assert_cmd::Command::from_std(serve(folder.path(), settings));
        let output = command.timeout(std::time::Duration::from_secs(60)).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{name}={value}: {said}");
        assert!(said.contains(name) && !said.contains("hunter2"), "{name}={value}: {said}");
    }
}

#[tokio::test]
async fn a_kill_at_any_call_loses_no_webhook_and_doubles_no_comment() {
    for on in [On::any(), On::get("/zip"), On::post("/comments"), On::post("/statuses")] {
        let (world, folder, database) =
            (World::start(Flavor::GitHubToken), TempDir::new().unwrap(), Database::sqlite());
        let program =
            Program::start(serve(folder.path(), world.env()).env("PLANGATE_DATABASE_URL", &database.url)).await;
        let (repo, call) = (repo(&world, "acme/infra"), world.pause(on));
        let pull = planned(&repo, &["orders"]);
        deliver(&world, &program.url).await;
        call.reached().await;
        let last = planned(&repo, &["users"]);
        deliver(&world, &program.url).await;
        drop(program);
        call.resume();

        // The successor runs here, so that the lease's end need not be waited for. It does not sweep.
        let mut settings = settings(&world, &database);
        settings.bot.clock = plangate::bot::Clock::new(|| jiff::Timestamp::now() + LEASE);
        Server::start(settings).await.unwrap().settle().await.unwrap();
        assert_settled(&pull, Blocked);
        assert_settled(&last, Blocked);
    }
}

#[tokio::test]
async fn a_stop_lets_the_running_job_finish() {
    let (world, folder) = (World::start(Flavor::GitHubApp), TempDir::new().unwrap());
    let mut program = Program::start(&mut serve(folder.path(), world.env())).await;
    let download = world.pause(On::get("/zip"));
    let pull = planned(&repo(&world, "acme/infra"), &["orders"]);
    deliver(&world, &program.url).await;
    download.reached().await;

    program.ask_to_stop();
    program.logged_after("stopping").await;
    download.resume();
    assert!(program.exit().await.success());
    assert_settled(&pull, Blocked);
    assert!(folder.path().join("plangate.db").exists());
}

#[tokio::test]
async fn a_full_disk_gives_503_and_fails_readiness() {
    let (world, folder) = (World::start(Flavor::GitHubToken), TempDir::new().unwrap());
    // A limit on the size of files makes writes fail as a full disk does.
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"trap "" XFSZ; ulimit -f 600; exec "$0" "$@""#, PLANGATE]);
    let program = Program::start(&mut configured(shell, folder.path(), world.env())).await;
    let url = |path| format!("{}{path}", program.url);
    assert_eq!(get(&url("/readyz")).await.0, 200);

    planned(&repo(&world, "acme/infra"), &["orders"]);
    let delivery = world.take_webhooks().remove(0);
    eventually("a 503", async || delivery.send(&program.url).await == 503).await;
    eventually("a failing /readyz", async || get(&url("/readyz")).await.0 == 503).await;
    assert_eq!((delivery.send(&program.url).await, get(&url("/healthz")).await.0), (503, 200));
    assert!(program.log().contains("the database cannot be written"));
}

#[tokio::test]
async fn a_lasting_refusal_is_logged_once_with_its_fix_as_json() {
    let (world, folder) = (World::start(Flavor::GitHubToken), TempDir::new().unwrap());
    let more = [("PLANGATE_LOG_FORMAT", "json"), ("PLANGATE_SWEEP_SECONDS", "1")];
    let program = Program::start(serve(folder.path(), world.env()).envs(BTreeMap::from(more))).await;
    world.fail(Fault::Forbidden, On::post("/statuses"));
    let pull = planned(&repo(&world, "acme/infra"), &["orders"]);
    deliver(&world, &program.url).await;
    eventually("three refusals", async || metric(&program.url, "jobs_total", "denied").await >= 3.0).await;
    world.heal();
    eventually("the verdict", async || verdict(&pull) == Some(Blocked)).await;

    let lines: Vec<Value> = program.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [error] = lines.iter().filter(|line| line["level"] == "ERROR").collect::<Vec<_>>()[..] else {
        panic!("not one error: {}", program.log())
    };
    assert_eq!((&error["span"]["repo"], &error["span"]["pull"]), (&"acme/infra".into(), &pull.number.into()));
    assert!(error["message"].as_str().unwrap().contains("statuses: write"), "{error}");
}
