//! One step of a cascade: the changing object that another one follows.
//!
//! A reference alone proves little: it may sit in the branch not taken, or name an attribute that stays as it is.
//! So the values on both ends must bear it out.

use itertools::Itertools;

use super::changes::{Changes, innermost_key, is_exact, keys};
use super::leaf::{Leaf, MAX_TRACED, leaves, mentions};
use crate::plan::{Action, Path, Reason, Resource, Value};
use crate::review::diff::{members, same};
use crate::source::{Instance, Upstream};

#[derive(Clone, Debug)]
pub struct Link<'a> {
    pub from: &'a Resource,
    /// What is taken from it. Empty for the whole object.
    pub attribute: Path,
    /// What takes it. None for a trigger or a dependency.
    pub leaf: Option<Leaf<'a>>,
    pub evidence: Evidence,
}

/// The strongest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Likely, and to be worded so.
    Inferred,
    /// The code allows nothing else.
    Reference,
    /// The code refers to it, and its value shows in the result.
    Value,
}

impl<'a> Link<'a> {
    fn whole(from: &'a Resource, evidence: Evidence) -> Self {
        Self { from, attribute: Path::default(), leaf: None, evidence }
    }
}

/// An object whose change could account for a leaf.
struct Suspect<'u, 'a> {
    resource: &'a Resource,
    upstream: &'u Upstream,
    /// The attribute whose value shows in the leaf.
    shows: Option<Path>,
}

