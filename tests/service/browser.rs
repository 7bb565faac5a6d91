//! Just enough of the DevTools protocol to fill in a form in Chromium.

use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::support::eventually;

pub struct Browser {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    _profile: TempDir,
}

impl Browser {
    /// It can reach loopback and nothing else.
    pub async fn open(url: &str) -> Self {
        let profile = TempDir::new().unwrap();
        let mut child = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"])
            .args(["--headless", "--no-sandbox", "--remote-debugging-pipe", "--window-size=900,1000"])
            .args(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])
            .args(["--disable-background-networking", &format!("--user-data-dir={}", profile.path().display())])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let (input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let mut browser = Self { child, input, output, session: None, calls: 0, _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": url })).await;
        let session =
            browser.call("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true })).await;
        browser.session = Some(session["sessionId"].clone());
        browser
    }

    /// Null if the page was between two documents.
    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        self.input.write_all(format!("{call}\0").as_bytes()).await.unwrap();
        loop {
            let mut message = Vec::new();
            self.output.read_until(0, &mut message).await.unwrap();
            assert_eq!(message.pop(), Some(0), "chromium exited, or is not on the PATH");
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == self.calls {
                return message["result"].take();
            }
        }
    }

    pub async fn eval(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": script })).await["result"]["value"].take()
    }

    pub async fn shows(&mut self, text: &str) -> bool {
        let script = format!("document.readyState == 'complete' && document.body.innerText.includes({})", json!(text));
        self.eval(&script).await == true
    }

    pub async fn wait_for(&mut self, text: &str) {
        eventually(text, async || self.shows(text).await).await;
    }

    pub async fn type_into(&mut self, id: &str, text: &str) {
        self.eval(&format!("{{ const field = document.getElementById('{id}'); field.focus(); field.select() }}")).await;
        self.call("Input.insertText", json!({ "text": text })).await;
    }

    pub async fn screenshot(&mut self, name: &str) {
        let shot = self.call("Page.captureScreenshot", json!({})).await;
        let png = data_encoding::BASE64.decode(shot["data"].as_str().unwrap().as_bytes()).unwrap();
        std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), png).unwrap();
    }

    pub async fn close(mut self) {
        // It exits when its pipe closes.
        drop(self.input);
        self.child.wait().await.unwrap();
    }
}
