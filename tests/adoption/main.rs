//! From nothing to a required check: `init`, the files that it writes, and `doctor`.

mod checkout;
mod init;
mod layouts;
mod lint;
mod runner;
mod steps;
