//! What one AWS policy document allows that the one before it did not.

use foldhash::HashSet;
use itertools::{Itertools, iproduct};

use super::{one_or_many, some_of, strings};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::Value;
use crate::policy::Pattern;

/// Names in a new document times names in the old one. AWS takes no policy that comes near it.
const MOST_COMPARISONS: usize = 2_000_000;

/// Actions with which a principal can give itself any other.
const ESCALATING: [&str; 7] = [
    "iam:attachrolepolicy",
    "iam:attachuserpolicy",
    "iam:createaccesskey",
    "iam:createpolicyversion",
    "iam:passrole",
    "iam:putrolepolicy",
    "iam:putuserpolicy",
];

struct Statement<'a> {
    text: &'a Value,
    /// One empty name in a policy that is attached to an identity.
    principals: Vec<&'a str>,
    /// As written, and as a pattern in lower case. `NotAction` counts as every action.
    actions: Vec<(&'a str, Pattern)>,
    /// A trust policy names none, and counts as `*`.
    resources: Vec<Pattern>,
    is_conditional: bool,
}

impl<'a> Statement<'a> {
    fn all(documents: &'a [Value], effect: &str) -> Vec<Self> {
        let statements = documents.iter().flat_map(|document| one_or_many(document.get("Statement")));
        statements.filter(|statement| statement.get("Effect").as_str() == Some(effect)).map(Self::new).collect()
    }

    fn new(text: &'a Value) -> Self {
        let or = |names: Vec<&'a str>, absent| if names.is_empty() { vec![absent] } else { names };
        let principal = text.get("Principal");
        let principals = strings(principal).chain(principal.members().flat_map(|(_, names)| strings(names))).collect();
        let actions = or(strings(text.get("Action")).collect(), "*");
        let resources = or(strings(text.get("Resource")).collect(), "*");
        Self {
            text,
            principals: or(principals, ""),
            actions: actions.into_iter().map(|action| (action, Pattern(action.to_lowercase()))).collect(),
            resources: resources.into_iter().map(|resource| Pattern(resource.into())).collect(),
            is_conditional: !text.get("Condition").is_empty(),
        }
    }

    fn has_action(&self, action: &Pattern) -> bool {
        self.actions.iter().any(|(_, own)| own.matches(&action.0))
    }

    fn has_principal(&self, principal: &str) -> bool {
        self.principals.iter().any(|own| *own == principal || *own == "*")
    }

    fn has_resource(&self, resource: &Pattern) -> bool {
        self.resources.iter().any(|own| own.matches(&resource.0))
    }
}

/// Why a grant is worth a reviewer's time. One more ordinary action on a named resource is not.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Concern<'a> {
    Public,
    Account(&'a str),
    Powerful,
    Unconditional,
}

/// `old` is empty for a new policy, in which only sweeping grants count. `object` is what holds the policy.
pub(super) fn widened(old: &[Value], new: &[Value], object: &Value) -> Vec<Phrase> {
    let (allowed, allows) = (Statement::all(old, "Allow"), Statement::all(new, "Allow"));
    let unchanged: HashSet<_> = allowed.iter().map(|statement| statement.text).collect();
    let known = allowed.iter().flat_map(|statement| statement.principals.iter().copied());
    let accounts: HashSet<_> = known.chain(object.get("arn").as_str()).filter_map(account).collect();
    let mut sentences = Vec::new();
    let mut budget = affordable(&allowed);
    for statement in allows.iter().filter(|statement| !unchanged.contains(statement.text)) {
        let grants = iproduct!(&statement.principals, &statement.actions, &statement.resources).take(budget);
        let concerns = grants.inspect(|_| budget -= 1).filter_map(|(principal, (written, action), resource)| {
            let related = allowed.iter().filter(|old| old.has_action(action) && old.has_principal(principal));
            let mut covering = related.clone().filter(|old| old.has_resource(resource)).peekable();
            let concern = if covering.peek().is_some() {
                (!statement.is_conditional && covering.all(|old| old.is_conditional))
                    .then_some(Concern::Unconditional)?
            } else if *principal == "*" {
                (!statement.is_conditional).then_some(Concern::Public)?
            } else if let Some(account) = account(principal).filter(|id| !accounts.is_empty() && !accounts.contains(id))
            {
                Concern::Account(account)
            } else {
                let is_everywhere = resource.0 == "*" && principal.is_empty();
                let is_unscoped = is_everywhere && related.clone().next().is_some();
                let is_sweeping = is_everywhere && !statement.is_conditional && is_sweeping(&action.0);
                let is_added = !old.is_empty() && related.clone().next().is_none() && is_powerful(&action.0);
                (is_unscoped || is_sweeping || is_added || action.0 == "*" && principal.is_empty())
                    .then_some(Concern::Powerful)?
            };
            Some((concern, (*written, resource.0.as_str())))
        });
        let by_concern = concerns.into_group_map().into_iter().sorted_by_key(|(concern, _)| *concern);
        sentences.extend(by_concern.map(|(concern, grants)| describe(concern, statement, &grants)));
    }
    sentences.extend(no_longer_denied(old, new));
    sentences
}

