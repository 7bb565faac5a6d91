//! Which plans a commit should have, and which of them are missing or still awaited.
