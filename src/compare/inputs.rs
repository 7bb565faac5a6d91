//! Of all that a value is made from, the parts that can differ between environments.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::Column;
use super::names::Where;
use crate::plan::{Address, Path, Resource, Text, Value};
use crate::source::{Instance, Source, Trace, Upstream};

/// How many resources a value is followed through, in all.
const MOST_HOPS: usize = 16;

/// A value from a provider is looked for inside longer text if it has this many bytes, and few others with it.
const TELLING_LENGTH: usize = 8;
const FEW: usize = 64;

type Assigned<'a> = Rc<HashSet<&'a Value>>;

#[derive(Default)]
pub(super) struct Inputs<'a> {
    /// Root variables that differ, each with the source that a reader knows it by: the first local, or itself.
    pub variables: Vec<(Text, String)>,
    /// The workspace, and locals whose definition is not at hand.
    likely: Vec<String>,
    /// Locals and module inputs with no differing variable behind them, which each folder may spell its own way.
    fixed: Vec<String>,
    /// What providers assigned to the attributes of other resources that are used.
    assigned: Vec<Assigned<'a>>,
    /// Something else goes in, such as a data source or the time.
    is_open: bool,
}

impl Inputs<'_> {
    pub(super) fn sources(&self) -> Vec<String> {
        let sources = self.variables.iter().map(|(_, source)| source).chain(&self.likely);
        let mut sources = sources.cloned().collect_vec();
        if sources.is_empty() {
            sources.clone_from(&self.fixed);
        }
        sources.sort();
        sources.dedup();
        sources
    }

    /// Whether something among them is known or likely to differ.
    pub(super) fn explain(&self) -> bool {
        !self.variables.is_empty() || !self.likely.is_empty()
    }

    pub(super) fn are_none(&self) -> bool {
        !self.explain() && self.fixed.is_empty() && self.assigned.is_empty() && !self.is_open
    }

    /// Whether the value only passes on what a provider assigned elsewhere.
    pub(super) fn pass_on(&self, value: &Value) -> bool {
        let is_within = |assigned: &&Value| {
            let texts = value.as_str().zip(assigned.as_str());
            texts.is_some_and(|(text, part)| part.len() >= TELLING_LENGTH && text.contains(part))
        };
        let is_in =
            |assigned: &Assigned| assigned.contains(value) || assigned.len() <= FEW && assigned.iter().any(is_within);
        match value {
            _ if self.explain() => false,
            Value::List(items) => !items.is_empty() && items.iter().all(|item| self.pass_on(item)),
            _ => self.assigned.iter().any(is_in),
        }
    }

    pub(super) fn absorb(&mut self, more: Self) {
        self.variables.extend(more.variables);
        self.likely.extend(more.likely);
        self.fixed.extend(more.fixed);
        self.assigned.extend(more.assigned);
        self.is_open |= more.is_open;
    }
}

pub(super) struct Tracer<'c, 'a> {
    columns: &'c [Column<'c, 'a>],
    differing: HashSet<&'a str>,
    /// For each column that has needed it, the instances of every block.
    instances: HashMap<usize, HashMap<String, Vec<&'a Resource>>>,
    assigned: HashMap<(usize, String, Path), Assigned<'a>>,
}

impl<'c, 'a> Tracer<'c, 'a> {
    pub(super) fn new(columns: &'c [Column<'c, 'a>]) -> Self {
        let variables = columns.iter().map(|column| &column.review.named.plan.variables).collect_vec();
        let all = variables.iter().flat_map(|variables| variables.iter());
        let differing = all.filter(|(name, value)| variables.iter().any(|other| other.get(name) != *value));
        let differing = differing.map(|(name, _)| name).collect();
        Self { columns, differing, instances: HashMap::default(), assigned: HashMap::default() }
    }

    pub(super) fn source(&self, place: usize) -> &'c Source<'a> {
        &self.columns[place].review.source
    }

    pub(super) fn without_name(&self, place: usize, text: &str) -> String {
        self.columns[place].names.strip(text, Where::Anywhere)
    }

