//! Whether a destruction needs to be acknowledged.

use crate::discover::PlanName;
use crate::plan::{Action, Resource, Value};
use crate::policy::catalogue::{Setting, facts, is_routine};
use crate::policy::{Policy, Rule};

#[derive(Clone, Copy, Debug)]
pub enum Protection {
    Protected(Ground),
    /// Protected by default, and lifted by the policy's `allow`.
    Allowed,
    /// A replacement of a type that changes that way.
    Routine,
    Unprotected,
}

#[derive(Clone, Copy, Debug)]
pub enum Ground {
    Policy,
    Stateful,
    Guard(&'static Setting),
    PreventDestroy,
    Imported,
}

impl Protection {
    pub fn is_protected(self) -> bool {
        matches!(self, Self::Protected(_))
    }

    /// `prevent_destroy` is what the code says, if it is at hand.
    pub(super) fn of(resource: &Resource, prevent_destroy: Option<bool>, name: &PlanName, policy: &Policy) -> Self {
        let matches =
            |rules: &[Rule]| rules.iter().any(|rule| rule.matches(resource, &name.full, name.environment.as_deref()));
        let is_superseded = resource.action != Action::Delete || resource.deposed.is_some();
        match built_in(resource, prevent_destroy) {
            ground if matches(&policy.protect) => {
                Self::Protected(ground.filter(|_| !matches(&policy.allow)).unwrap_or(Ground::Policy))
            }
            Some(_) if matches(&policy.allow) => Self::Allowed,
            Some(ground) => Self::Protected(ground),
            None if is_superseded && is_routine(resource.resource_type()) => Self::Routine,
            None => Self::Unprotected,
        }
    }
}

fn built_in(resource: &Resource, prevent_destroy: Option<bool>) -> Option<Ground> {
    let facts = facts(resource.resource_type());
    // A masked guard may be on.
    let is_on = |guard: &&Setting| {
        guard.is_on(&resource.before) || matches!(guard.value_in(&resource.before), Value::Secret(_))
    };
    (prevent_destroy == Some(true))
        .then_some(Ground::PreventDestroy)
        .or(resource.import.as_ref().map(|_| Ground::Imported))
        .or(facts.loss.map(|_| Ground::Stateful))
        .or_else(|| facts.guards.iter().find(is_on).map(Ground::Guard))
}
