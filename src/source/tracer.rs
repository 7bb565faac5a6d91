//! Follows an argument back to the variables and resources that its value comes from.
//!
//! Each expression is taken from the parsed code if there is some, else from the plan's configuration, which has
//! the same references but no locals, no dynamic blocks and no structure.

use foldhash::HashSet;
use itertools::Itertools;

use super::expression::{Expr, Selector};
use super::folder::Folder;
use super::{Instance, Source, Trace, Upstream, Variable};
use crate::plan::{Address, Expression, Key, Module, Path, Step, Text};

/// Bounds on one trace, which code can make circular, or as large as the plan.
const MAX_STEPS: usize = 600;
const MAX_DEPTH: usize = 160;

/// One instance of a module.
struct Scope<'s> {
    /// The scope that calls it, and the call's name.
    call: Option<(usize, Text)>,
    /// `module.a.module.b.`
    prefix: String,
    keys: Vec<Instance>,
    planned: Option<&'s Module>,
    folder: Option<&'s Folder<'s>>,
}

/// Where an expression stands, and how the trace came there.
#[derive(Clone)]
pub(super) struct Place {
    scope: usize,
    /// The block that `each` and `count` belong to, and the instance of it.
    owner: Option<(Text, Instance)>,
    first_local: Option<Text>,
    certain: bool,
}

impl Place {
    fn uncertain(&self) -> Self {
        Self { certain: false, ..self.clone() }
    }
}

pub(super) struct Tracer<'s> {
    source: &'s Source<'s>,
    scopes: Vec<Scope<'s>>,
    followed: HashSet<(usize, Vec<Selector>, Option<Text>, bool)>,
    trace: Trace,
    /// How many references have led anywhere.
    leads: usize,
    steps: usize,
    depth: usize,
}

impl<'s> Tracer<'s> {
    pub fn run(source: &'s Source<'s>, address: &Address, start: impl FnOnce(&mut Self, Place)) -> Trace {
        let planned = source.plan.configuration.as_ref();
        let root = Scope { call: None, prefix: String::new(), keys: Vec::new(), planned, folder: source.head.root() };
        let trace = Trace { complete: true, ..Trace::default() };
        let mut tracer =
            Self { source, scopes: vec![root], followed: HashSet::default(), trace, leads: 0, steps: 0, depth: 0 };
        let instance = |key: Option<Key>| key.map_or(Instance::Only, Instance::Key);
        let scope = address.modules().fold(0, |scope, step| tracer.enter(scope, step.name, instance(step.key)));
        let owner = Some((address.block().into(), instance(address.key())));
        start(&mut tracer, Place { scope, owner, first_local: None, certain: true });
        let Trace { locals, variables, fixed_inputs, upstream, .. } = tracer.trace;
        Trace {
            locals: locals.into_iter().unique().collect(),
            variables: variables.into_iter().unique().collect(),
            fixed_inputs: fixed_inputs.into_iter().unique().collect(),
            upstream,
            ..tracer.trace
        }
    }

    fn enter(&mut self, caller: usize, name: &str, key: Instance) -> usize {
        let call = Some((caller, Text::from(name)));
        if let Some(known) = self.scopes.iter().position(|scope| scope.call == call && scope.keys.last() == Some(&key))
        {
            return known;
        }
        let Scope { prefix, keys, planned, folder, .. } = &self.scopes[caller];
        self.scopes.push(Scope {
            call,
            prefix: format!("{prefix}module.{name}."),
            keys: keys.iter().cloned().chain([key]).collect(),
            planned: planned.and_then(|module| Some(&module.calls.get(name)?.module)),
            folder: folder.and_then(|folder| self.source.head.called(folder, *planned, name).found()),
        });
        self.scopes.len() - 1
    }

    /// The `module` block that calls a scope.
    fn caller(&self, scope: usize, from: &Place) -> Option<(Place, Text)> {
        let (caller, name) = self.scopes[scope].call.as_ref()?;
        let block = Text::from(format!("module.{name}"));
        let owner = Some((block.clone(), self.scopes[scope].keys.last()?.clone()));
        Some((Place { scope: *caller, owner, ..from.clone() }, block))
    }

    fn code_of(&self, place: &Place, block: &str) -> Option<&'s Folder<'s>> {
        self.scopes[place.scope].folder.filter(|folder| folder.declares(block))
    }

