//! Plans in, reviews out: through the binary and the pure library.

mod support;

mod cases;
mod causes;
mod commands;
mod comment;
mod comment_history;
mod comparison;
mod diffs;
mod files;
mod findings;
mod findings_access;
mod gate;
mod json;
mod manual;
mod markup;
mod markup_check;
mod names;
mod renames;
mod scale;
mod secrets;
mod source;
mod source_support;
mod templates;
