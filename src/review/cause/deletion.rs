//! Why an object is deleted, in words.

use super::changes::Changes;
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Address, Key, Plan, Reason, Resource};

/// A sentence: "Its block is no longer in the code."
pub fn reason(resource: &Resource, changes: &Changes) -> Phrase {
    let (address, plan) = (&resource.address, changes.source.plan);
    if resource.deposed.is_some() {
        return phrase!("It is an old object that an earlier replacement left behind.");
    }
    match (&resource.reason, address.key()) {
        (Some(Reason::NoMoveTarget), _) => phrase!("A `moved` block takes it to an address that is not in the code."),
        (Some(Reason::EnabledFalse), _) => phrase!("`enabled` is now false."),
        (Some(Reason::Other(name)), _) => phrase!("The plan gives the reason {}.", code(name)),
        _ if let Some(module) = removed_module(address, plan) => phrase!("{} is no longer in the code.", code(module)),
        (Some(Reason::NoModule), _) => {
            phrase!("The code no longer has the module instance {}.", code(address.module()))
        }
        (Some(Reason::WrongRepetition), None) => phrase!("Its block now uses `count` or `for_each`."),
        (Some(Reason::WrongRepetition), Some(Key::Index(_))) => phrase!("Its block no longer uses `count`."),
        (Some(Reason::WrongRepetition), Some(Key::Name(_))) => phrase!("Its block no longer uses `for_each`."),
        (Some(Reason::CountIndex), Some(Key::Index(0))) => phrase!("`count` is now 0."),
        (Some(Reason::CountIndex), Some(Key::Index(index))) => {
            phrase!("`count` no longer reaches index {}.", code(index))
        }
        (Some(Reason::EachKey), Some(Key::Name(key))) => phrase!("The key {} is no longer in `for_each`.", code(key)),
        _ if block_is_gone(resource, plan) => phrase!("Its block is no longer in the code."),
        _ if changes.only_deletes => {
            phrase!("The plan gives no reason and keeps nothing, like one made with `-destroy`.")
        }
        (_, Some(_)) => phrase!("Its block no longer has this instance."),
        _ => phrase!("The plan does not say why it is deleted."),
    }
}

pub fn block_is_gone(resource: &Resource, plan: &Plan) -> bool {
    let is_absent = plan.configuration.as_ref().is_some_and(|module| module.block_of(&resource.address).is_none());
    is_absent || resource.reason == Some(Reason::NoResourceConfig)
}

/// The outermost module call on the way to an address that the code no longer has.
fn removed_module(address: &Address, plan: &Plan) -> Option<String> {
    let (mut module, mut path) = (plan.configuration.as_ref()?, Vec::new());
    for step in address.modules() {
        path.extend(["module", step.name]);
        match module.calls.get(step.name) {
            Some(call) => module = &call.module,
            None => return Some(path.join(".")),
        }
    }
    None
}
