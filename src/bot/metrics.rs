//! What the server counts. No label names a repository or a person.

use std::sync::atomic::Ordering;

use jiff::Timestamp;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::forge::{Kind, Usage};
use crate::gate::Verdict;
use crate::store::Backlog;

type ByForge<M> = Family<[(&'static str, &'static str); 1], M>;
type ByForgeAndMore = Family<[(&'static str, &'static str); 2], Counter>;

pub struct Metrics {
    registry: Registry,
    webhooks: ByForgeAndMore,
    jobs: ByForgeAndMore,
    verdicts: ByForgeAndMore,
    time_to_verdict: Histogram,
    api_calls: ByForge<Counter>,
    api_failures: ByForge<Counter>,
    api_quota: ByForge<Gauge>,
    database_up: Gauge,
    queue_depth: Gauge,
    queue_age: Gauge,
    queue_running: Gauge,
    queue_failing: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("plangate");
        let r = &mut registry;
        let time_to_verdict = Histogram::new(exponential_buckets(0.125, 2.0, 14));
        r.register("time_to_verdict_seconds", "From a webhook to the verdict it led to", time_to_verdict.clone());
        Self {
            webhooks: add(r, "webhooks", "Webhooks received"),
            jobs: add(r, "jobs", "Runs of reconciles and sweeps"),
            verdicts: add(r, "verdicts", "Verdicts reached, changed or not"),
            time_to_verdict,
            api_calls: add(r, "api_calls", "Requests sent to the forge"),
            api_failures: add(r, "api_failures", "Requests to the forge that failed"),
            api_quota: add(r, "api_quota_remaining", "Requests left, as the forge last reported"),
            database_up: add(r, "database_up", "Whether the database answered this scrape"),
            queue_depth: add(r, "queue_depth", "Jobs that wait for a worker"),
            queue_age: add(r, "queue_age_seconds", "How long the oldest of them has waited"),
            queue_running: add(r, "queue_running", "Jobs that are running, on any replica"),
            queue_failing: add(r, "queue_failing", "Jobs that wait to be retried"),
            registry,
        }
    }
}

impl Metrics {
    pub fn webhook(&self, forge: Kind, result: &'static str) {
        self.webhooks.get_or_create(&[label(forge), ("result", result)]).inc();
    }

    pub(super) fn job(&self, forge: Kind, result: &'static str) {
        self.jobs.get_or_create(&[label(forge), ("result", result)]).inc();
    }

    pub(super) fn verdict(&self, forge: Kind, verdict: Verdict, asked_at: Option<Timestamp>, now: Timestamp) {
        self.verdicts.get_or_create(&[label(forge), ("verdict", verdict_name(verdict))]).inc();
        if let Some(asked_at) = asked_at.filter(|_| verdict != Verdict::Waiting) {
            self.time_to_verdict.observe(now.duration_since(asked_at).as_secs_f64().max(0.0));
        }
    }

    pub(super) fn usage(&self, forge: Kind, usage: Usage) {
        let labels = [label(forge)];
        self.api_calls.get_or_create(&labels).inner().fetch_max(usage.calls, Ordering::Relaxed);
        self.api_failures.get_or_create(&labels).inner().fetch_max(usage.failures, Ordering::Relaxed);
        if let Some(remaining) = usage.remaining {
            self.api_quota.get_or_create(&labels).set(remaining.try_into().unwrap_or(i64::MAX));
        }
    }

    /// None if the database did not answer.
    pub(super) fn backlog(&self, backlog: Option<Backlog>, now: Timestamp) {
        self.database_up.set(backlog.is_some().into());
        let Some(backlog) = backlog else { return };
        self.queue_depth.set(backlog.due);
        self.queue_age.set(backlog.oldest_due_at.map_or(0, |due_at| now.duration_since(due_at).as_secs()));
        self.queue_running.set(backlog.running);
        self.queue_failing.set(backlog.failing);
    }

    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &self.registry);
        text
    }
}

fn label(forge: Kind) -> (&'static str, &'static str) {
    ("forge", forge.slug())
}

pub(super) fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Passed => "passed",
        Verdict::Waiting => "waiting",
        Verdict::Blocked => "blocked",
    }
}
