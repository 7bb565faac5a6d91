//! `/setup`: from no settings to a working GitHub App.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use plangate::gate::Verdict::Blocked;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::browser::Browser;
use crate::program::{Program, serve};
use crate::standin::{Fault, Flavor, On, World};
use crate::support::{client, deliver, eventually, get, planned, repo, verdict};

const API_URL: &str = "PLANGATE_GITHUB_API_URL";
const FILE: &str = "plangate-github-app.json";

async fn unconfigured(world: &World, folder: &Path) -> (Program, String) {
    let settings = BTreeMap::from([(API_URL.into(), world.env()[API_URL].clone())]);
    let mut program = Program::start(&mut serve(folder, settings)).await;
    let link = program.logged_after("open ").await;
    (program, link)
}

/// Submits the page's form as a browser without scripts would, and follows GitHub's redirect.
async fn submit(page: &str) -> (u16, String) {
    let body = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("manifest", &attribute(page, "name=\"manifest\" value"))
        .finish();
    let form = client().post(attribute(page, "action")).header("content-type", "application/x-www-form-urlencoded");
    let answer = form.body(body).send().await.unwrap();
    (answer.status().as_u16(), answer.text().await.unwrap())
}

fn attribute(page: &str, name: &str) -> String {
    let value = page.split_once(&format!("{name}=\"")).unwrap().1.split('"').next().unwrap();
    value.replace("&quot;", "\"")
}

async fn assert_serves(world: &World, program: &Program, name: &str) {
    let pull = planned(&repo(world, name), &["orders"]);
    deliver(world, &program.url).await;
    eventually("the verdict", async || verdict(&pull) == Some(Blocked)).await;
}

#[tokio::test]
async fn the_link_creates_an_app_that_serves_at_once_and_after_a_restart() {
    let (world, folder) = (World::start(Flavor::GitHubApp), TempDir::new().unwrap());
    let (program, link) = unconfigured(&world, folder.path()).await;
    let (_, page) = get(&link).await;
    let manifest: Value = serde_json::from_str(&attribute(&page, "name=\"manifest\" value")).unwrap();
    assert_eq!(manifest["hook_attributes"]["url"], format!("{}/webhooks/github", program.url));
    let permissions = manifest["default_permissions"].as_object().unwrap();
    let writes: Vec<_> = permissions.iter().filter(|(_, level)| *level != "read").map(|(name, _)| name).collect();
    assert_eq!((json!(writes), &manifest["public"]), (json!(["checks", "pull_requests"]), &json!(false)));

    let (status, done) = submit(&page).await;
    assert!(status == 200 && done.contains("/installations/new"), "{done}");
    assert_eq!(folder.path().join(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!(done + &program.log()).contains("PRIVATE KEY"));
    assert_eq!(get(&link).await.0, 404);
    assert_serves(&world, &program, "acme/infra").await;

    drop(program);
    let program = Program::start(&mut serve(folder.path(), BTreeMap::new())).await;
    assert_eq!(get(&format!("{}/setup", program.url)).await.0, 404);
    assert_serves(&world, &program, "acme/other").await;
}

#[tokio::test]
async fn nothing_happens_without_the_link_or_its_state() {
    let (world, folder) = (World::start(Flavor::GitHubApp), TempDir::new().unwrap());
    let (program, link) = unconfigured(&world, folder.path()).await;
    let token = link.split_once("token=").unwrap().1;
    for query in ["", "token=", "token=guess", "code=mine", "code=mine&state=", &format!("code=mine&state={token}")] {
        let (status, page) = get(&format!("{}/setup?{query}", program.url)).await;
        assert!(status == 403 && !page.contains("state=") && !page.contains(token), "{query}: {page}");
    }
    assert!(world.requests().is_empty());
    assert_eq!(get(&format!("{}/readyz", program.url)).await.0, 200);

    let page = client().get(&link).header("host", "\"><script>").send().await.unwrap();
    assert_eq!(page.headers()["referrer-policy"], "no-referrer");
    assert!(!page.text().await.unwrap().contains("\"><script>"));
}

#[tokio::test]
async fn a_failed_exchange_can_be_started_again() {
    let (world, folder) = (World::start(Flavor::GitHubApp), TempDir::new().unwrap());
    let (_program, link) = unconfigured(&world, folder.path()).await;
    world.fail(Fault::ServerError, On::post("/conversions").times(1));
    let (status, page) = submit(&get(&link).await.1).await;
    assert!(status == 502 && page.contains("Start again") && !folder.path().join(FILE).exists(), "{page}");
    assert_eq!(submit(&get(&link).await.1).await.0, 200);
}

#[tokio::test]
async fn no_app_is_offered_whose_key_could_not_be_kept() {
    let folder = TempDir::new().unwrap();
    let mut command = serve(folder.path(), BTreeMap::new());
    let mut program = Program::start(command.env("PLANGATE_CREDENTIALS_FILE", "no/such/folder/app.json")).await;
    let (status, page) = get(&program.logged_after("open ").await).await;
    assert!(status == 500 && page.contains("PLANGATE_CREDENTIALS_FILE") && !page.contains("<form"), "{page}");
}

#[tokio::test]
#[ignore = "needs chromium"]
async fn chromium_creates_the_app_for_an_organization() {
    let (world, folder) = (World::start(Flavor::GitHubApp), TempDir::new().unwrap());
    let (program, link) = unconfigured(&world, folder.path()).await;
    let mut browser = Browser::open(&link).await;
    browser.wait_for("GitHub cannot reach this address").await;
    browser.screenshot("setup.png").await;

    browser.type_into("base", "https://plangate.example/").await;
    browser.type_into("organization", "acme").await;
    assert!(!browser.shows("GitHub cannot reach this address").await);
    let hook = browser.eval("JSON.parse(document.forms[0].manifest.value).hook_attributes.url").await;
    assert_eq!(hook, "https://plangate.example/webhooks/github");
    assert!(browser.eval("document.forms[0].action").await.as_str().unwrap().contains("/organizations/acme/settings/"));
    browser.eval("document.querySelector('button').click()").await;
    browser.wait_for("is ready").await;
    browser.screenshot("setup-done.png").await;
    browser.close().await;
    assert_serves(&world, &program, "acme/infra").await;
}
