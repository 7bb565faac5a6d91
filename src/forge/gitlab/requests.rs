//! Merge requests, and the pipeline that decides each.

use ::gitlab::api::projects::merge_requests::{self, MergeRequestState, MergeRequests};
use ::gitlab::api::projects::repository::commits;
use http::HeaderName;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::model::{self, MergeRequest, Pipeline};
use super::{GitLab, at, call, content, pull_of};
use crate::forge::history::{self, Commit};
use crate::forge::http::{Call, escape, if_allowed, together};
use crate::forge::{CallingJob, Error, LATEST_PULLS, Listed, Pull, Pulls, Repo, Result, Target};

pub async fn one(gitlab: &GitLab, repo: &Repo, number: u64) -> Result<Option<Pull>> {
    let request = call(merge_requests::MergeRequest::builder().project(&repo.0).merge_request(number).build())?;
    let Some(mut request) = gitlab.api.find::<MergeRequest>(request).await? else {
        // A project that is gone or hidden answers alike.
        return gitlab.read_project(repo).await.map(|_| None);
    };
    if let Some(pipeline) = &request.head_pipeline
        && !tests(gitlab, pipeline, &request.sha).await?
    {
        request.head_pipeline = None;
    }
    Ok(Some(request.numbered(number)))
}

/// Whether the pipeline ran for this head commit.
async fn tests(gitlab: &GitLab, pipeline: &Pipeline, head: &str) -> Result<bool> {
    // A squashing train's commit does not descend from the head, but a push cancels its pipeline.
    let is_live_train = pipeline.is_train() && pipeline.status.as_deref() == Some("running");
    if pipeline.sha == head || is_live_train {
        return Ok(true);
    }
    let project = Repo(pipeline.project_id.to_string());
    Ok((pipeline.is_merged_result() || pipeline.is_train())
        && content::parents(gitlab, &project, &pipeline.sha).await?.iter().any(|parent| parent == head))
}

pub async fn many(gitlab: &GitLab, repo: &Repo, which: Pulls<'_>) -> Result<Vec<Listed>> {
    match which {
        Pulls::Open => open(gitlab, repo, None).await,
        Pulls::Latest => {
            let latest = call(MergeRequests::builder().project(&repo.0).build())?;
            let latest: Vec<MergeRequest> = gitlab.api.read(latest).await?;
            Ok(latest.into_iter().take(LATEST_PULLS).map(MergeRequest::listed).collect())
        }
        Pulls::AtHead(commit) => {
            let mut pulls = open(gitlab, repo, None).await?;
            let mut heads = vec![commit.to_owned()];
            if !pulls.is_empty() && pulls.iter().all(|pull| pull.head != commit) {
                // Merged results and trains run on a merge of the head into something else.
                let parents = if_allowed(content::parents(gitlab, repo, commit).await)?;
                heads = parents.into_iter().flatten().skip(1).collect();
            }
            pulls.retain(|pull| heads.contains(&pull.head));
            Ok(pulls)
        }
        Pulls::Merged { commit, since } => {
            let range = range(gitlab, repo, since, commit).await?;
            history::merged(commit, &range, |commit| merged_as(gitlab, repo, commit)).await
        }
        Pulls::AheadInTrain(pull) => ahead_in_train(gitlab, repo, pull).await,
        Pulls::InGroup(_) => Ok(Vec::new()),
    }
}

async fn open(gitlab: &GitLab, repo: &Repo, branch: Option<&str>) -> Result<Vec<Listed>> {
    let mut open = MergeRequests::builder();
    open.project(&repo.0).state(MergeRequestState::Opened);
    if let Some(branch) = branch {
        open.source_branch(branch);
    }
    Ok(gitlab.api.list(call(open.build())?).await?.into_iter().map(MergeRequest::listed).collect())
}

