//! One Gitea on loopback for all the tests, with a user for each role.

use std::collections::HashMap;
use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

pub const BOT: &str = "plangate";
const USERS: [&str; 7] = ["owner", "admin", "author", "colleague", "reader", "robot", BOT];
const PASSWORD: &str = "only-on-loopback";

/// One worker sends the webhooks, so they arrive in the order of the hooks.
const SETTINGS: &str = "\
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[service]
DEFAULT_ALLOW_CREATE_ORGANIZATION = true
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[queue.webhook_sender]
MAX_WORKERS = 1
BATCH_LENGTH = 1
";

/// A static is never dropped, so a shell stops Gitea and clears up when the tests' end of a pipe closes.
const SUPERVISOR: &str =
    r#"gitea --work-path "$HOME" --config "$HOME/app.ini" web & read -r _; kill -9 $!; wait; rm -rf "$HOME""#;

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
pub static HTTP: LazyLock<Client> = LazyLock::new(|| Client::builder().no_proxy().build().unwrap());
pub static GITEA: LazyLock<Gitea> = LazyLock::new(Gitea::start);

pub struct Gitea {
    pub url: String,
    /// The path of the bot's team, which administers the repositories given to it.
    pub admin_team: String,
    tokens: HashMap<&'static str, String>,
    _supervisor: Child,
}

impl Gitea {
    fn start() -> Self {
        let (home, port) = (tempfile::tempdir().unwrap().keep(), free_port());
        fs::write(home.join("app.ini"), SETTINGS.replace("{port}", &port.to_string())).unwrap();
        let log = File::create(home.join("gitea.log")).unwrap();
        let at_home = |program: &str| {
            let mut command = Command::new(program);
            command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &home).current_dir(&home);
            command.stdout(log.try_clone().unwrap()).stderr(log.try_clone().unwrap());
            command
        };
        let supervisor = at_home("sh").args(["-c", SUPERVISOR]).stdin(Stdio::piped()).spawn().unwrap();
        let url = format!("http://127.0.0.1:{port}");
        wait_for("Gitea, which must be on PATH, to start", || get(&format!("{url}/api/v1/version")));

        let email = |user: &str| format!("{user}@example.invalid");
        let mut first = at_home("gitea");
        first.arg("--work-path").arg(&home).arg("--config").arg(home.join("app.ini"));
        first.args(["admin", "user", "create", "--admin", "--must-change-password=false", "--username", "owner"]);
        assert!(first.args(["--password", PASSWORD, "--email", &email("owner")]).status().unwrap().success());
        let post = |user: &str, path: &str, body: Value| {
            ok(HTTP.post(format!("{url}/api/v1{path}")).basic_auth(user, Some(PASSWORD)).json(&body))
        };
        let token = |user: &'static str| {
            if user != "owner" {
                let account = json!({ "username": user, "email": email(user), "password": PASSWORD, "must_change_password": false });
                post("owner", "/admin/users", account);
            }
            let scopes = if user == BOT {
                &["write:repository", "write:issue", "read:user", "read:organization"][..]
            } else {
                &["all"]
            };
            let made = post(user, &format!("/users/{user}/tokens"), json!({ "name": "test", "scopes": scopes }));
            (user, made["sha1"].as_str().unwrap().to_owned())
        };
        let tokens = USERS.into_iter().map(token).collect();
        post("owner", "/orgs", json!({ "username": "acme" }));
        let options = json!({ "name": "automation", "permission": "admin", "units": ["repo.code", "repo.issues", "repo.pulls", "repo.actions"] });
        let admin_team = format!("/teams/{}", post("owner", "/orgs/acme/teams", options)["id"]);
        let gitea = Self { url, admin_team, tokens, _supervisor: supervisor };
        gitea.write("owner", Method::PUT, &format!("{}/members/{BOT}", gitea.admin_team), json!({}));
        gitea
    }

    pub fn token(&self, user: &str) -> &str {
        &self.tokens[user]
    }

    pub fn request(&self, user: &str, method: Method, path: &str) -> RequestBuilder {
        HTTP.request(method, format!("{}/api/v1{path}", self.url)).bearer_auth(self.token(user))
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Value {
        ok(self.request("owner", Method::GET, path))
    }

    #[track_caller]
    pub fn write(&self, user: &str, method: Method, path: &str, body: Value) -> Value {
        ok(self.request(user, method, path).json(&body))
    }
}

/// The status, and the body if it is JSON.
pub fn send(request: RequestBuilder) -> (u16, Value) {
    RUNTIME.block_on(async {
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    })
}

#[track_caller]
pub fn ok(request: RequestBuilder) -> Value {
    let (status, body) = send(request);
    assert!(status < 300, "{status}: {body}");
    body
}

/// None until the page is served.
pub fn get(url: &str) -> Option<String> {
    RUNTIME.block_on(async { HTTP.get(url).send().await.ok()?.error_for_status().ok()?.text().await.ok() })
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
