//! Arranges holds and destructions: cascades under their roots, many of a kind together, the gravest first.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::entry::{Entry, Standing};
use super::{Fact, gather, gravity};
use crate::assess::Assessment;
use crate::gate::HoldSubject;
use crate::plan::Address;
use crate::report::Setting;
use crate::report::history::History;

/// More of one kind than this share a card, so that they cannot bury the one that differs.
const CROWD: usize = 8;

pub struct Losses<'a> {
    pub held: Vec<Group<'a>>,
    pub unprotected: Vec<Group<'a>>,
    pub allowed: Vec<Entry<'a>>,
    pub routine: Vec<Entry<'a>>,
    /// Unheld deletions that a `prevent_destroy` may have protected.
    pub unchecked: Vec<Entry<'a>>,
    /// By plan and root, every destruction that follows from it.
    pub followers: HashMap<Root<'a>, Vec<Entry<'a>>>,
}

pub type Root<'a> = (Option<&'a str>, &'a Address);

/// What one card tells. No entry is a member of two, and none is empty.
pub struct Group<'a> {
    pub shape: Shape,
    pub members: Vec<Entry<'a>>,
}

pub enum Shape {
    /// The first member, with the others as the cascade that it starts.
    One,
    /// A cascade whose root has no card of its own.
    Cascade,
    /// Many of one kind, and the facts that they all share.
    Crowd(OnceCell<Vec<Fact>>),
}

impl<'a> Losses<'a> {
    pub fn new(assessment: &'a Assessment<'a>, setting: &'a Setting, history: &History) -> Self {
        let entries = entries(assessment, setting, history);
        let standing = |wanted| entries.iter().filter(|entry| entry.standing() == wanted).copied().collect_vec();
        let mut followers: HashMap<Root, Vec<Entry>> = HashMap::default();
        for (entry, root) in entries.iter().filter_map(|entry| Some((entry, entry.root()?))) {
            followers.entry((entry.plan, root)).or_default().push(*entry);
        }

        let told = entries.iter().filter(|entry| entry.standing() <= Standing::Unprotected).copied();
        let kind = |entry: &Entry<'a>| (entry.standing(), entry.resource_type(), entry.what_happens());
        let crowds = gather(told.clone(), kind).into_iter().filter(|kind| kind.len() > CROWD).collect_vec();
        let crowded: HashSet<_> = crowds.iter().map(|crowd| kind(&crowd[0])).collect();
        let mut groups = nest(told.filter(|entry| !crowded.contains(&kind(entry))).collect());
        let crowds = crowds.into_iter().sorted_by_key(Vec::len);
        groups.extend(crowds.map(|members| Group { shape: Shape::Crowd(OnceCell::new()), members }));
        groups.sort_by_key(|group| group.members[0].standing());
        let (held, unprotected) = groups.into_iter().partition(|group| group.members[0].hold.is_some());

        let is_unchecked = |entry: &&Entry| entry.lost.is_some_and(|lost| lost.prevent_destroy_unchecked);
        let unchecked = entries.iter().filter(is_unchecked).filter(|entry| entry.hold.is_none()).copied().collect();
        let (allowed, routine) = (standing(Standing::Allowed), standing(Standing::Routine));
        Self { held, unprotected, allowed, routine, unchecked, followers }
    }
}

impl<'a> Entry<'a> {
    /// The key of the cascade that it would start. A deposed object starts none.
    pub fn as_root(&self) -> Option<Root<'a>> {
        self.lost.filter(|lost| lost.resource.deposed.is_none()).map(|lost| (self.plan, &lost.resource.address))
    }
}

/// Puts each follower under its root, unless it has a hold or a way out to show.
fn nest<'a>(entries: Vec<Entry<'a>>) -> Vec<Group<'a>> {
    let starts: HashSet<_> = entries.iter().filter(|entry| entry.root().is_none()).filter_map(Entry::as_root).collect();
    let cascade = |entry: &Entry<'a>| match entry.root() {
        Some(root) => (entry.hold.is_none() && entry.ways_out().is_empty()).then_some((entry.plan, root)),
        None => entry.as_root(),
    };
    let families = gather(entries.into_iter().enumerate(), |(position, entry)| cascade(entry).ok_or(*position));
    let group = |family: Vec<(usize, Entry<'a>)>| {
        let mut members = family.into_iter().map(|(_, entry)| entry).collect_vec();
        members.sort_by_key(|entry| entry.root().is_some());
        let is_headed = members.len() == 1 || cascade(&members[0]).is_some_and(|root| starts.contains(&root));
        Group { shape: if is_headed { Shape::One } else { Shape::Cascade }, members }
    };
    families.into_iter().map(group).collect()
}

fn entries<'a>(assessment: &'a Assessment<'a>, setting: &'a Setting, history: &History) -> Vec<Entry<'a>> {
    let (mut holds, mut others) = (HashMap::default(), Vec::new());
    for hold in &assessment.gate.holds {
        if let HoldSubject::Destruction { review, destruction } = hold.subject {
            holds.insert((review, destruction), hold);
        } else {
            let plan = hold.plan.as_deref();
            others.push(Entry { setting, plan, lost: None, hold: Some(hold), unrehearsed: None, is_new: false });
        }
    }
    let compared = assessment.comparisons.iter().flat_map(|stack| &stack.resources);
    let unrehearsed = compared.flat_map(|resource| &resource.unrehearsed);
    let unrehearsed: HashMap<_, _> = unrehearsed.map(|lost| ((lost.plan, lost.address), &lost.why)).collect();

    let mut entries = Vec::new();
    for (number, review) in assessment.reviews.iter().enumerate().sorted_by_key(|(_, review)| gravity(review)) {
        let plan = review.named.name.full.as_str();
        for (position, lost) in review.destructions.iter().enumerate() {
            let mut entry = Entry {
                setting,
                plan: Some(plan),
                lost: Some(lost),
                hold: holds.get(&(number, position)).copied(),
                unrehearsed: unrehearsed.get(&(number, &lost.resource.address)).copied(),
                is_new: false,
            };
            entry.is_new = entry.standing() != Standing::Routine && history.is_new(plan, lost.resource);
            entries.push(entry);
        }
    }
    entries.append(&mut others);
    entries.sort_by_key(Entry::standing);
    entries
}
