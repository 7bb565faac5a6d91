//! Whose word counts, and why an attempt did not.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Case, Code, Command, Hold};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::policy::Policies;

const MOST_REFUSALS: usize = 10;

/// A comment that holds commands, with what the forge says of its writer.
#[derive(Clone, Debug)]
pub struct Remark {
    pub commands: Vec<Command>,
    pub writer: Writer,
    pub edited: bool,
    pub url: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Writer {
    pub login: String,
    pub is_bot: bool,
    pub access: Access,
    /// Wrote the pull request on which the comment stands.
    pub is_author: bool,
    /// Nobody else has write access. Matters for the author alone.
    pub is_sole_writer: bool,
    /// In a team or group that `acknowledge.by` names.
    pub in_listed_team: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    Admin,
}

#[derive(Clone, Debug)]
pub struct Acceptance {
    /// None for `--ack`.
    pub by: Option<String>,
    pub reason: Option<String>,
    pub url: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub by: String,
    pub url: Option<String>,
    /// A clause: "the author cannot acknowledge their own pull request".
    pub why: Phrase,
}

/// Marks the holds that are accepted. Returns the attempts that failed and could still matter.
pub(super) fn apply(case: &Case, holds: &mut [Hold]) -> Vec<Refusal> {
    let mut accepted: HashMap<Code, Acceptance> = HashMap::default();
    for (remark, command) in each_command(case) {
        if let Command::Ack { codes, reason } = command
            && objection(case.policies, remark, reason.as_deref()).is_none()
        {
            let acceptance =
                Acceptance { by: Some(remark.writer.login.clone()), reason: reason.clone(), url: remark.url.clone() };
            for code in codes {
                accepted.entry(*code).or_insert_with(|| acceptance.clone());
            }
        }
    }
    for code in case.acks {
        accepted.entry(*code).or_insert(Acceptance { by: None, reason: None, url: None });
    }
    for hold in holds.iter_mut() {
        hold.accepted = hold.opened_by.iter().find_map(|code| accepted.get(code)).cloned();
    }
    refusals(case, holds)
}

fn each_command<'a>(case: &Case<'a>) -> impl DoubleEndedIterator<Item = (&'a Remark, &'a Command)> {
    case.remarks.iter().flat_map(|remark| remark.commands.iter().map(move |command| (remark, command)))
}

fn refusals(case: &Case, holds: &[Hold]) -> Vec<Refusal> {
    let codes_of = |is_open: bool| -> HashSet<Code> {
        holds
            .iter()
            .filter(|hold| hold.accepted.is_none() == is_open)
            .flat_map(|hold| &hold.opened_by)
            .copied()
            .collect()
    };
    let (open, settled) = (codes_of(true), codes_of(false));
    if open.is_empty() {
        return Vec::new();
    }
    let refusal = |(remark, command): (&Remark, &Command)| {
        let why = match command {
            Command::Ack { codes, reason } if codes.iter().any(|code| open.contains(code)) => {
                objection(case.policies, remark, reason.as_deref())?
            }
            // Passers-by and other bots do not get to fill the comment with their typing.
            _ if remark.writer.is_bot || remark.writer.access < Access::Write => return None,
            Command::Ack { codes, .. } if !codes.iter().any(|code| settled.contains(code)) => {
                phrase!("its codes name no present hold: they are mistyped, or what they accepted has changed since")
            }
            Command::InCode => phrase!("the line is formatted as code; post it as plain text"),
            Command::Malformed => phrase!("it is not of the form `/plangate ack CODE [CODE…] [reason]`"),
            Command::Ack { .. } | Command::Help | Command::Refresh => return None,
        };
        Some(Refusal { by: remark.writer.login.clone(), url: remark.url.clone(), why })
    };
    let newest = each_command(case).rev().filter_map(refusal).unique_by(|it| (it.by.clone(), it.why.clone()));
    let mut refusals: Vec<_> = newest.take(MOST_REFUSALS).collect();
    refusals.reverse();
    refusals
}

/// Why an acknowledgement does not count, if it does not.
fn objection(policies: &Policies, remark: &Remark, reason: Option<&str>) -> Option<Phrase> {
    let (rules, writer) = (&policies.in_force.acknowledge, &remark.writer);
    Some(if writer.is_bot {
        phrase!("only a person can acknowledge, and this is a bot")
    } else if writer.access < Access::Write {
        phrase!("acknowledging takes write access")
    } else if policies.base_error.is_some() && writer.access < Access::Admin {
        phrase!("only an admin can acknowledge while `.plangate.yml` is invalid on the base branch")
    } else if writer.is_author && !rules.author && !writer.is_sole_writer {
        phrase!("the author cannot acknowledge their own change")
    } else if !rules.by.is_empty() && !rules.lists_user(&writer.login) && !writer.in_listed_team {
        phrase!("they are not in the policy's `acknowledge.by`")
    } else if remark.edited {
        phrase!("the comment was edited, and anyone with write access can edit one; post a new comment")
    } else if rules.reason && reason.is_none() {
        phrase!("the policy requires a reason after the codes")
    } else {
        return None;
    })
}

pub(super) fn who(policies: &Policies) -> Phrase {
    let rules = &policies.in_force.acknowledge;
    let who = match (&policies.base_error, rules.by.as_slice()) {
        (Some(_), _) => phrase!("an admin"),
        (None, []) => phrase!("someone with write access"),
        (None, listed) => phrase!("someone among {}", Phrase::list(listed.iter().map(code))),
    };
    if rules.author { who } else { phrase!("{} other than the author", who) }
}