    pub fn argument(&mut self, place: Place, block: &str, path: &Path) {
        let inner: Vec<_> = (path.0.iter().skip(1))
            .map(|step| if let Step::Name(name) = step { Selector::Name(name.clone()) } else { Selector::Element })
            .collect();
        match (self.code_of(&place, block), path.attribute()) {
            (Some(folder), Some(attribute)) => {
                if let Some(value) = folder.setting(block, |declaration| declaration.arguments.get(attribute)) {
                    self.expr(&place, value, &inner, &[]);
                }
            }
            (Some(folder), None) => {
                for value in folder.declarations(block).flat_map(|(_, declaration)| declaration.arguments.values()) {
                    self.expr(&place, value, &[], &[]);
                }
            }
            (None, _) => {
                let planned = self.scopes[place.scope].planned.and_then(|module| module.resources.get(block));
                let arguments = planned.iter().flat_map(|block| &block.arguments);
                let matching: Vec<_> =
                    arguments.filter(|argument| argument.path.names().zip(path.names()).all(|(a, b)| a == b)).collect();
                // What the plan does not list may be in a dynamic block.
                self.trace.complete &= !matching.is_empty();
                let place = if matching.len() > 1 && !path.0.is_empty() { place.uncertain() } else { place };
                matching.into_iter().for_each(|argument| self.planned(&place, Some(&argument.expression)));
            }
        }
    }

    pub fn triggers(&mut self, place: &Place, block: &str) {
        match self
            .code_of(place, block)
            .and_then(|folder| folder.setting(block, |own| own.replace_triggered_by.as_ref()))
        {
            Some(triggers) => self.expr(place, triggers, &[], &[]),
            None => self.trace.complete = false,
        }
    }

    /// The `count` or `for_each` of a block, then of each module call around it.
    pub fn repetitions(&mut self, place: &Place, block: &str) {
        self.repetition(place, block, &[]);
        let mut scope = place.scope;
        while let Some((call, block)) = self.caller(scope, place) {
            self.repetition(&call, &block, &[]);
            scope = call.scope;
        }
    }

    fn repetition(&mut self, place: &Place, block: &str, selectors: &[Selector]) {
        if let Some(folder) = self.code_of(place, block) {
            let collection = folder.setting(block, |own| own.arguments.get("for_each").or(own.arguments.get("count")));
            return collection.into_iter().for_each(|collection| self.expr(place, collection, selectors, &[]));
        }
        let planned = self.scopes[place.scope].planned.and_then(|module| match block.strip_prefix("module.") {
            Some(name) => module.calls.get(name).map(|call| call.for_each.as_ref().or(call.count.as_ref())),
            None => module.resources.get(block).map(|block| block.for_each.as_ref().or(block.count.as_ref())),
        });
        self.trace.complete &= planned.is_some();
        self.planned(place, planned.flatten());
    }

    /// An expression as the plan has it: a bag of references, each followed by its own prefixes.
    fn planned(&mut self, place: &Place, expression: Option<&Expression>) {
        let all = expression.map_or(&[][..], |expression| &expression.references);
        self.trace.complete &= all.len() <= MAX_STEPS;
        let is_prefix = |at: usize| {
            let rest = at.checked_sub(1).and_then(|previous| all[previous].strip_prefix(all[at].as_str()));
            rest.is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        let references: Vec<_> = (0..all.len().min(MAX_STEPS))
            .filter(|&at| !is_prefix(at) && !matches!(all[at].as_str(), "each.key" | "count.index"))
            .map(|at| &all[at])
            .collect();
        let place = if references.len() > 1 { place.uncertain() } else { place.clone() };
        for reference in references {
            self.bounded(|tracer| tracer.reference(&place, parse(reference)));
        }
    }

    fn bounded(&mut self, step: impl FnOnce(&mut Self)) {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            self.trace.complete = false;
            return;
        }
        self.depth += 1;
        step(self);
        self.depth -= 1;
    }

    fn all(
        &mut self,
        place: &Place,
        parts: impl Iterator<Item = &'s Expr>,
        selectors: &[Selector],
        loops: &[Selector],
    ) {
        let allowed = MAX_STEPS.saturating_sub(self.steps) + 1;
        parts.take(allowed).for_each(|part| self.expr(place, part, selectors, loops));
    }