async fn range(gitlab: &GitLab, repo: &Repo, since: Option<&str>, commit: &str) -> Result<Vec<Commit>> {
    #[derive(Deserialize)]
    struct Comparison {
        commits: Vec<model::Commit>,
    }
    let Some(since) = since else { return Ok(Vec::new()) };
    let compare = call(commits::CompareCommits::builder().project(&repo.0).from(since).to(commit).build())?;
    let Comparison { commits } = gitlab.api.read(compare).await?;
    Ok(commits.into_iter().map(|commit| Commit { id: commit.id, parents: commit.parent_ids }).collect())
}

async fn merged_as(gitlab: &GitLab, repo: &Repo, commit: String) -> Result<Vec<Listed>> {
    let requests = call(commits::MergeRequests::builder().project(&repo.0).sha(&commit).build())?;
    let requests = match gitlab.api.find_list::<MergeRequest>(requests).await? {
        Some(requests) => requests,
        None => {
            let latest = at(repo, "merge_requests?state=merged&order_by=updated_at&per_page=100");
            gitlab.api.get::<Vec<MergeRequest>>(latest).await?.into_iter().filter(|one| one.ends_at(&commit)).collect()
        }
    };
    let merged = requests.into_iter().filter(|request| request.state.as_deref() == Some("merged"));
    Ok(merged.map(MergeRequest::listed).collect())
}

async fn ahead_in_train(gitlab: &GitLab, repo: &Repo, pull: &Pull) -> Result<Vec<Listed>> {
    #[derive(Deserialize)]
    struct Car {
        id: u64,
        merge_request: MergeRequest,
    }
    let train = Call::get(at(repo, format!("merge_trains/{}?scope=active", escape(&pull.base_branch))));
    let cars = if_allowed(gitlab.api.list::<Car>(train).await)?.unwrap_or_default();
    let Some(own) = cars.iter().find(|car| car.merge_request.iid == pull.number) else { return Ok(Vec::new()) };
    let ahead: Vec<u64> = cars.iter().filter(|car| car.id < own.id).map(|car| car.merge_request.iid).collect();
    let pulls = together(ahead.into_iter().map(|number| one(gitlab, repo, number))).await?;
    Ok(pulls.iter().flatten().map(Pull::listed).collect())
}

pub async fn calling_job(gitlab: &GitLab, token: &SecretString) -> Result<Option<CallingJob>> {
    #[derive(Deserialize)]
    struct Job {
        pipeline: Pipeline,
    }
    let job = call(::gitlab::api::job::Job::builder().build())?;
    let Ok(job) = job.credential(HeaderName::from_static("job-token"), token.expose_secret()) else { return Ok(None) };
    let reply = gitlab.transport.send(job.into_request()?).await?;
    if matches!(reply.status(), 401 | 403 | 404) {
        return Ok(None);
    }
    let Job { pipeline: own } = reply.json()?;

    let repo = Repo(own.project_id.to_string());
    let numbers = match pull_of(&own.r#ref) {
        Some(number) => vec![number],
        None => open(gitlab, &repo, Some(&own.r#ref)).await?.iter().map(|pull| pull.number).collect(),
    };
    let candidates = together(numbers.into_iter().map(|number| one(gitlab, &repo, number))).await?;
    let is_child = own.source.as_deref() == Some("parent_pipeline");
    let is_for_request = own.source.as_deref() == Some("merge_request_event");
    let own_target = Target { commit: own.sha.clone(), pipeline: Some(own.clone().deciding(None)) };
    let mut job = CallingJob { repo: repo.clone(), target: own_target, pulls: Vec::new() };
    for pull in candidates.into_iter().flatten().filter(|pull| pull.open) {
        match &pull.target.pipeline {
            Some(head) if head.id == own.id || (is_child && head.commit == own.sha) => job.target = pull.target,
            Some(head) if is_child || !is_for_request || head.id > own.id => continue,
            _ if !tests(gitlab, &own, &pull.head).await? => continue,
            _ if is_child => return Err(Error::retry("GitLab does not yet show the pipeline that started this one")),
            // GitLab makes it the head pipeline a moment after creating it.
            _ => job.target.commit = pull.head,
        }
        job.pulls.push(pull.number);
    }
    Ok(Some(job))
}
