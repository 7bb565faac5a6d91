//! The environment and the stack that a plan's name tells.

use std::ops::Range;

use itertools::Itertools;

use super::name::{join, words};
use crate::policy::Policy;

/// In promotion order.
const USUAL: [&str; 27] = [
    "sandbox",
    "sbx",
    "preview",
    "dev",
    "develop",
    "development",
    "test",
    "testing",
    "tst",
    "integration",
    "qa",
    "nonprod",
    "non-prod",
    "nonproduction",
    "non-production",
    "acceptance",
    "uat",
    "stg",
    "stage",
    "staging",
    "preprod",
    "pre-prod",
    "preproduction",
    "pre-production",
    "prd",
    "prod",
    "production",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanName {
    /// `live/prod/db`.
    pub full: String,
    /// `prod`.
    pub environment: Option<String>,
    /// `live/db`: the name less the environment. Plans of one stack are compared.
    pub stack: String,
    /// The environment's place in promotion order.
    pub rank: usize,
}

struct Match<'a> {
    environment: &'a str,
    rank: usize,
    segment: usize,
    words: Range<usize>,
    /// A whole segment beats a word, a longer match a shorter, and the policy's name a usual one.
    strength: (bool, usize, bool),
}

impl PlanName {
    pub fn new(name: &str, policy: &Policy) -> Self {
        let segments: Vec<_> = name.split('/').map(words).collect();
        // Environments that the policy leaves out come before those that it orders.
        let known =
            USUAL.into_iter().filter(|usual| !policy.environments.iter().any(|it| it.eq_ignore_ascii_case(usual)));
        let known = known.map(|name| (name, false)).chain(policy.environments.iter().map(|name| (name.as_str(), true)));
        let mut matches = Vec::new();
        for (rank, (environment, listed)) in known.enumerate() {
            let sought = words(environment);
            for (segment, present) in segments.iter().enumerate() {
                for (start, window) in present.windows(sought.len().max(1)).enumerate() {
                    if !sought.is_empty()
                        && window.iter().zip(&sought).all(|(a, b)| a.text.eq_ignore_ascii_case(b.text))
                    {
                        let strength = (sought.len() == present.len(), sought.len(), listed);
                        matches.push(Match {
                            environment,
                            rank,
                            segment,
                            words: start..start + sought.len(),
                            strength,
                        });
                    }
                }
            }
        }
        let best = matches.iter().max_set_by_key(|found| found.strength);
        let Some(best) = best.first().filter(|first| best.iter().all(|other| other.rank == first.rank)) else {
            return Self { full: name.to_owned(), environment: None, stack: name.to_owned(), rank: 0 };
        };
        let stack = segments.iter().enumerate().map(|(segment, words)| {
            let is_environment = |word: usize| {
                matches.iter().any(|it| it.rank == best.rank && it.segment == segment && it.words.contains(&word))
            };
            join(words.iter().enumerate().filter(|(index, _)| !is_environment(*index)).map(|(_, word)| word))
        });
        Self {
            full: name.to_owned(),
            environment: Some(best.environment.to_owned()),
            stack: stack.filter(|segment| !segment.is_empty()).join("/"),
            rank: best.rank,
        }
    }
}
