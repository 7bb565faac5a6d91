//! Plans in, reviews out: through the binary and the pure library.

mod support;

mod cases;
mod causes;
mod commands;
mod comparison;
mod diffs;
mod files;
mod findings;
mod findings_access;
mod gate;
mod names;
mod renames;
mod secrets;
mod source;
mod source_support;
