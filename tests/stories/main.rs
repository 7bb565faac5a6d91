//! What a reviewer sees on a pull request. Each story is written once, and runs against a stand-in for each forge,
//! through the real server and through `plangate ci`.

#[macro_use]
mod stage;
#[path = "../standin/mod.rs"]
mod standin;

mod acknowledging;
mod adapters;
mod budgets;
mod coverage;
mod finding_plans;
mod gitlab;
mod history;
mod main_story;
mod no_server;
mod plans;
mod policy;
mod publishing;
mod queues;
mod reruns;
mod verify;
mod waiting;
