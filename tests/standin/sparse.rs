//! A server with only the core of the API: it lacks the lesser routes, GraphQL fields and times.

use serde_json::{Value, json};

use super::serve::{Answer, Request};

pub fn refusal(request: &Request) -> Option<Answer> {
    let path = request.path.as_str();
    let lacks_route =
        ["/timeline", "/matching-refs/", "/git/commits/", "/merge_trains/"].iter().any(|part| path.contains(part))
            || ["/collaborators", "/members/all", "/app/installations"].iter().any(|end| path.ends_with(end))
            || (path.contains("/commits/") && ["/pulls", "/merge_requests"].iter().any(|end| path.ends_with(end)));
    if lacks_route {
        return Some(Answer::error(404, "Not Found"));
    }
    let query = request.field("query")?;
    let field = ["bot", "username", "isTruncated", "rawTextBlob"].into_iter().find(|field| query.contains(field))?;
    Some(Answer::ok(json!({ "errors": [{ "message": format!("Field '{field}' doesn't exist") }] })))
}

pub fn thin(request: &Request, answer: Answer) -> Answer {
    let Ok(mut body) = serde_json::from_slice::<Value>(&answer.body) else { return answer };
    match request.path.rsplit('/').next() {
        Some("comments" | "artifacts" | "raw") => return answer,
        Some("notes") => body.as_array_mut().into_iter().for_each(|notes| notes.retain(|note| note["system"] != true)),
        _ => forget_times(&mut body),
    }
    Answer { body: body.to_string().into(), ..answer }
}

fn forget_times(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(forget_times),
        Value::Object(fields) => {
            fields
                .retain(|name, _| !["created_at", "updated_at", "started_at", "finished_at"].contains(&name.as_str()));
            fields.values_mut().for_each(forget_times);
        }
        _ => {}
    }
}
