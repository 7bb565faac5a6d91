//! Where a value comes from: the variables, locals and resources behind it.

use foldhash::HashSet;
use itertools::Itertools;

use super::Source;
use super::expression::Selector;
use super::tracer::{Tracer, parse};
use crate::plan::{Address, Key, Path, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// The first local on each chain, as `local.prefix`.
    pub locals: Vec<Text>,
    pub variables: Vec<Variable>,
    /// Module inputs that the call sets to a literal or leaves at their default, as `var.tier`.
    pub fixed_inputs: Vec<Text>,
    pub upstream: Vec<Upstream>,
    /// A function on the way whose result differs in every plan, such as `timestamp`.
    pub volatile: Option<&'static str>,
    /// It uses `terraform.workspace`.
    pub workspace: bool,
    /// False when a chain ends where the code is missing.
    pub complete: bool,
}

/// An input of the root module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub name: Text,
    /// The first local on the way to it.
    pub through: Option<Text>,
}

/// An attribute of another resource or of a data source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Upstream {
    /// As [`Address::in_configuration`] has it.
    pub block: String,
    /// Which instance: one for each module call on the way, then the block's own.
    pub keys: Vec<Instance>,
    /// Empty if the whole object is used, or the part is not known.
    pub attribute: Path,
    /// No condition or lookup on the way could have chosen something else.
    pub certain: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instance {
    /// There is no `count` or `for_each`.
    Only,
    Key(Key),
    Any,
}

impl Trace {
    /// For each chain, the first local met, else the root variable.
    pub fn sources(&self) -> Vec<String> {
        let direct = self.variables.iter().filter(|variable| variable.through.is_none());
        self.locals.iter().map(Text::to_string).chain(direct.map(|variable| format!("var.{}", variable.name))).collect()
    }
}

impl Source<'_> {
    /// Where the value at a path comes from. The empty path covers every argument.
    pub fn trace(&self, address: &Address, path: &Path) -> Trace {
        Tracer::run(self, address, |tracer, place| tracer.argument(place, address.block(), path))
    }

    /// What decides whether this instance exists: the `count` or `for_each` of its block and of the modules around it.
    pub fn trace_repetition(&self, address: &Address) -> Trace {
        Tracer::run(self, address, |tracer, place| tracer.repetitions(&place, address.block()))
    }

    /// What the block's `replace_triggered_by` names, which only the code tells.
    pub fn trace_triggers(&self, address: &Address) -> Trace {
        Tracer::run(self, address, |tracer, place| tracer.triggers(&place, address.block()))
    }

    /// The blocks and modules that `depends_on` names, on the block or on the module calls around it, as
    /// [`Address::in_configuration`] has them.
    pub fn waits_for(&self, address: &Address) -> Vec<String> {
        let (mut module, mut prefix, mut found) = (self.plan.configuration.as_ref(), String::new(), Vec::new());
        let mut add = |prefix: &str, named: &[Text]| {
            for reference in named.iter().map(|reference| parse(reference)) {
                let length =
                    if matches!(reference.first(), Some(Selector::Name(first)) if first == "data") { 3 } else { 2 };
                found.push(format!("{prefix}{}", reference.iter().filter_map(name_of).take(length).join(".")));
            }
        };
        for step in address.modules() {
            let call = module.and_then(|module| module.calls.get(step.name));
            add(&prefix, call.map_or(&[], |call| &call.depends_on));
            prefix = format!("{prefix}module.{}.", step.name);
            module = call.map(|call| &call.module);
        }
        add(
            &prefix,
            module.and_then(|module| module.resources.get(address.block())).map_or(&[], |block| &block.depends_on),
        );
        found
    }

    /// Whether a block or a module call has `count` or `for_each`. The configuration omits some, so addresses tell.
    pub(super) fn is_repeated(&self, block: &str) -> bool {
        let repeated = self.repeated.get_or_init(|| {
            let mut repeated = HashSet::default();
            let kept = self.plan.resources.iter().filter(|resource| !resource.after.is_null());
            for address in kept.map(|resource| &resource.address).filter(|address| address.as_str().contains('[')) {
                let mut prefix = String::new();
                for step in address.modules() {
                    prefix = format!("{prefix}module.{}", step.name);
                    repeated.extend(step.key.map(|_| prefix.clone()));
                    prefix.push('.');
                }
                repeated.extend(address.key().map(|_| prefix + address.block()));
            }
            repeated
        });
        repeated.contains(block)
    }
}

fn name_of(selector: &Selector) -> Option<&Text> {
    if let Selector::Name(name) = selector { Some(name) } else { None }
}
