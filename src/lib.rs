//! Reviews Terraform and OpenTofu plans, and gates a merge on the losses that they hold.
//!
//! A module imports only from those before it: `phrase`, `plan`, `policy`, `source`, `discover`,
//! `review`, `compare`, `gate`, `assess` and `report` are pure; `forge`, `store`, `bot`, `server`
//! and `cli` do the I/O.

pub mod assess;
pub mod bot;
pub mod cli;
pub mod compare;
pub mod discover;
pub mod forge;
pub mod gate;
pub mod phrase;
pub mod plan;
pub mod policy;
pub mod report;
pub mod review;
pub mod server;
pub mod source;
pub mod store;
