//! A pull request that replaces the production database, from its first plan to its merge.
//!
//! The server is the real one, and the plans are real Terraform's. GitHub is the tests' stand-in, on loopback.

#[path = "../tests/standin/mod.rs"]
mod standin;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plangate::gate::Verdict;
use plangate::server::{Server, Settings};
use standin::{Files, Flavor, Pull, World};

struct Demo {
    world: World,
    server: Server,
    pull: Pull,
}

#[tokio::main]
async fn main() -> Result<()> {
    let plans = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plans");
    let case = plans.join("aws-rds-encryption");
    let (dev, prod) = (fs::read(case.join("dev.json"))?, fs::read(case.join("prod.json"))?);

    let world = World::start(Flavor::GitHubApp);
    let server = Server::start(Settings::new(vec![(world.forge(), world.webhook())])).await?;
    let repo = world.repo("acme/infra", Files::dir(case.join("before")));
    let demo = Demo { pull: repo.open_pull("author", Files::dir(case.join("after"))), world, server };
    let pull = &demo.pull;

    let run = pull.start_run(&["plan-dev", "plan-prod"]);
    demo.show("The author opens a pull request that turns on encryption, and CI starts.", Verdict::Waiting).await?;

    run.upload_plan("dev", dev.clone());
    run.upload_plan("prod", prod.clone());
    run.finish_all();
    demo.show("CI uploads tfplan-dev and tfplan-prod.", Verdict::Blocked).await?;
    println!("\n{}", demo.comment()?);

    pull.comment("author", &format!("{} it will be fine", demo.ack_line()?));
    demo.show("The author acknowledges the loss.", Verdict::Blocked).await?;
    demo.quote("the author cannot")?;

    pull.comment("colleague", &format!("{} we restore it from tonight's snapshot", demo.ack_line()?));
    demo.show("A colleague acknowledges it.", Verdict::Passed).await?;
    demo.quote("tonight")?;

    pull.push([("README.md", "Storage is encrypted.\n")]);
    pull.plans(&[("dev", dev.clone()), ("prod", prod.clone())]);
    demo.show("The author pushes a commit that destroys the same database.", Verdict::Passed).await?;

    pull.push([("README.md", "Storage is encrypted, and the keys are renamed.\n")]);
    pull.plans(&[("dev", dev), ("prod", prod), ("exports", fs::read(plans.join("gcp-key-rename/prod.json"))?)]);
    demo.show("The author pushes one that destroys more.", Verdict::Blocked).await?;
    demo.quote("/plangate ack")?;

    demo.server.stop().await;
    Ok(())
}

impl Demo {
    /// Delivers the webhooks, and prints the check that they lead to.
    async fn show(&self, what_happened: &str, expected: Verdict) -> Result<()> {
        for delivery in self.world.take_webhooks() {
            delivery.send(&self.server.url()).await;
        }
        self.server.settle().await?;
        let check = self.pull.check().context("there is no check")?;
        let state = match check.verdict {
            Verdict::Passed => "success",
            Verdict::Waiting => "pending",
            Verdict::Blocked => "failure",
        };
        println!("\n{what_happened}\n  check:   {state} · {}", check.title);
        ensure!(check.verdict == expected, "the verdict should be {expected:?}");
        Ok(())
    }

    fn comment(&self) -> Result<String> {
        self.pull.bot_comments().pop().context("there is no comment")
    }

    fn line_with(&self, words: &str) -> Result<String> {
        let comment = self.comment()?;
        let line = comment.lines().find(|line| line.contains(words)).with_context(|| format!("no line has {words}"))?;
        Ok(line.trim_start_matches(['>', '-', ' ']).to_owned())
    }

    fn ack_line(&self) -> Result<String> {
        self.line_with("/plangate ack ")
    }

    fn quote(&self, words: &str) -> Result<()> {
        println!("  comment: {}", self.line_with(words)?);
        Ok(())
    }
}
