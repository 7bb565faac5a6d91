//! What people and CI do to one pull request, done to the stand-in and noted for the model.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use fastrand::Rng;
use plangate::discover::ci::State;

use super::model::{Ci, DATABASES, Databases, Moment};
use crate::standin::{Pull, Repo, Run, World};
use crate::support::{ack, change, plan};

const JOB: &str = "plan-prod";

static ACKS: LazyLock<BTreeMap<&str, String>> = LazyLock::new(|| DATABASES.map(|name| (name, ack(name))).into());

/// How plangate can learn of an act.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// By its webhook, or else by the sweep.
    WebhookOrSweep,
    /// By its webhook or a later one, or else by a recheck.
    WebhookOnly,
    /// By a later webhook, or else by a recheck.
    None,
    /// By the sweep, if it matters at all.
    Sweep,
}

pub struct People {
    pub pull: Pull,
    world: World,
    is_open: bool,
    /// The head is last.
    commits: Vec<Commit>,
    comments: Vec<Comment>,
}

struct Commit {
    sha: String,
    ci: Ci,
    run: Option<Run>,
}

struct Comment {
    id: u64,
    accepts: Databases,
}

fn some_databases(rng: &mut Rng) -> Databases {
    if rng.bool() { DATABASES.into() } else { rng.choice(DATABASES).into_iter().collect() }
}

fn acks(quote: &str, databases: &Databases) -> String {
    databases.iter().map(|name| format!("{quote}{}", ACKS[name])).collect::<Vec<_>>().join("\n")
}

type Act = (String, Sign);

impl People {
    pub fn open(world: &World, repo: &Repo) -> Self {
        let pull = repo.open_pull("author", [("main.tf", change().as_str())]);
        let commits = vec![Commit { sha: pull.head(), ci: Ci::NotStarted, run: None }];
        Self { pull, world: world.clone(), is_open: true, commits, comments: Vec::new() }
    }

    pub fn moment(&self) -> Moment {
        let head = self.commits.last().unwrap();
        let accepted = self.comments.iter().flat_map(|comment| comment.accepts.clone()).collect();
        Moment { head: head.sha.clone(), ci: head.ci.clone(), accepted }
    }

    pub fn commits(&self) -> impl Iterator<Item = &str> {
        self.commits.iter().map(|commit| commit.sha.as_str())
    }

    pub fn act(&mut self, rng: &mut Rng) -> Act {
        loop {
            let act = match rng.u8(..100) {
                _ if !self.is_open => Some(self.reopen()),
                0..26 => self.finish(self.commits.len() - 1, rng).or_else(|| self.start(rng)),
                26..29 => self.finish(rng.usize(..self.commits.len()), rng),
                29..58 => Some(self.comment(rng)),
                58..70 => self.edit(rng),
                70..82 => self.delete(rng),
                82..89 => Some(self.push()),
                89..93 => self.push_back(rng),
                93..95 => self.expire(),
                95..97 => self.delete_bots_comment(),
                _ => Some(self.close()),
            };
            if let Some(act) = act {
                return act;
            }
        }
    }

    /// The next act on the way to an open pull request whose CI has ended.
    pub fn wind_up(&mut self, rng: &mut Rng) -> Option<Act> {
        match self.moment().ci {
            _ if !self.is_open => Some(self.reopen()),
            Ci::NotStarted if rng.u8(..10) > 0 => self.start(rng),
            _ => self.finish(self.commits.len() - 1, rng),
        }
    }

    /// A new run, or another attempt of the last.
    pub fn start(&mut self, rng: &mut Rng) -> Option<Act> {
        let head = self.commits.last_mut().filter(|head| head.ci != Ci::Running)?;
        head.ci = Ci::Running;
        self.world.advance(Duration::from_secs(1));
        if let Some(run) = head.run.as_ref().filter(|_| rng.u8(..4) > 0) {
            run.rerun(&[JOB]);
            return Some(("re-run".into(), Sign::WebhookOnly));
        }
        head.run = Some(self.pull.start_run(&[JOB]));
        Some(("new run".into(), Sign::WebhookOnly))
    }

