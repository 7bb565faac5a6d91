//! The commit status, which on GitLab is one more job of one pipeline.

use ::gitlab::api::projects::repository::commits::{CommitStatusState, CommitStatuses, CreateCommitStatus};
use jiff::Timestamp;
use serde::Deserialize;

use super::{GitLab, call, model::Account};
use crate::forge::{CHECK_NAME, Error, Pipeline, Posted, Result, Status};
use crate::gate::Verdict;

const FIELD_BYTES: usize = 255;

#[derive(Deserialize)]
struct Row {
    #[serde(default)]
    id: u64,
    name: Option<String>,
    status: String,
    description: Option<String>,
    target_url: Option<String>,
    author: Option<Account>,
    pipeline_id: Option<u64>,
    created_at: Option<Timestamp>,
}

impl Row {
    fn is_on(&self, pipeline: &Pipeline) -> bool {
        self.pipeline_id.is_none_or(|id| id == pipeline.id)
    }
}

pub async fn latest(gitlab: &GitLab, pipeline: &Pipeline) -> Result<Option<Posted>> {
    let mut rows = CommitStatuses::builder();
    rows.project(pipeline.project).commit(&pipeline.commit).name(CHECK_NAME).pipeline_id(pipeline.id);
    let (rows, us) = tokio::try_join!(gitlab.api.list::<Row>(call(rows.build())?), gitlab.us())?;
    // Older servers ignore the filter.
    let rows =
        rows.into_iter().filter(|row| row.is_on(pipeline) && row.name.as_ref().is_none_or(|name| name == CHECK_NAME));
    Ok(rows.max_by_key(|row| row.id).map(|row| Posted {
        id: row.id,
        ours: row.author.is_some_and(|author| author.id == us.id),
        posted_at: row.created_at,
        status: Status {
            verdict: match row.status.as_str() {
                "success" | "skipped" => Verdict::Passed,
                "failed" | "canceled" => Verdict::Blocked,
                _ => Verdict::Waiting,
            },
            headline: row.description.unwrap_or_default(),
            report: None,
            url: row.target_url,
        },
    }))
}

pub async fn put(gitlab: &GitLab, pipeline: &Pipeline, standing: Option<&Posted>, status: &Status) -> Result<()> {
    let status = status.brief(FIELD_BYTES);
    // GitLab refuses `pending` on an open status, so that one keeps its first description.
    let stays_open = |standing: Option<&Posted>| {
        status.verdict == Verdict::Waiting && standing.is_some_and(|row| row.status.verdict == Verdict::Waiting)
    };
    if stays_open(standing) || status.stands_as(standing) {
        return Ok(());
    }
    let mut row = CreateCommitStatus::builder();
    row.project(pipeline.project).commit(&pipeline.commit).pipeline_id(pipeline.id).name(CHECK_NAME);
    row.description(&status.headline).state(match status.verdict {
        Verdict::Passed => CommitStatusState::Success,
        Verdict::Waiting => CommitStatusState::Pending,
        Verdict::Blocked => CommitStatusState::Failed,
    });
    if let Some(url) = status.url.as_ref().filter(|url| url.len() <= FIELD_BYTES) {
        row.target_url(url);
    }
    let reply = gitlab.api.send(call(row.build())?).await?;
    if reply.status() == 400 && stays_open(latest(gitlab, pipeline).await?.as_ref()) {
        return Ok(());
    }
    if reply.json::<Row>()?.is_on(pipeline) {
        return Ok(());
    }
    let what = format!("GitLab put the status on a new pipeline instead of pipeline {}", pipeline.id);
    Err(Error::denied(what, "Delete that pipeline, and run the merge request's again."))
}