/// How many grants may be held against these statements.
fn affordable(statements: &[Statement]) -> usize {
    let names = statements.iter().map(|it| it.principals.len() + it.actions.len() + it.resources.len());
    MOST_COMPARISONS / names.sum::<usize>().max(20)
}

fn describe(concern: Concern, statement: &Statement, grants: &[(&str, &str)]) -> Phrase {
    let actions = match statement.text.get("NotAction") {
        Value::Null if grants.iter().any(|grant| grant.0 == "*") => phrase!("every action (`*`)"),
        Value::Null => some_of(grants.iter().map(|grant| grant.0).unique()),
        excepted => phrase!("every action but {}", some_of(strings(excepted))),
    };
    let resources = match statement.text.get("Resource") {
        Value::Null => Phrase::default(),
        _ if grants.iter().all(|grant| grant.1 == "*") && statement.principals == [""] => phrase!(" on every resource"),
        _ => phrase!(" on {}", some_of(grants.iter().map(|grant| grant.1).unique())),
    };
    match concern {
        Concern::Public => phrase!("The policy now allows anyone (`*`) {}{}.", actions, resources),
        Concern::Account(id) => {
            phrase!("The policy now allows another account, {}, {}{}.", code(id), actions, resources)
        }
        Concern::Powerful => phrase!("The policy now allows {}{}.", actions, resources),
        Concern::Unconditional => phrase!("The policy now allows {}{} without its condition.", actions, resources),
    }
}

fn no_longer_denied(old: &[Value], new: &[Value]) -> Option<Phrase> {
    let (denied, denies) = (Statement::all(old, "Deny"), Statement::all(new, "Deny"));
    let actions = denied.iter().flat_map(|statement| &statement.actions).take(affordable(&denies));
    let lifted = actions.filter(|(_, action)| !denies.iter().any(|statement| statement.has_action(action)));
    let lifted = some_of(lifted.map(|(written, _)| written).unique());
    (!lifted.is_empty()).then(|| phrase!("The policy no longer denies {}.", lifted))
}

fn account(principal: &str) -> Option<&str> {
    let id = principal.split(':').nth(4).unwrap_or(principal);
    (id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit())).then_some(id)
}

fn is_sweeping(action: &str) -> bool {
    action.ends_with(":*") || ESCALATING.contains(&action)
}

fn is_powerful(action: &str) -> bool {
    let (service, verb) = action.split_once(':').unwrap_or(("", action));
    let starts = |verbs: &[&str]| verbs.iter().any(|start| verb.starts_with(start));
    let is_ordinary = starts(&["get", "list", "describe", "batchget", "deletemessage", "deletenetworkinterface"]);
    !is_ordinary
        && (verb.contains('*')
            || service == "iam"
            || starts(&["delete", "terminate", "schedulekeydeletion"])
            || verb.ends_with("policy")
            || verb.ends_with("acl"))
}
