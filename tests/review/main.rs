//! Plans in, reviews out: through the binary and the pure library.

mod support;

mod cases;
