//! The App's check run.

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::forge::http::{Call, escape, or_default};
use crate::forge::hub::{Hub, model::Id};
use crate::forge::{CHECK_NAME, Posted, Result, Status};
use crate::gate::Verdict;

pub const SUMMARY_BYTES: usize = 65_535;
const TITLE_BYTES: usize = 255;

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    status: String,
    conclusion: Option<String>,
    app: Option<Id>,
    started_at: Option<Timestamp>,
    details_url: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    output: Output,
}

#[derive(Default, Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
}

pub async fn latest(hub: &Hub, app: u64, commit: &str) -> Result<Option<Posted>> {
    // The default filter goes by the time of completion, which the newest run may not have yet.
    let call =
        hub.get(format!("commits/{}/check-runs?check_name={CHECK_NAME}&app_id={app}&filter=all", escape(commit)));
    let runs: Vec<CheckRun> = hub.api.list_in(call, "check_runs").await?;
    let ours = runs.into_iter().filter(|run| run.app.is_none_or(|owner| owner.id == app));
    Ok(ours.max_by_key(|run| run.id).map(|run| {
        let verdict = match (run.status.as_str(), run.conclusion.as_deref()) {
            ("completed", Some("success" | "neutral" | "skipped")) => Verdict::Passed,
            ("completed", _) => Verdict::Blocked,
            _ => Verdict::Waiting,
        };
        let Output { title, summary } = run.output;
        let status = Status { verdict, headline: title.unwrap_or_default(), report: summary, url: run.details_url };
        Posted { id: run.id, status, ours: true, posted_at: run.started_at }
    }))
}

pub async fn put(hub: &Hub, commit: &str, standing: Option<&Posted>, status: &Status) -> Result<()> {
    let brief = status.brief(TITLE_BYTES);
    let summary = status.report.as_deref().filter(|report| report.len() <= SUMMARY_BYTES).unwrap_or(&brief.headline);
    let status = Status { report: Some(summary.trim().to_owned()), ..brief };
    if status.stands_as(standing) {
        return Ok(());
    }
    // Never `neutral` or `skipped`, which pass.
    let conclusion = match status.verdict {
        Verdict::Passed => Some("success"),
        Verdict::Blocked => Some("failure"),
        Verdict::Waiting => None,
    };
    let mut body = json!({
        "status": if conclusion.is_some() { "completed" } else { "in_progress" },
        "conclusion": conclusion,
        "details_url": status.url,
        "output": { "title": status.headline, "summary": status.report },
    });
    // A completed run cannot start again, though the call would succeed.
    let call = match standing.filter(|run| conclusion.is_some() || run.status.verdict == Verdict::Waiting) {
        Some(run) => Call::new(Method::PATCH, hub.at(format!("check-runs/{}", run.id))),
        None => {
            body["name"] = CHECK_NAME.into();
            body["head_sha"] = commit.into();
            Call::new(Method::POST, hub.at("check-runs"))
        }
    };
    hub.api.write(call.json(body)).await
}
