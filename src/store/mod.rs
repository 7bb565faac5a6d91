//! The queue, and what has been seen, on SQLite or PostgreSQL.
