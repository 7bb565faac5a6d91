//! Comments, with what only GraphQL tells: whether one was ever edited, and whether an installation wrote it.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;

use super::{Auth, GitHub};
use crate::forge::http::together;
use crate::forge::hub::Hub;
use crate::forge::{Comment, Error, Result, User, has_command};

const ACTIONS_BOT: &str = "github-actions[bot]";
/// How far GraphQL may be behind the list of comments.
const LONGEST_LAG: SignedDuration = SignedDuration::from_mins(5);
const QUERY: &str =
    "query($ids: [ID!]!) { nodes(ids: $ids) { ... on IssueComment { body lastEditedAt viewerDidAuthor } } }";

#[derive(Deserialize)]
struct Nodes {
    nodes: Vec<Option<Node>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    body: Option<String>,
    /// Null, and never absent, for a comment that was not edited.
    #[serde(deserialize_with = "Option::deserialize")]
    last_edited_at: Option<String>,
    #[serde(default)]
    viewer_did_author: bool,
}

pub async fn on(github: &GitHub, hub: &Hub, number: u64) -> Result<Vec<Comment>> {
    let (listed, us) = tokio::try_join!(hub.comments(number), github.auth.user())?;
    let is_nameless = us.is_none() && matches!(github.auth, Auth::Token(_));
    let mut comments = Vec::with_capacity(listed.len());
    let mut doubtful = Vec::new();
    for raw in listed {
        let (app, node_id) = (raw.performed_via_github_app, raw.node_id.clone());
        let is_new = raw.created_at.is_some_and(|at| Timestamp::now().duration_since(at) < LONGEST_LAG);
        let comment = raw.read(|author: &User| match (&github.auth, us) {
            (Auth::App(ours), _) => author.is_bot && app.is_some_and(|app| app.id == ours.id),
            (_, Some(us)) => author.id == us.id,
            (_, None) => author.login == ACTIONS_BOT,
        });
        let may_be_ours = is_nameless && !comment.ours && comment.author.as_ref().is_some_and(|author| author.is_bot);
        if may_be_ours || has_command(&comment.body) {
            doubtful.push((comments.len(), node_id, is_new));
        }
        comments.push(Some(comment));
    }

    let ask = |batch: &[(usize, String, bool)]| {
        let ids: Vec<_> = batch.iter().map(|(_, id, _)| id).collect();
        hub.api.graphql::<Nodes>(github.graphql, QUERY, json!({ "ids": ids }))
    };
    let answers = together(doubtful.chunks(100).map(ask)).await?;
    let nodes: Vec<_> = answers.into_iter().flat_map(|answer| answer.nodes).collect();
    // No later event would bring back a new acknowledgement that was taken for a deleted one.
    let lags = doubtful.iter().zip(&nodes).any(|((.., is_new), node)| *is_new && node.is_none());
    if lags || nodes.len() != doubtful.len() {
        return Err(Error::retry("GitHub did not say which comments were edited"));
    }
    for ((place, ..), node) in doubtful.into_iter().zip(nodes) {
        // No node: it has just been deleted.
        comments[place] = comments[place].take().zip(node).map(|(comment, node)| Comment {
            edited: node.last_edited_at.is_some(),
            ours: comment.ours || (is_nameless && node.viewer_did_author),
            body: node.body.unwrap_or(comment.body),
            ..comment
        });
    }
    Ok(comments.into_iter().flatten().collect())
}
