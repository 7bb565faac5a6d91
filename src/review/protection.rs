//! Whether a destruction needs to be acknowledged.

use crate::discover::PlanName;
use crate::plan::{Action, Address, Resource, Value};
use crate::policy::catalogue::{Setting, facts, guards, is_routine};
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
        let matches = |rules: &[Rule], address: &Address| {
            rules
                .iter()
                .any(|rule| rule.matches(resource.resource_type(), address, &name.full, name.environment.as_deref()))
        };
        // A `moved` block neither sheds a protection nor gains an allowance.
        let addresses = || resource.moved_from.iter().chain([&resource.address]);
        let is_allowed = || addresses().all(|address| matches(&policy.allow, address));
        let is_superseded = resource.action != Action::Delete || resource.deposed.is_some();
        match built_in(resource, prevent_destroy) {
            ground if addresses().any(|address| matches(&policy.protect, address)) => {
                Self::Protected(ground.filter(|_| !is_allowed()).unwrap_or(Ground::Policy))
            }
            Some(_) if is_allowed() => Self::Allowed,
            Some(ground) => Self::Protected(ground),
            None if is_superseded && is_routine(resource.resource_type()) => Self::Routine,
            None => Self::Unprotected,
        }
    }
}

fn built_in(resource: &Resource, prevent_destroy: Option<bool>) -> Option<Ground> {
    // A masked guard may be on.
    let is_on = |guard: &&Setting| {
        guard.is_on(&resource.before) || matches!(guard.value_in(&resource.before), Value::Secret(_))
    };
    (prevent_destroy == Some(true))
        .then_some(Ground::PreventDestroy)
        .or(resource.import.as_ref().map(|_| Ground::Imported))
        .or(facts(resource.resource_type()).loss.map(|_| Ground::Stateful))
        .or_else(|| guards(resource.resource_type()).iter().find(is_on).map(Ground::Guard))
}
