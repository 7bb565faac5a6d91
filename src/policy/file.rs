//! Reads `.plangate.yml`.

use super::{Policy, Rule};
use crate::phrase;
use crate::phrase::{Phrase, code};

pub const MOST_BYTES: usize = 1 << 20;

/// A clause, which starts with the line where one is known.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(pub Phrase);

impl Policy {
    pub fn parse(bytes: &[u8]) -> Result<Self, PolicyError> {
        if bytes.len() > MOST_BYTES {
            return Err(PolicyError(phrase!("it is over the limit of {} MiB", MOST_BYTES >> 20)));
        }
        // Text copied from a web page brings no-break spaces, which YAML would take as part of a value.
        let text = encoding_rs::UTF_8.decode(bytes).0.replace('\u{a0}', " ");
        let policy: Option<Self> = serde_saphyr::from_str(&text).map_err(|error| explain(&error))?;
        let mut policy = policy.unwrap_or_default();
        policy.check().map_err(PolicyError)?;
        policy.normalise();
        Ok(policy)
    }

    /// Refuses what would silently mean everything or nothing.
    fn check(&self) -> Result<(), Phrase> {
        for (key, rules) in [("protect", &self.protect), ("allow", &self.allow)] {
            for (index, rule) in rules.iter().enumerate() {
                let place = || phrase!("rule {} of {}", index + 1, code(key));
                if *rule == Rule::default() {
                    return Err(phrase!("{} is empty; to match everything, write `address: \"*\"`", place()));
                }
                if [&rule.environments, &rule.plans].into_iter().flatten().any(Vec::is_empty) {
                    return Err(phrase!("{} has an empty list, so it can match nothing", place()));
                }
            }
        }
        match itertools::Itertools::duplicates(self.plans.iter().map(|plan| &plan.name)).next() {
            Some(name) => Err(phrase!("`plans` lists {} twice", code(name))),
            None => Ok(()),
        }
    }

    /// Gives one spelling to what people write in several.
    fn normalise(&mut self) {
        for entry in &mut self.acknowledge.by {
            *entry = entry.trim().trim_start_matches('@').to_owned();
        }
        let paths = self.plans.iter_mut().flat_map(|plan| {
            if let Some(root) = &mut plan.root {
                *root = root.split('/').filter(|folder| !matches!(*folder, "" | ".")).collect::<Vec<_>>().join("/");
            }
            &mut plan.paths
        });
        for pattern in paths.chain(&mut self.ignore) {
            let path = pattern.0.trim_start_matches("./").trim_start_matches('/');
            pattern.0 = if path.ends_with('/') { format!("{path}*") } else { path.to_owned() };
        }
    }
}

fn explain(error: &serde_saphyr::Error) -> PolicyError {
    let error = error.without_snippet();
    let problem = match error {
        serde_saphyr::Error::SerdeUnknownField { field, expected, .. } => {
            let distance = |key: &&&str| strsim::damerau_levenshtein(&field.to_lowercase(), key);
            let nearest = expected.iter().min_by_key(distance).copied().unwrap_or_default();
            phrase!("unknown key {}; the nearest valid key is {}", code(field), code(nearest))
        }
        serde_saphyr::Error::Unexpected { expected, .. } if expected.starts_with("sequence") => {
            phrase!("a list is expected here, such as `[a, b]`")
        }
        serde_saphyr::Error::Unexpected { expected, .. } if expected.starts_with("mapping") => {
            phrase!("keys with values are expected here, such as `{ type: aws_vpc }`")
        }
        serde_saphyr::Error::UnknownAnchor { .. } => phrase!("a pattern that starts with `*` must be in quotes"),
        other if other.to_string().contains("invalid boolean") => phrase!("`true` or `false` is expected here"),
        other => {
            let message = serde_saphyr::MessageFormatter::format_message(&serde_saphyr::UserMessageFormatter, other);
            code(message.lines().next().unwrap_or_default().chars().take(200).collect::<String>())
        }
    };
    PolicyError(match error.location() {
        Some(location) => phrase!("line {}: {}", location.line() as usize, problem),
        None => problem,
    })
}
