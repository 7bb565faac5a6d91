//! plangate on a real Gitea, with nothing simulated but the runner. `.ci/gitea` runs these.
//!
//! The stories of `tests/stories` that Gitea can stage are included as they are: `stage` and `standin` give them
//! the same verbs.

#[macro_use]
mod stage;
mod gitea;
mod program;
mod repository;
mod runner;
use repository as standin;

#[path = "../stories/acknowledging.rs"]
mod acknowledging;
#[path = "../stories/main_story.rs"]
mod main_story;
#[path = "../stories/plans.rs"]
#[allow(dead_code, reason = "some plans are for stories that Gitea cannot stage")]
mod plans;
#[path = "../stories/policy.rs"]
mod policy;

mod browser;
mod end_to_end;
