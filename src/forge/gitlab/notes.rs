//! A merge request's notes. Only GraphQL tells an edit from the resolving of a thread.

use ::gitlab::api::common::SortOrder;
use ::gitlab::api::projects::merge_requests::notes::{CreateMergeRequestNote, EditMergeRequestNote, MergeRequestNotes};
use foldhash::HashMap;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{GRAPHQL, GitLab, call, model::Account};
use crate::forge::http::or_default;
use crate::forge::{Comment, Commented, Error, Repo, Result, User, has_command};

const FIELDS: &str = "id body author { id bot } lastEditedBy { id username }";
/// For a server that refuses one of those. Bots are then known by their names, and any editor counts.
const FEWEST_FIELDS: &str = "id body author { id } lastEditedBy { id }";

fn query(fields: &str) -> String {
    format!(
        "query($project: ID!, $iid: String!, $after: String) {{ project(fullPath: $project) {{ \
         mergeRequest(iid: $iid) {{ notes(first: 100, after: $after) {{ pageInfo {{ hasNextPage endCursor }} \
         nodes {{ {fields} }} }} }} }} }}"
    )
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    #[serde(default, deserialize_with = "or_default")]
    body: String,
    author: Option<Account>,
    system: Option<bool>,
    internal: Option<bool>,
    confidential: Option<bool>,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
}

async fn list(gitlab: &GitLab, repo: &Repo, number: u64) -> Result<Vec<Note>> {
    let notes = MergeRequestNotes::builder().project(&repo.0).merge_request(number).sort(SortOrder::Ascending).build();
    let mut notes: Vec<Note> = gitlab.api.list(call(notes)?).await?;
    // An Owner can backdate a note.
    notes.sort_by_key(|note| note.id);
    Ok(notes)
}

fn link(project_url: &str, number: u64, note: u64) -> Option<String> {
    Some(format!("{project_url}/-/merge_requests/{number}#note_{note}"))
}

pub async fn retargeted_at(gitlab: &GitLab, repo: &Repo, number: u64) -> Result<Option<Timestamp>> {
    let says_so = |body: &str| {
        body.starts_with("changed target branch") || (body.starts_with("deleted the") && body.contains("now targets"))
    };
    let notes = list(gitlab, repo, number).await?.into_iter();
    Ok(notes.filter(|note| note.system == Some(true) && says_so(&note.body)).filter_map(|note| note.created_at).max())
}

/// plangate quotes an acknowledgement in public, which an internal note's writer did not intend.
fn is_public(note: &Note) -> bool {
    ![note.system, note.internal, note.confidential].contains(&Some(true))
}

pub async fn texts(gitlab: &GitLab, repo: &Repo, number: u64) -> Result<Vec<(u64, String)>> {
    Ok(list(gitlab, repo, number).await?.into_iter().filter(is_public).map(|note| (note.id, note.body)).collect())
}

pub async fn comments(gitlab: &GitLab, repo: &Repo, number: u64) -> Result<Vec<Comment>> {
    let (notes, us, url) = tokio::try_join!(list(gitlab, repo, number), gitlab.us(), gitlab.project_url(repo))?;
    let notes: Vec<_> = notes.into_iter().filter(is_public).map(|note| (has_command(&note.body), note)).collect();
    let has_commands = notes.iter().any(|(has_command, _)| *has_command);
    let nodes = if has_commands { nodes(gitlab, repo, number).await? } else { HashMap::default() };

    let comment = |(has_command, note): (bool, Note)| {
        let mut comment = Comment {
            id: note.id,
            ours: note.author.as_ref().is_some_and(|author| author.id == us.id),
            author: note.author.map(User::from),
            body: note.body,
            edited: note.created_at != note.updated_at,
            url: link(&url, number, note.id),
        };
        if has_command {
            let node = nodes.get(&note.id).ok_or_else(|| Error::retry("a note was deleted while it was being read"))?;
            // Some releases name the Ghost user as the editor of a note that nobody edited.
            if let Some(editor) = node.get("lastEditedBy") {
                comment.edited = !editor.is_null() && (comment.edited || editor["username"] != "ghost");
            }
            comment.body = node["body"].as_str().map_or(comment.body, Into::into);
            comment.author.iter_mut().for_each(|author| author.is_bot |= node["author"]["bot"] == true);
        }
        Ok(comment)
    };
    notes.into_iter().map(comment).collect()
}

/// By the id that REST gives.
async fn nodes(gitlab: &GitLab, repo: &Repo, number: u64) -> Result<HashMap<u64, Value>> {
    let project = gitlab.project(repo).await?.path_with_namespace;
    let (mut nodes, mut after) = (HashMap::default(), Value::Null);
    loop {
        let variables = json!({ "project": project, "iid": number.to_string(), "after": after });
        let data: Value = match gitlab.api.try_graphql(GRAPHQL, &query(FIELDS), variables.clone()).await? {
            Ok(data) => data,
            Err(_) => gitlab.api.graphql(GRAPHQL, &query(FEWEST_FIELDS), variables).await?,
        };
        let page = &data["project"]["mergeRequest"]["notes"];
        let Some(batch) = page["nodes"].as_array() else {
            gitlab.projects.invalidate(repo).await;
            return Err(Error::retry(format!("GitLab's GraphQL API did not find the notes of {project}!{number}")));
        };
        let id = |node: &Value| node["id"].as_str()?.rsplit('/').next()?.parse::<u64>().ok();
        nodes.extend(batch.iter().filter_map(|node| Some((id(node)?, node.clone()))));
        if page["pageInfo"]["hasNextPage"] != true || page["pageInfo"]["endCursor"] == after {
            return Ok(nodes);
        }
        after = page["pageInfo"]["endCursor"].clone();
    }
}

pub async fn put(gitlab: &GitLab, repo: &Repo, number: u64, id: Option<u64>, body: &str) -> Result<Commented> {
    let project_url = gitlab.project_url(repo).await?;
    let note = match id {
        Some(id) => {
            call(EditMergeRequestNote::builder().project(&repo.0).merge_request(number).note(id).body(body).build())
        }
        None => call(CreateMergeRequestNote::builder().project(&repo.0).merge_request(number).body(body).build()),
    };
    let reply = gitlab.api.send(note?).await?;
    match reply.status() {
        404 if id.is_some() => Err(Error::retry("the note was deleted before it could be edited")),
        413 => Ok(Commented::Refused),
        400 | 422 if reply.message().contains("too long") => Ok(Commented::Refused),
        _ => Ok(Commented::Stored { url: link(&project_url, number, reply.json::<Note>()?.id) }),
    }
}
