//! From nothing to a required check: `init`, the files that it writes, and `doctor`.

mod checkout;
mod doctor;
mod init;
mod journey;
mod layouts;
mod lint;
mod runner;
#[path = "../standin/mod.rs"]
mod standin;
mod steps;
