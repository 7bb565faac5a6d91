//! The server as it is run: its queue, its routes, and its bad days.
#![cfg(unix)]

#[path = "../standin/mod.rs"]
mod standin;

mod browser;
mod database;
mod program;
mod support;

mod faults;
mod postgres;
mod process;
mod queue;
mod routes;
mod secrets;
mod setup;
mod simulation;
mod sweep;
