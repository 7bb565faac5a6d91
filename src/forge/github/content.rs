//! A commit's files.

use bytes::Bytes;
use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::forge::files::Entry;
use crate::forge::http::{Api, escape_path, together};
use crate::forge::hub::Hub;
use crate::forge::{Error, Repo, Result};
use crate::source::{BlobId, Wanted};

#[derive(Deserialize)]
struct Listing {
    tree: Vec<Entry>,
    #[serde(default)]
    truncated: bool,
}

/// Where GitHub cuts a listing short, each folder in it is listed by itself.
pub async fn entries(hub: &Hub, reference: &str) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut folders = vec![(String::new(), escape_path(reference))];
    while !folders.is_empty() {
        let listings = together(folders.drain(..).map(|(prefix, id)| async move {
            let whole: Listing = hub.api.read(hub.get(format!("git/trees/{id}?recursive=1"))).await?;
            let is_shallow = whole.truncated;
            let listing = if is_shallow { hub.api.read(hub.get(format!("git/trees/{id}"))).await? } else { whole };
            Ok((prefix, listing, is_shallow))
        }));
        for (prefix, listing, is_shallow) in listings.await? {
            if listing.truncated {
                let what = format!("GitHub cannot list the whole of the folder /{prefix}");
                return Err(Error::denied(what, "Split the folder."));
            }
            for mut entry in listing.tree {
                entry.path.insert_str(0, &prefix);
                if is_shallow && entry.r#type == "tree" {
                    folders.push((format!("{}/", entry.path), entry.sha));
                } else {
                    entries.push(entry);
                }
            }
        }
    }
    Ok(entries)
}

/// Those of the files that GraphQL gives whole.
pub async fn texts(api: &Api, graphql: &str, repo: &Repo, files: &[Wanted]) -> Result<HashMap<BlobId, Bytes>> {
    let (owner, name) = repo.0.split_once('/').unwrap_or_default();
    let ids: Vec<&BlobId> = files.iter().map(|file| &file.blob).unique().collect();
    let batches = together(ids.chunks(100).map(|ids| async move {
        let field = |(place, id): (usize, &&BlobId)| {
            format!("f{place}: object(oid: {}) {{ ... on Blob {{ text isTruncated }} }}", json!(id.0))
        };
        let fields = ids.iter().enumerate().map(field).join(" ");
        let query = format!(
            "query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        );
        let data: Value = api.graphql(graphql, &query, json!({ "owner": owner, "name": name })).await?;
        let text = |(place, id): (usize, &&BlobId)| {
            let blob = &data["repository"][format!("f{place}")];
            let text = blob["text"].as_str().filter(|_| blob["isTruncated"] == false)?;
            Some(((*id).clone(), Bytes::from(text.to_owned())))
        };
        Ok(ids.iter().enumerate().filter_map(text).collect::<Vec<_>>())
    }));
    Ok(batches.await?.into_iter().flatten().collect())
}
