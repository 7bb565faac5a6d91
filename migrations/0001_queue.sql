-- Runs unchanged on SQLite and PostgreSQL. Times are milliseconds since 1970.

CREATE TABLE queue (
  job TEXT PRIMARY KEY,
  repo TEXT NOT NULL,
  -- Counts marks, so that one made during a run is noticed.
  generation BIGINT NOT NULL DEFAULT 1,
  due_at BIGINT NOT NULL,
  -- When the oldest webhook that still awaits this job came, or 0.
  asked_at BIGINT NOT NULL DEFAULT 0,
  attempts BIGINT NOT NULL DEFAULT 0,
  lease TEXT,
  lease_until BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX queue_by_due_at ON queue (due_at);
CREATE INDEX queue_by_lease_until ON queue (lease_until);

CREATE TABLE seen (
  repo TEXT NOT NULL,
  number BIGINT NOT NULL,
  head TEXT NOT NULL,
  updated_at BIGINT NOT NULL,
  checked_at BIGINT NOT NULL,
  settled BIGINT NOT NULL,
  acknowledgements TEXT NOT NULL,
  PRIMARY KEY (repo, number)
);

CREATE TABLE probe (id BIGINT PRIMARY KEY, writes BIGINT NOT NULL);
INSERT INTO probe VALUES (1, 0);
