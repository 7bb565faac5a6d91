//! Edits that Gitea's API hides.
//!
//! Its times count whole seconds, so an edit in the second of a comment's creation shows only in the event that it
//! raises. plangate records such an edit as its own reaction to the comment, which nobody else can remove.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::forge::http::{Api, Call, together};
use crate::forge::hub::{Hub, model::Account};
use crate::forge::{Comment, Repo, Result, User, has_command};

const MARK: &str = "confused";

/// Marks the comment if `event` tells of such an edit, and leaves a command in it.
pub async fn record(api: &Api, event: &[u8]) -> Result<()> {
    let event: Value = serde_json::from_slice(event).unwrap_or_default();
    let comment = &event["comment"];
    let is_hidden = event["action"] == "edited" && comment["created_at"] == comment["updated_at"];
    let matters = is_hidden && comment["body"].as_str().is_some_and(has_command);
    let Some((repo, id)) = event["repository"]["full_name"].as_str().zip(comment["id"].as_u64()).filter(|_| matters)
    else {
        return Ok(());
    };
    let path = Hub::new(api.clone(), &Repo(repo.into())).at(reactions(id));
    // A comment that is gone needs no mark.
    api.find::<Value>(Call::post(path, json!({ "content": MARK }))).await.map(drop)
}

/// Sets `edited` on the comments that [`record`] has marked.
pub async fn recall(hub: &Hub, us: &User, comments: &mut [Comment]) -> Result<()> {
    #[derive(Deserialize)]
    struct Reaction {
        content: String,
        user: Option<Account>,
    }
    let mut unsure: Vec<_> = comments.iter_mut().filter(|it| !it.edited && !it.ours && has_command(&it.body)).collect();
    let calls: Vec<_> = unsure.iter().map(|comment| hub.get(reactions(comment.id))).collect();
    let found = together(calls.into_iter().map(|call| hub.api.find::<Option<Vec<Reaction>>>(call))).await?;
    for (comment, reactions) in unsure.iter_mut().zip(found) {
        let marks = reactions.flatten().into_iter().flatten().filter(|reaction| reaction.content == MARK);
        comment.edited = marks.filter_map(|mark| mark.user).any(|user| User::from(user).id == us.id);
    }
    Ok(())
}

fn reactions(comment: u64) -> String {
    format!("issues/comments/{comment}/reactions")
}