impl<'a> Changes<'_, 'a> {
    /// What makes an object change, or with `attribute`, what makes that part of it change.
    pub fn parent(&self, resource: &'a Resource, attribute: Option<&str>) -> Option<Link<'a>> {
        let strongest = |paths: &[Path]| self.links(resource, paths).into_iter().rev().max_by_key(|link| link.evidence);
        match (&resource.action, &resource.reason, attribute) {
            (Action::Create | Action::Forget | Action::NoOp | Action::Unknown(_), ..) => None,
            (Action::Delete, ..) => self.vanished_element(resource),
            (Action::Read, ..) => self.deferrer(resource),
            (.., Some(attribute)) => strongest(&[Path::of(attribute)]),
            (Action::Update, ..) => strongest(&self.changed_arguments(resource)),
            (_, Some(Reason::Tainted | Reason::Requested), _) => None,
            (_, Some(Reason::Triggered), _) => self.trigger(resource),
            _ => strongest(&resource.forced_by),
        }
    }

    /// The attributes that change and are not left to the provider.
    pub fn changed_arguments(&self, resource: &Resource) -> Vec<Path> {
        let is_argument =
            |name, new: &Value| self.source.sets(&resource.address, name).unwrap_or(false) || !new.has_unknown();
        let changed = members(&resource.before, &resource.after).filter(|(_, old, new)| !same(old, new));
        changed.filter(|(name, _, new)| is_argument(name, new)).map(|(name, ..)| Path::of(name)).collect()
    }

    /// For each changed part of these paths that follows another object, that object.
    pub fn links(&self, resource: &'a Resource, paths: &[Path]) -> Vec<Link<'a>> {
        // An unknown value is the likeliest to come from elsewhere.
        let likeliest_first = leaves(resource, paths).into_iter().sorted_by_cached_key(|leaf| !leaf.new.has_unknown());
        likeliest_first.take(MAX_TRACED).filter_map(|leaf| self.link(resource, leaf)).collect()
    }

    fn link(&self, resource: &'a Resource, leaf: Leaf<'a>) -> Option<Link<'a>> {
        let trace = self.source.trace(&resource.address, &leaf.path);
        let (suspects, are_all) = self.suspects(resource, &leaf, &trace.upstream);
        let link = |suspect: &Suspect<'_, 'a>, evidence| {
            let attribute = suspect.shows.clone().unwrap_or_else(|| suspect.upstream.attribute.clone());
            Link { from: suspect.resource, attribute, leaf: Some(leaf.clone()), evidence }
        };
        if let Some(shown) = best_shown(&suspects) {
            return Some(link(shown, Evidence::Value));
        }
        let named = |suspect: &&Suspect| is_exact(suspect.upstream);
        let sure = suspects.iter().filter(named).find(|suspect| suspect.upstream.certain);
        if !leaf.new.has_unknown() {
            let is_proof = |sure: &&Suspect| !sure.upstream.attribute.0.is_empty() && !sure.resource.before.is_null();
            return sure.filter(is_proof).map(|sure| link(sure, Evidence::Reference));
        }
        // An unknown value comes from somewhere.
        let has_no_rival = are_all && trace.complete && trace.volatile.is_none();
        let is_lone = suspects.iter().map(|it| &it.resource.address).all_equal();
        let only = suspects.first().filter(|_| has_no_rival && is_lone);
        if let Some(sure) = sure.or(only) {
            return Some(link(sure, Evidence::Reference));
        }
        if !trace.complete {
            let dependencies: Vec<_> = resource.depended_on.iter().map(|block| any_instance_of(block)).collect();
            if let Some(shown) = best_shown(&self.suspects(resource, &leaf, &dependencies).0) {
                return Some(link(shown, Evidence::Inferred));
            }
        }
        let own_key = innermost_key(&resource.address);
        let twin = suspects.iter().filter(|it| own_key.is_some() && innermost_key(&it.resource.address) == own_key);
        let lone = suspects.first().filter(|_| is_lone).filter(named);
        let likely = lone.or_else(|| twin.unique_by(|it| &it.resource.address).exactly_one().ok());
        likely.map(|likely| link(likely, Evidence::Inferred))
    }

    /// The objects among these whose change is of the leaf's kind, and whether none was overlooked.
    fn suspects<'u>(&self, user: &Resource, leaf: &Leaf, upstream: &'u [Upstream]) -> (Vec<Suspect<'u, 'a>>, bool) {
        let (mut suspects, mut are_all) = (Vec::new(), true);
        for upstream in upstream {
            let candidates = self.candidates(upstream, &user.address, &[leaf.old, leaf.new]);
            are_all &= candidates.are_all;
            let others = candidates.resources.into_iter().filter(|other| other.address != user.address);
            suspects.extend(others.filter_map(|resource| suspect(resource, upstream, leaf)));
        }
        (suspects, are_all)
    }

    fn trigger(&self, resource: &'a Resource) -> Option<Link<'a>> {
        let fires = |other: &&Resource| {
            matches!(other.action, Action::Update | Action::Replace(_)) && other.address != resource.address
        };
        let trace = self.source.trace_triggers(&resource.address);
        if trace.complete {
            return trace.upstream.iter().find_map(|upstream| {
                let Upstream { attribute, .. } = upstream;
                let candidates = self.candidates(upstream, &resource.address, &[]);
                let any = self.first_within(&upstream.block, &resource.address).filter(|_| !candidates.are_all);
                let differs =
                    |it: &&Resource| attribute.0.is_empty() || it.before.at(attribute) != it.after.at(attribute);
                let from = candidates.resources.into_iter().chain(any).filter(fires).find(differs)?;
                Some(Link { attribute: attribute.clone(), ..Link::whole(from, Evidence::Reference) })
            });
        }
        // Without the code: a trigger is a dependency in the same module, so a lone one that changes must be it.
        let mut module_keys = keys(&resource.address);
        module_keys.pop();
        module_keys.push(Instance::Any);
        let mut found = Vec::new();
        for block in &resource.depended_on {
            let upstream = Upstream { keys: module_keys.clone(), ..any_instance_of(block) };
            let candidates = self.candidates(&upstream, &resource.address, &[]).resources.into_iter().filter(fires);
            found.extend(candidates.filter(|other| other.address.module() == resource.address.module()));
        }
        found.into_iter().exactly_one().ok().map(|only| Link::whole(only, Evidence::Inferred))
    }

    /// What keeps a data source from being read while planning.
    fn deferrer(&self, data: &'a Resource) -> Option<Link<'a>> {
        let upstream = self.source.trace(&data.address, &Path::default()).upstream;
        let referred = || {
            upstream.iter().flat_map(|upstream| {
                let candidates = self.candidates(upstream, &data.address, &[]).resources;
                let own_key = innermost_key(&data.address);
                let is_meant = move |count: usize, it: &Resource| count == 1 || innermost_key(&it.address) == own_key;
                let count = candidates.len();
                candidates
                    .into_iter()
                    .filter(move |it| is_meant(count, it))
                    .map(move |from| (from, &upstream.attribute))
            })
        };
        if let Some((from, attribute)) = referred().find(|(from, attribute)| from.after.at(attribute).has_unknown()) {
            return Some(Link { attribute: attribute.clone(), ..Link::whole(from, Evidence::Reference) });
        }
        let waited = self.source.waits_for(&data.address);
        let pending = waited.iter().find_map(|block| self.first_within(block, &data.address));
        let from = pending.or_else(|| referred().map(|(from, _)| from).find(|from| from.address.is_managed()));
        from.filter(|_| !matches!(data.reason, Some(Reason::ConfigUnknown | Reason::CheckNested)))
            .map(|from| Link::whole(from, Evidence::Reference))
    }

    /// For a block that repeats over another resource, the instance of it whose key goes too.
    fn vanished_element(&self, resource: &Resource) -> Option<Link<'a>> {
        let lost_its_key = matches!(resource.reason, Some(Reason::EachKey | Reason::CountIndex | Reason::NoModule));
        let key = innermost_key(&resource.address).filter(|_| lost_its_key && resource.deposed.is_none())?;
        self.source.trace_repetition(&resource.address).upstream.into_iter().find_map(|mut upstream| {
            *upstream.keys.last_mut().filter(|own| !matches!(own, Instance::Key(_)))? = Instance::Key(key.clone());
            let evidence = if upstream.certain { Evidence::Reference } else { Evidence::Inferred };
            Some(Link::whole(self.deleted(&upstream.block, upstream.keys)?, evidence))
        })
    }
}

