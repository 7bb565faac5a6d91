//! Plans in, reviews out: through the binary and the pure library.

mod support;

mod cases;
mod commands;
mod files;
mod gate;
mod names;
mod secrets;
