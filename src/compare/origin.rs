//! Whether a difference is the code's doing, and which variable or local it comes from.

use foldhash::HashMap;
use itertools::Itertools;

use super::Column;
use super::generated::{self, is_usually_assigned};
use super::inputs::{Inputs, Tracer};
use super::leaves::Leaf;
use crate::plan::{Address, Path, Resource, Step, Text, Value};
use crate::source::{Side, Source};

/// Blocks that are usually written as `dynamic` ones, which plans omit, by how their names end.
const USUALLY_DYNAMIC: [&str; 9] = ["ingress", "egress", "rule", "setting", "parameter", "env", "set", "allow", "tag"];

/// Each instance may take its value from another input. Past this many, one trace stands for all of a block's.
const TRACED_ALONE: usize = 32;

/// A resource in one column.
pub(super) struct Member<'a> {
    pub place: usize,
    pub resource: &'a Resource,
}

pub(super) struct Origin {
    pub sources: Vec<String>,
    pub diverged: bool,
}

/// Remembers what it has traced, so that a block with many instances costs little more than one with few.
pub(super) struct Origins<'c, 'a> {
    tracer: Tracer<'c, 'a>,
    blocks: HashMap<(usize, String), Memo<'a>>,
    conditions: HashMap<(usize, String), Vec<String>>,
}

#[derive(Default)]
struct Memo<'a> {
    instances: usize,
    attributes: HashMap<Text, Option<bool>>,
    paths: HashMap<Vec<Step>, (Setter, Inputs<'a>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Setter {
    Provider,
    /// A nested block that the plan's configuration lacks, with no code at hand to tell more.
    Either,
    /// The code, or the provider filling in the rest of such a block.
    DynamicBlock,
    Code,
}

pub(super) struct Block<'b, 'c, 'a> {
    tracer: &'b mut Tracer<'c, 'a>,
    memo: &'b mut Memo<'a>,
    members: &'b [Member<'b>],
}

impl<'c, 'a> Origins<'c, 'a> {
    pub(super) fn new(columns: &'c [Column<'c, 'a>]) -> Self {
        Self { tracer: Tracer::new(columns), blocks: HashMap::default(), conditions: HashMap::default() }
    }

    pub(super) fn block<'b>(&'b mut self, members: &'b [Member<'b>]) -> Block<'b, 'c, 'a> {
        let key = members.last().map(|last| (last.place, last.resource.address.in_configuration()));
        let memo = self.blocks.entry(key.unwrap_or_default()).or_default();
        if memo.instances <= TRACED_ALONE {
            memo.paths.clear();
        }
        memo.instances += 1;
        Block { tracer: &mut self.tracer, memo, members }
    }

    /// What decides whether this instance exists.
    pub(super) fn conditions(&mut self, column: &Column, address: &Address) -> Vec<String> {
        let traced = || self.tracer.sort_out(&column.review.source.trace_repetition(address)).sources();
        self.conditions.entry((column.index, address.in_configuration())).or_insert_with(traced).clone()
    }
}

impl<'a> Block<'_, '_, 'a> {
    /// False for an attribute that is surely the provider's, which spares going through it.
    pub(super) fn may_set(&mut self, attribute: &str) -> bool {
        let sets = *self.memo.attributes.entry(attribute.into()).or_insert_with(|| {
            let sets = |member: &Member| self.tracer.source(member.place).sets(&member.resource.address, attribute);
            self.members.iter().map(sets).max().flatten()
        });
        let is_block = |member: &Member| {
            [&member.resource.before, &member.resource.after]
                .iter()
                .any(|object| matches!(object.get(attribute).items(), [Value::Map(_), ..]))
        };
        sets.map_or_else(|| !is_usually_assigned(attribute), |sets| sets || self.members.iter().any(is_block))
    }

    /// None for a value that the provider assigns.
    pub(super) fn explain(&mut self, leaf: &Leaf, name_only: bool) -> Option<Origin> {
        let steps = &leaf.path.0[..leaf.outer];
        if !self.memo.paths.contains_key(steps) {
            let traced = self.trace(&Path(steps.to_vec()));
            self.memo.paths.insert(steps.to_vec(), traced);
        }
        let (setter, inputs) = self.memo.paths.get(steps)?;
        let holds = |variable: &str, text: &str, member: &Member| {
            let value = self.tracer.source(member.place).plan.variables.get(variable);
            value.any(&|inner| inner.as_str().is_some_and(|inner| inner.contains(text)))
        };
        let is_given = |text: &str| {
            inputs.variables.iter().any(|(name, _)| self.members.iter().any(|member| holds(name, text, member)))
        };
        let is_assigned = match setter {
            Setter::Provider => true,
            Setter::Either if !self.looks_dynamic(leaf) => true,
            Setter::Either | Setter::DynamicBlock if leaf.path.names().next_back().is_some_and(is_usually_assigned) => {
                !leaf.values.iter().filter_map(|value| value.as_str()).any(is_given)
            }
            _ => {
                leaf.values.iter().all(|value| value.is_empty() || inputs.pass_on(value))
                    || self.differs_by_identifiers(leaf, &is_given)
            }
        };
        if is_assigned {
            return None;
        }
        // Of several variables, one that holds this very value is the one.
        let is_exact = |variable: &Text| {
            let values =
                self.members.iter().map(|member| self.tracer.source(member.place).plan.variables.get(variable));
            values.eq(leaf.values.iter().map(|value| &**value))
        };
        let exact = inputs.variables.iter().filter(|(variable, _)| is_exact(variable));
        let mut sources = exact.map(|(_, source)| source.clone()).unique().collect_vec();
        if sources.is_empty() {
            sources = inputs.sources();
        }
        let diverged = *setter == Setter::Code && inputs.are_none() && !name_only && self.may_diverge(&leaf.path);
        Some(Origin { sources, diverged })
    }