fn any_instance_of(block: &str) -> Upstream {
    Upstream { block: block.to_owned(), keys: vec![Instance::Any], attribute: Path::default(), certain: false }
}

/// An id is often copied from one object to the next: the one that owns it comes first.
fn best_shown<'l, 'u, 'a>(suspects: &'l [Suspect<'u, 'a>]) -> Option<&'l Suspect<'u, 'a>> {
    let shown = suspects.iter().filter_map(|suspect| Some((suspect, suspect.shows.as_ref()?)));
    shown.min_by_key(|(_, attribute)| attribute.attribute() != Some("id")).map(|(suspect, _)| suspect)
}

fn suspect<'u, 'a>(resource: &'a Resource, upstream: &'u Upstream, leaf: &Leaf) -> Option<Suspect<'u, 'a>> {
    let (before, after) = (resource.before.at(&upstream.attribute), resource.after.at(&upstream.attribute));
    let is_whole = upstream.attribute.0.is_empty();
    let parts = if is_whole { members(before, after).collect() } else { vec![("", before, after)] };
    let is_of_the_kind = |&(_, old, new): &(&str, &Value, &Value)| match new.has_unknown() {
        true => leaf.new.has_unknown(),
        // A new object that gives the value which was there already changes nothing.
        false if old.is_null() && mentions(leaf.old, new) => false,
        false => !leaf.new.has_unknown() && !same(old, new),
    };
    let parts: Vec<_> = parts.into_iter().filter(is_of_the_kind).collect();
    let shows = |&&(_, old, new): &&(&str, &Value, &Value)| match new.has_unknown() {
        // Flags and small numbers agree by chance.
        _ if is_whole && [old, new].iter().any(|value| matches!(value, Value::Bool(_) | Value::Number(_))) => false,
        true => mentions(leaf.old, old),
        false => mentions(leaf.new, new) && (old.is_empty() || mentions(leaf.old, old)),
    };
    let shown = parts.iter().filter(shows).min_by_key(|(name, ..)| *name != "id");
    let shows = shown.map(|(name, ..)| if is_whole { Path::of(name) } else { upstream.attribute.clone() });
    (!parts.is_empty()).then_some(Suspect { resource, upstream, shows })
}
