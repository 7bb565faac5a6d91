//! The server as it is run: its queue, its routes, and its bad days.

mod database;
mod queue;