    /// Follows the part of `expr` that `selectors` lead to. `loops` has the key at hand in each enclosing loop.
    fn expr(&mut self, place: &Place, expr: &'s Expr, selectors: &[Selector], loops: &[Selector]) {
        let (first, rest) = selectors.split_first().map_or((None, selectors), |(first, rest)| (Some(first), rest));
        self.bounded(|tracer| match (expr, first) {
            (Expr::Literal, _) => {}
            (Expr::Volatile(function), _) => tracer.trace.volatile = Some(function),
            (Expr::Name(name), _) => tracer.reference(place, [&[Selector::Name(name.clone())], selectors].concat()),
            (Expr::Select(inner, own), _) => {
                let own = own.iter().map(|selector| match selector {
                    Selector::OwnKey => own_key(place),
                    Selector::LoopKey(depth) => loops.get(*depth).cloned().unwrap_or(Selector::Any),
                    other => other.clone(),
                });
                tracer.expr(place, inner, &own.chain(selectors.iter().cloned()).collect_vec(), loops);
            }
            (Expr::Computed(parts), _) | (Expr::Tuple(parts), None) => tracer.all(place, parts.iter(), &[], loops),
            (Expr::Either(parts), _) => tracer.all(&place.uncertain(), parts.iter(), selectors, loops),
            (Expr::Object(members), None) => tracer.all(place, members.values(), &[], loops),
            (Expr::Object(members), Some(Selector::Name(name))) => {
                tracer.all(place, members.get(name).into_iter(), rest, loops);
            }
            (Expr::Object(_), Some(Selector::Element)) => tracer.expr(place, expr, rest, loops),
            (Expr::Object(members), Some(_)) => tracer.all(&place.uncertain(), members.values(), rest, loops),
            (Expr::Tuple(items), Some(Selector::Index(index))) => {
                tracer.all(
                    place,
                    usize::try_from(*index).ok().and_then(|index| items.get(index)).into_iter(),
                    rest,
                    loops,
                );
            }
            (Expr::Tuple(items), Some(_)) if items.len() == 1 => tracer.all(place, items.iter(), rest, loops),
            (Expr::Tuple(items), Some(_)) => tracer.all(&place.uncertain(), items.iter(), rest, loops),
            (Expr::Loop(repeated), _) => {
                let key =
                    first.filter(|key| repeated.keeps_keys && matches!(key, Selector::Name(_) | Selector::Index(_)));
                let mut loops = loops.to_vec();
                loops.resize(repeated.depth, Selector::Any);
                loops.push(key.cloned().unwrap_or(Selector::Any));
                tracer.expr(place, &repeated.element, rest, &loops);
                if key.is_none() {
                    tracer.expr(&place.uncertain(), &repeated.controls, &[], &loops);
                }
            }
        });
    }

    fn reference(&mut self, place: &Place, reference: Vec<Selector>) {
        let [Selector::Name(first), Selector::Name(second), rest @ ..] = reference.as_slice() else { return };
        match (first.as_str(), second.as_str()) {
            ("each", "value") => {
                if let Some((block, _)) = &place.owner {
                    self.repetition(place, block, &[&[own_key(place)], rest].concat());
                }
                return;
            }
            ("each" | "count" | "path" | "self", _) => return,
            _ => {}
        }
        if !self.followed.insert((place.scope, reference.clone(), place.first_local.clone(), place.certain)) {
            self.leads += 1;
            return;
        }
        let place = Place { owner: None, ..place.clone() };
        match (first.as_str(), rest) {
            ("var", _) => self.variable(&place, second, rest),
            ("local", _) => self.local(place, second, rest),
            ("module", _) => self.output(place, second, rest),
            ("terraform" | "tofu", _) => {
                self.leads += 1;
                self.trace.workspace = true;
            }
            ("data" | "ephemeral", [Selector::Name(name), rest @ ..]) => {
                self.resource(&place, &format!("{first}.{second}.{name}"), rest);
            }
            _ => self.resource(&place, &format!("{first}.{second}"), rest),
        }
    }

    fn variable(&mut self, place: &Place, name: &Text, selectors: &[Selector]) {
        let Some((call, block)) = self.caller(place.scope, place) else {
            self.leads += 1;
            return self.trace.variables.push(Variable { name: name.clone(), through: place.first_local.clone() });
        };
        let leads = self.leads;
        if let Some(folder) = self.code_of(&call, &block) {
            self.all(&call, folder.setting(&block, |call| call.arguments.get(name)).into_iter(), selectors, &[]);
        } else {
            let planned =
                self.scopes[call.scope].planned.and_then(|module| module.calls.get(&block["module.".len()..]));
            self.trace.complete &= planned.is_some();
            self.planned(&call, planned.and_then(|call| call.inputs.get(name)));
        }
        if self.leads == leads && place.first_local.is_none() {
            self.leads += 1;
            self.trace.fixed_inputs.push(format!("var.{name}").into());
        }
    }

