//! Several replicas of the real program on one PostgreSQL.

use std::net::SocketAddr;
use std::time::Duration;

use futures::future::join_all;
use plangate::gate::Verdict::{Blocked, Passed};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::database::Database;
use crate::program::{Program, serve};
use crate::standin::{Flavor, On, World};
use crate::support::{ack, assert_settled, eventually, get, metric, planned, repo, verdict};

async fn replica(world: &World, database_url: &str) -> Program {
    let folder = TempDir::new().unwrap();
    Program::start(serve(folder.path(), world.env()).env("PLANGATE_DATABASE_URL", database_url)).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_share_the_work_write_each_comment_once_and_outlive_a_kill() {
    let (world, database) = (World::start(Flavor::GitHubApp), Database::postgres().await);
    // All at once, so that they race to create the tables.
    let mut replicas = join_all((0..3).map(|_| replica(&world, &database.url))).await;
    world.delay(Duration::from_millis(10));
    let repos: Vec<_> = (0..4).map(|number| repo(&world, &format!("acme/infra-{number}"))).collect();
    let pulls: Vec<_> = repos.iter().cycle().take(24).map(|repo| planned(repo, &["orders"])).collect();
    for delivery in world.take_webhooks() {
        assert_eq!(join_all(replicas.iter().map(|replica| delivery.send(&replica.url))).await, [202; 3]);
    }
    eventually("every verdict", async || pulls.iter().all(|pull| verdict(pull) == Some(Blocked))).await;
    for replica in &replicas {
        assert!(metric(&replica.url, "verdicts_total", "").await > 0.0, "a replica did nothing");
    }

    let (accept, call) = (ack("orders"), world.pause(On::get("/permission")));
    pulls.iter().for_each(|pull| _ = pull.comment("colleague", &accept));
    for delivery in world.take_webhooks() {
        assert_eq!(delivery.send(&replicas[2].url).await, 202);
    }
    call.reached().await;
    replicas.truncate(1);
    call.resume();
    eventually("every pass", async || pulls.iter().all(|pull| verdict(pull) == Some(Passed))).await;
    pulls.iter().for_each(|pull| assert_settled(pull, Passed));
    let created = world.requests().into_iter().filter(|call| call.method == "POST" && call.path.ends_with("/comments"));
    assert_eq!(created.count(), pulls.len());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_unreachable_database_gives_503_until_it_is_back() {
    let (world, database) = (World::start(Flavor::GitHubToken), Database::postgres().await);
    let mut url: url::Url = database.url.parse().unwrap();
    let (cable, is_plugged) = relay(url.socket_addrs(|| None).unwrap()[0]).await;
    url.set_port(Some(cable.port())).unwrap();
    let program = replica(&world, url.as_str()).await;
    let status = async |path| get(&format!("{}{path}", program.url)).await.0;
    let pull = planned(&repo(&world, "acme/infra"), &["orders"]);
    let delivery = world.take_webhooks().remove(0);

    is_plugged.send_replace(false);
    assert_eq!((delivery.send(&program.url).await, status("/readyz").await, status("/healthz").await), (503, 503, 200));
    assert_eq!(metric(&program.url, "database_up", "").await, 0.0);

    is_plugged.send_replace(true);
    eventually("readiness", async || status("/readyz").await == 200).await;
    assert_eq!(delivery.send(&program.url).await, 202);
    eventually("the verdict", async || verdict(&pull) == Some(Blocked)).await;
}

/// Passes connections on while plugged in. Unplugged, it cuts them, and lets new ones hang.
async fn relay(to: SocketAddr) -> (SocketAddr, watch::Sender<bool>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let (switch, is_plugged) = watch::channel(true);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut is_plugged = is_plugged.clone();
            tokio::spawn(async move {
                drop(is_plugged.wait_for(|is_plugged| *is_plugged).await);
                let mut server = TcpStream::connect(to).await.unwrap();
                tokio::select! {
                    biased;
                    _ = is_plugged.changed() => {}
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                }
            });
        }
    });
    (address, switch)
}