    /// Asks the last environment first, and the others only while nothing explains the difference.
    fn trace(&mut self, path: &Path) -> (Setter, Inputs<'a>) {
        let (mut setter, mut inputs) = (Setter::Provider, Inputs::default());
        for member in self.members.iter().rev() {
            let its_setter = setter_of(self.tracer.source(member.place), member.resource, path);
            if its_setter == Setter::Provider {
                continue;
            }
            let own = &member.resource.address;
            let address =
                if self.memo.instances > TRACED_ALONE { Address::new(&own.in_configuration()) } else { own.clone() };
            let its_inputs = self.tracer.inputs(member.place, address, path, member.resource.after.at(path));
            if its_setter != Setter::DynamicBlock || !its_inputs.are_none() {
                setter = setter.max(its_setter);
                inputs.absorb(its_inputs);
            }
            if inputs.explain() {
                break;
            }
        }
        (setter, inputs)
    }

    /// What a provider fills in is unknown in a new object, and there in every old one.
    fn looks_dynamic(&self, leaf: &Leaf) -> bool {
        let is_usual = |name: &str| USUALLY_DYNAMIC.contains(&name.rsplit('_').next().unwrap_or(name));
        let has_no_configuration = |member: &Member| self.tracer.source(member.place).plan.configuration.is_none();
        leaf.path.names().any(is_usual)
            || leaf.values.iter().any(|value| value.is_null())
            || self.members.iter().all(|member| member.resource.action.creates())
            || self.members.iter().all(has_no_configuration)
    }

    /// Whether the values differ by made-up identifiers, and beyond those at most by the environment's name.
    fn differs_by_identifiers(&self, leaf: &Leaf, is_given: &impl Fn(&str) -> bool) -> bool {
        let has_identifier = |value: &Value| value.as_str().is_some_and(generated::may_be_in);
        if !leaf.values.iter().any(|value| value.any(&has_identifier)) {
            return false;
        }
        let known = self.members.iter().zip(&leaf.values).filter(|(_, value)| ***value != Value::Unknown);
        let texts = known.map(|(member, value)| (member, value.to_string())).collect_vec();
        let split = texts.iter().map(|(member, text)| (member, generated::split(text))).collect_vec();
        let identifiers = || split.iter().map(|(_, (_, identifiers))| identifiers);
        !identifiers().all_equal()
            && split.iter().map(|(member, (rest, _))| self.tracer.without_name(member.place, rest)).all_equal()
            && !identifiers().flatten().next().is_some_and(|identifier| is_given(identifier))
    }

    /// False where the environments share the block, or where the code lets the value go its own way.
    fn may_diverge(&self, path: &Path) -> bool {
        let sources = || self.members.iter().map(|member| (self.tracer.source(member.place), member.resource));
        let is_shared =
            matches!(sources().map(|(source, resource)| source.location(resource)).all_equal_value(), Ok(Some(_)));
        let is_ignored = |ignored: &Text| ignored == "all" || ignored.split(['.', '[']).next() == path.attribute();
        let mut lifecycles = sources().filter_map(|(source, resource)| source.lifecycle(resource, Side::Head));
        !is_shared && !lifecycles.any(|lifecycle| lifecycle.ignore_changes.iter().any(is_ignored))
    }
}

fn setter_of(source: &Source, resource: &Resource, path: &Path) -> Setter {
    let Some(block) = source.plan.configuration.as_ref().and_then(|root| root.block_of(&resource.address)) else {
        return Setter::Either;
    };
    let mut deepest = 0;
    for argument in &block.arguments {
        let shared = argument.path.names().zip(path.names()).take_while(|(a, b)| a == b).count();
        if shared == argument.path.names().count().min(path.names().count()) {
            return Setter::Code;
        }
        deepest = deepest.max(shared);
    }
    // A block beyond those that the configuration lists may be a dynamic one.
    let last_block = path.0.iter().rposition(|step| matches!(step, Step::Index(_))).unwrap_or_default();
    if path.0[..last_block].iter().filter(|step| matches!(step, Step::Name(_))).count() <= deepest {
        Setter::Provider
    } else if source.location(resource).is_some() {
        Setter::DynamicBlock
    } else {
        Setter::Either
    }
}