    fn local(&mut self, mut place: Place, name: &Text, selectors: &[Selector]) {
        self.leads += 1;
        if place.first_local.is_none() {
            place.first_local = Some(format!("local.{name}").into());
            self.trace.locals.extend(place.first_local.clone());
        }
        let files = self.scopes[place.scope].folder.map_or(&[][..], |folder| &folder.files);
        match files.iter().find_map(|(_, file)| file.locals.get(name)) {
            Some(value) => self.expr(&place, value, selectors, &[]),
            None => self.trace.complete = false,
        }
    }

    fn output(&mut self, place: Place, call: &str, selectors: &[Selector]) {
        let (key, selectors) = self.instance(&place, &format!("module.{call}"), selectors);
        let place = Place { scope: self.enter(place.scope, call, key), ..place };
        let Scope { planned, folder, .. } = self.scopes[place.scope];
        let files = folder.map_or(&[][..], |folder| &folder.files);
        let (names, selectors, place): (Vec<&Text>, _, _) = match (selectors, planned) {
            ([Selector::Name(name), rest @ ..], _) => (vec![name], rest, place),
            (_, Some(module)) => (module.outputs.keys().take(MAX_STEPS).collect(), &[][..], place.uncertain()),
            (_, None) => return self.trace.complete = false,
        };
        for name in names {
            match files.iter().find_map(|(_, file)| file.outputs.get(name)) {
                Some(value) => self.expr(&place, value, selectors, &[]),
                None => {
                    let value = planned.and_then(|module| module.outputs.get(name));
                    self.trace.complete &= value.is_some();
                    self.planned(&place, value);
                }
            }
        }
    }

    fn resource(&mut self, place: &Place, block: &str, selectors: &[Selector]) {
        let (key, selectors) = self.instance(place, block, selectors);
        let steps = selectors.iter().map_while(|selector| match selector {
            Selector::Name(name) => Some(Step::Name(name.clone())),
            Selector::Index(index) => usize::try_from(*index).ok().map(Step::Index),
            _ => None,
        });
        let scope = &self.scopes[place.scope];
        self.leads += 1;
        self.trace.upstream.push(Upstream {
            block: format!("{}{block}", scope.prefix),
            keys: scope.keys.iter().cloned().chain([key]).collect(),
            attribute: Path(steps.collect()),
            certain: place.certain,
        });
    }

    /// Takes the instance's key off the selectors, if the block has instances.
    fn instance<'r>(&self, place: &Place, block: &str, selectors: &'r [Selector]) -> (Instance, &'r [Selector]) {
        let is_repeated = self.source.is_repeated(&format!("{}{block}", self.scopes[place.scope].prefix));
        match selectors {
            [Selector::Name(name), rest @ ..] if is_repeated => (Instance::Key(Key::Name(name.clone())), rest),
            [Selector::Index(index), rest @ ..] if is_repeated => (Instance::Key(Key::Index(*index)), rest),
            [_, rest @ ..] if is_repeated => (Instance::Any, rest),
            [] if is_repeated => (Instance::Any, selectors),
            // A splat also applies to a single object.
            [Selector::Index(_) | Selector::Any | Selector::Element, rest @ ..] => (Instance::Only, rest),
            _ => (Instance::Only, selectors),
        }
    }
}

fn own_key(place: &Place) -> Selector {
    match &place.owner {
        Some((_, Instance::Key(Key::Name(name)))) => Selector::Name(name.clone()),
        Some((_, Instance::Key(Key::Index(index)))) => Selector::Index(*index),
        _ => Selector::Any,
    }
}

/// Reads a reference as the plan spells it: `module.network.subnet_ids["a"]`.
pub(super) fn parse(mut reference: &str) -> Vec<Selector> {
    let mut selectors = Vec::new();
    while !reference.is_empty() {
        let (selector, rest) = match Key::split(reference) {
            Some((key, rest)) => match Key::parse(key) {
                Some(Key::Name(name)) => (Selector::Name(name), rest),
                Some(Key::Index(index)) => (Selector::Index(index), rest),
                None => (Selector::Any, rest),
            },
            None => {
                let end = reference.find(['.', '[']).filter(|end| *end > 0).unwrap_or(reference.len());
                (Selector::Name(reference[..end].into()), &reference[end..])
            }
        };
        selectors.push(selector);
        reference = rest.strip_prefix('.').unwrap_or(rest);
    }
    selectors
}