    /// Follows the value at a path through other resources too, as far as the code sets their attributes.
    pub(super) fn inputs(&mut self, place: usize, address: Address, path: &Path, value: &Value) -> Inputs<'a> {
        let mut inputs = Inputs::default();
        let mut steps = vec![(address, path.clone())];
        let mut next = 0;
        while let Some((address, path)) = steps.get(next) {
            let trace = self.source(place).trace(address, path);
            inputs.absorb(self.sort_out(&trace));
            for upstream in &trace.upstream {
                match self.step(place, upstream, value, &mut inputs) {
                    Some(_) if steps.len() > MOST_HOPS => inputs.is_open = true,
                    Some(step) if !steps.contains(&step) => steps.push(step),
                    _ => {}
                }
            }
            next += 1;
        }
        inputs
    }

    pub(super) fn sort_out(&self, trace: &Trace) -> Inputs<'a> {
        let mut inputs = Inputs { is_open: !trace.complete || trace.volatile.is_some(), ..Inputs::default() };
        for variable in trace.variables.iter().filter(|variable| self.differing.contains(variable.name.as_str())) {
            let source = variable.through.as_ref().map_or_else(|| format!("var.{}", variable.name), Text::to_string);
            inputs.variables.push((variable.name.clone(), source));
        }
        let locals = if trace.complete && !trace.workspace { &mut inputs.fixed } else { &mut inputs.likely };
        locals.extend(trace.locals.iter().map(Text::to_string));
        inputs.likely.extend((trace.workspace && trace.locals.is_empty()).then(|| "terraform.workspace".to_owned()));
        inputs.fixed.extend(trace.fixed_inputs.iter().map(Text::to_string));
        inputs
    }

    /// Where in the upstream block to go on, if anywhere.
    fn step(
        &mut self,
        place: usize,
        upstream: &Upstream,
        value: &Value,
        inputs: &mut Inputs<'a>,
    ) -> Option<(Address, Path)> {
        let (source, plan) = (self.source(place), &self.columns[place].review.named.plan);
        let block = Address::new(&upstream.block);
        if !block.is_managed() {
            inputs.is_open = true;
            return Some((block, Path::default()));
        }
        let instances = self.instances.entry(place).or_insert_with(|| {
            let mut instances: HashMap<_, Vec<_>> = HashMap::default();
            for resource in plan.resources.iter().filter(|resource| !resource.after.is_null()) {
                instances.entry(resource.address.in_configuration()).or_default().push(resource);
            }
            instances
        });
        let instances = instances.get(&upstream.block).map_or(&[][..], Vec::as_slice);
        let is_set = |attribute: &str| source.sets(&block, attribute) == Some(true);
        if upstream.attribute.attribute().is_some_and(is_set) {
            let is_meant =
                |instance: &&&Resource| upstream.keys.last() == instance.address.key().map(Instance::Key).as_ref();
            let meant = instances.iter().take(FEW).filter(is_meant).exactly_one().ok();
            return Some((meant.map_or(block, |instance| instance.address.clone()), upstream.attribute.clone()));
        }
        let assigned =
            self.assigned.entry((place, upstream.block.clone(), upstream.attribute.clone())).or_insert_with(|| {
                let mut values = HashSet::default();
                for instance in instances {
                    let used = instance.after.at(&upstream.attribute);
                    let parts = used.members().filter(|(name, _)| !upstream.attribute.0.is_empty() || !is_set(name));
                    values.extend(parts.map(|(_, part)| part).chain(used.items()).chain([used]));
                }
                Rc::new(
                    values.into_iter().filter(|value| matches!(value, Value::String(_) | Value::Number(_))).collect(),
                )
            });
        inputs.assigned.push(Rc::clone(assigned));
        // An id is often the name that the code gave, and a module's output may hide which attribute it takes.
        let candidates = instances.iter().take(FEW).flat_map(|instance| {
            let used = instance.after.at(&upstream.attribute);
            let fits = move |own: &Value| upstream.attribute.0.is_empty() || own == used;
            instance
                .after
                .members()
                .filter_map(move |(name, own)| Some((instance, name, own.as_str().filter(|_| fits(own))?)))
        });
        let is_held = |text: &str| value.any(&|inner| inner.as_str().is_some_and(|inner| inner.contains(text)));
        let held = candidates.filter(|(_, name, text)| text.len() > 3 && is_held(text) && is_set(name));
        let (instance, name, _) = held.max_by_key(|(_, _, text)| text.len())?;
        Some((instance.address.clone(), Path::of(name)))
    }
}
