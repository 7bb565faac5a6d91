//! `POST /gitlab/hold`: a running job has `pending` posted on its pipeline, so that auto-merge cannot fire between the
//! pipeline's success and the verdict.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use backon::{ConstantBuilder, Retryable};
use secrecy::SecretString;
use tracing::{info, warn};

use super::App;
use super::routes::{Answer, unavailable};
use crate::forge::{self, CallingJob, Forge, Key, Kind, Status, Subject};
use crate::gate::Verdict;

const NOT_CONFIGURED: Answer = (StatusCode::NOT_FOUND, "plangate is not configured for GitLab\n");
const BAD_TOKEN: Answer = (StatusCode::UNAUTHORIZED, "send the running job's $CI_JOB_TOKEN in a JOB-TOKEN header\n");

pub(super) async fn hold(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Answer, Answer> {
    let workers = &app.workers;
    let bot = workers.bot();
    let gitlab = bot.forge(Kind::GitLab).ok_or(NOT_CONFIGURED)?.as_ref();
    let token = headers.get("job-token").and_then(|token| token.to_str().ok()).filter(|token| !token.is_empty());
    let token = SecretString::from(token.ok_or(BAD_TOKEN)?);
    let job = gitlab.calling_job(&token).await.map_err(failed)?.ok_or(BAD_TOKEN)?;
    if job.pulls.is_empty() {
        // No verdict would follow, and the pipeline would run for ever.
        return Ok((StatusCode::OK, "nothing to hold: this pipeline belongs to no open merge request\n"));
    }

    // If the process dies after posting, the sweep still replaces the status.
    for number in &job.pulls {
        workers.store.unsettle(Kind::GitLab, &job.repo, *number).await.map_err(unavailable)?;
    }
    // GitLab refuses a post while it stores another for the commit, as when the jobs of one stage all call at once.
    (|| post_pending(gitlab, &job))
        .retry(ConstantBuilder::new().with_delay(Duration::from_millis(200)).with_jitter())
        .when(|error| matches!(error, forge::Error::Retry { after: None, .. }))
        .await
        .map_err(failed)?;
    for number in &job.pulls {
        let key = Key { forge: Kind::GitLab, repo: job.repo.clone(), subject: Subject::Pull(*number) };
        workers.accept(key).await.map_err(unavailable)?;
    }
    info!(repo = job.repo.0, commit = job.target.commit, "pipeline held");
    Ok((StatusCode::OK, "held until plangate has reviewed the plans\n"))
}

async fn post_pending(forge: &dyn Forge, job: &CallingJob) -> forge::Result<()> {
    let standing = forge.status(&job.repo, &job.target).await?;
    if standing.as_ref().is_some_and(|posted| posted.ours && posted.status.verdict == Verdict::Waiting) {
        return Ok(());
    }
    let headline = "Waiting for the plans".to_owned();
    let pending = Status { verdict: Verdict::Waiting, headline, report: None, url: None };
    forge.put_status(&job.repo, &job.target, standing.as_ref(), &pending).await
}

/// Any job on the GitLab instance can call, so the details go to the log alone.
fn failed(error: forge::Error) -> Answer {
    warn!("a pipeline could not be held: {error}");
    match error {
        forge::Error::Retry { .. } => (StatusCode::SERVICE_UNAVAILABLE, "GitLab is failing; retry this job\n"),
        forge::Error::Denied { .. } => {
            (StatusCode::FORBIDDEN, "plangate may not post a status here; give its account the Developer role\n")
        }
    }
}
