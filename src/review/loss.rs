//! What a destruction loses.

use super::words::sentences;
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Resource, Value};
use crate::policy::catalogue::{Setting, facts};

/// None for a type that holds nothing that we know of.
pub(super) fn describe(resource: &Resource) -> Option<Phrase> {
    let (facts, before) = (facts(resource.resource_type()), &*resource.before);
    let (thing, contents) = split(facts.loss?);
    let name = (own_name(resource.resource_type(), before).map(|(_, name)| name))
        .or_else(|| ["public_ip", "id"].iter().find_map(|attribute| before.get(attribute).as_str()))
        .filter(|name| !name.is_empty());
    let name = name.map(|name| phrase!(" {}", code(super::words::cut(name)))).unwrap_or_default();
    let on = |settings: &'static [Setting]| settings.iter().find(|setting| setting.is_on(before));
    let spelled = |setting: &Setting| code(format_args!("{} = {}", setting.attribute, setting.when));
    if let Some(keeps) = on(&facts.keeps_data) {
        return Some(phrase!("the use of the {}{}. Its data stays in place ({}).", thing, name, spelled(keeps)));
    }
    let backup = match (on(&facts.skips_backup), before.get("final_snapshot_identifier").as_str()) {
        (Some(skips), _) if skips.attribute.contains("snapshot") => {
            Some(phrase!("No final snapshot is taken ({}).", spelled(skips)))
        }
        (Some(skips), _) => Some(phrase!("No copy is kept to restore it from ({}).", spelled(skips))),
        (None, Some(snapshot)) if !snapshot.is_empty() => {
            Some(phrase!("A final snapshot is taken, {}.", code(snapshot)))
        }
        (None, _) => None,
    };
    Some(sentences([phrase!("the {}{}{}.", thing, name, contents)].into_iter().chain(backup)))
}

/// "database and its data" to the thing and the rest, so that its name can go between them.
fn split(loss: &'static str) -> (&'static str, &'static str) {
    let end = [",", " and ", " that "].iter().filter_map(|joint| loss.find(joint)).min();
    let is_a_list = loss.starts_with("stored metrics");
    loss.split_at(end.filter(|_| !is_a_list).unwrap_or(loss.len()))
}

/// The attribute that holds the object's name at its provider, and that name.
pub(super) fn own_name<'v>(resource_type: &str, object: &'v Value) -> Option<(&'v str, &'v str)> {
    // `bucket` names a bucket and `dataset_id` a dataset, but neither names what lies within one.
    let names_the_type = |attribute: &str| {
        let noun = ["_name", "_identifier", "_id"].iter().find_map(|suffix| attribute.strip_suffix(suffix));
        resource_type.strip_suffix(noun.unwrap_or(attribute)).is_some_and(|rest| rest.ends_with('_'))
    };
    let rank = |attribute: &str| match attribute {
        "identifier" => Some(0),
        "name" => Some(1),
        _ if names_the_type(attribute) => Some(2),
        "filename" | "domain_name" => Some(3),
        _ => None,
    };
    let object =
        object.get("metadata").items().first().filter(|_| resource_type.starts_with("kubernetes_")).unwrap_or(object);
    let named = object.members().filter_map(|(attribute, value)| Some((attribute, value.as_str()?)));
    let ranked = named.filter(|(_, name)| !name.is_empty()).filter_map(|named| Some((rank(named.0)?, named)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, named)| named)
}