    fn finish(&mut self, index: usize, rng: &mut Rng) -> Option<Act> {
        let sign = if index + 1 == self.commits.len() { Sign::WebhookOrSweep } else { Sign::Sweep };
        let Commit { sha, ci: ci @ Ci::Running, run: Some(run) } = &mut self.commits[index] else { return None };
        self.world.advance(Duration::from_secs(1));
        if rng.u8(..6) == 0 {
            run.finish(JOB, if rng.bool() { State::Failed } else { State::Cancelled });
            *ci = Ci::Failed;
        } else {
            let destroys = if rng.u8(..5) == 0 { Databases::new() } else { some_databases(rng) };
            run.upload_plan("prod", plan(&Vec::from_iter(destroys.clone())));
            run.finish(JOB, State::Succeeded);
            *ci = Ci::Planned { destroys };
        }
        Some((format!("run of {sha:.7} ends: {ci:?}"), sign))
    }

    fn expire(&mut self) -> Option<Act> {
        let Commit { ci: ci @ Ci::Planned { .. }, run: Some(run), .. } = self.commits.last_mut()? else { return None };
        run.expire();
        *ci = Ci::Expired;
        Some(("the artifact expires".into(), Sign::None))
    }

    fn push(&mut self) -> Act {
        self.pull.push([("main.tf", change().as_str())]);
        self.commits.push(Commit { sha: self.pull.head(), ci: Ci::NotStarted, run: None });
        (format!("push {:.7}", self.pull.head()), Sign::WebhookOrSweep)
    }

    fn push_back(&mut self, rng: &mut Rng) -> Option<Act> {
        let index = rng.choice(0..self.commits.len() - 1).filter(|index| self.commits[*index].ci != Ci::Running)?;
        let sha = self.commits.remove(index).sha;
        self.world.advance(Duration::from_secs(1));
        self.pull.force_push(&sha);
        self.commits.push(Commit { sha, ci: Ci::Running, run: Some(self.pull.start_run(&[JOB])) });
        Some((format!("force-push back to {:.7}, and a new run", self.pull.head()), Sign::WebhookOrSweep))
    }

    fn comment(&mut self, rng: &mut Rng) -> Act {
        let databases = some_databases(rng);
        let (writer, quote) = match rng.u8(..10) {
            0 => ("author", ""),
            1 => ("reader", ""),
            2 => ("colleague", "> "),
            _ => ("colleague", ""),
        };
        let id = self.pull.comment(writer, &acks(quote, &databases));
        let counts = writer == "colleague" && quote.is_empty();
        self.comments.push(Comment { id, accepts: if counts { databases.clone() } else { Databases::new() } });
        let sign = if quote.is_empty() { Sign::WebhookOrSweep } else { Sign::Sweep };
        (format!("comment {id} by {writer}: {quote}ack {databases:?}"), sign)
    }

    fn edit(&mut self, rng: &mut Rng) -> Option<Act> {
        let (comment, databases) = (rng.choice(&mut self.comments)?, some_databases(rng));
        self.pull.edit_comment("admin", comment.id, &format!("{} {}", acks("", &databases), rng.u64(..)));
        comment.accepts.clear();
        Some((format!("comment {} is edited to: ack {databases:?}", comment.id), Sign::Sweep))
    }

    fn delete(&mut self, rng: &mut Rng) -> Option<Act> {
        let id = self.comments.remove(rng.choice(0..self.comments.len())?).id;
        self.pull.delete_comment(id);
        Some((format!("comment {id} is deleted"), Sign::Sweep))
    }

    fn delete_bots_comment(&mut self) -> Option<Act> {
        let is_bots = |id: &u64| self.comments.iter().all(|comment| comment.id != *id);
        self.pull.delete_comment(self.pull.comments().into_iter().map(|comment| comment.id).find(is_bots)?);
        Some(("the bot's comment is deleted".into(), Sign::None))
    }

    fn close(&mut self) -> Act {
        self.pull.close();
        self.is_open = false;
        ("close".into(), Sign::WebhookOrSweep)
    }

    fn reopen(&mut self) -> Act {
        self.pull.reopen();
        self.is_open = true;
        ("reopen".into(), Sign::WebhookOrSweep)
    }
}
