//! Holds and destructions as cards. Where room is short, as many as can be are still named.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;

use super::entry::{Entry, Standing, snippet, snippet_text};
use super::losses::{Group, Losses, Root, Shape};
use super::{Card, Fact, Fold, Room, Section, Table, gather, graph, plans};
use crate::report::Venue;
use crate::report::text::{Noun, Text, code, strong, text};
use crate::review::WayOut;

pub const ROUTINE: Noun = Noun("routine replacement", "routine replacements");
const ALLOWED: Noun = Noun("destruction that the policy allows", "destructions that the policy allows");
const WAYS_OUT: Noun = Noun("way out", "ways out");
const SNIPPETS: Noun = Noun("snippet", "snippets");

/// Rows of a table that stand outside its fold.
const OPEN_ROWS: usize = 5;
const GRAPHS: usize = 2;

pub fn cards<'a>(losses: &Losses<'a>, groups: &[Group<'a>], room: &mut Room) -> Vec<Card> {
    // Room is kept back for a bare row for each entry to come, up to five sixths of all there is.
    let bare = |group: &Group| -> usize {
        group
            .members
            .iter()
            .map(|entry| entry.address().map_or(0, str::len) + entry.plan.map_or(0, str::len) + 60)
            .sum()
    };
    let (mut owed, most_kept) = (groups.iter().map(bare).sum::<usize>(), room.left() / 6 * 5);
    let mut dealer = Dealer { losses, snippets: HashSet::default(), graphs: 0 };
    let (mut cards, mut untold, mut is_full) = (Vec::new(), Vec::new(), false);
    for group in groups {
        let is_crowd = matches!(group.shape, Shape::Crowd(_));
        owed -= if is_crowd { 0 } else { bare(group) };
        let kept = if cards.is_empty() && !is_crowd { 0 } else { owed.min(most_kept) };
        let dealt = if is_full { None } else { room.keeping(kept, |room| dealer.card(group, room)) };
        owed -= if is_crowd { bare(group) } else { 0 };
        is_full = dealt.is_none();
        untold.extend(&group.members[dealt.as_ref().map_or(0, |(_, told)| *told)..]);
        cards.extend(dealt.map(|(card, _)| card));
    }
    cards.extend(overflow(&untold, room));
    cards
}

struct Dealer<'l, 'a> {
    losses: &'l Losses<'a>,
    /// Those shown so far.
    snippets: HashSet<&'a str>,
    graphs: usize,
}

impl<'a> Dealer<'_, 'a> {
    /// The card, and how many of the group's members it names.
    fn card(&mut self, group: &Group<'a>, room: &mut Room) -> Option<(Card, usize)> {
        let first = &group.members[0];
        let (mut card, root, nested) = match &group.shape {
            Shape::Crowd(shared) => {
                return self.crowd(&group.members, shared.get_or_init(|| shared_facts(&group.members)), room);
            }
            Shape::One => {
                let card = Card { icon: first.icon(), head: first.head(), facts: first.facts(), ..Card::default() };
                (card, first.as_root(), &group.members[1..])
            }
            Shape::Cascade => {
                let cause = &first.lost?.cause;
                let head = Text::dotted([strong(first.plan_name()), code(cause.root), text!("starts a cascade")]);
                let facts = vec![Fact::new("Why", text!("{}.", &cause.root_change))];
                (
                    Card { icon: "🔗", head, facts, ..Card::default() },
                    Some((first.plan, cause.root)),
                    &group.members[..],
                )
            }
        };
        let cascade = root.and_then(|root| Some((root, self.losses.followers.get(&root)?)));
        card.facts.extend(cascade.map(|(_, followers)| takes_along(followers, nested)));
        let is_own = matches!(group.shape, Shape::One);
        let place = first.place().filter(|_| is_own);
        if !room.take(&(&card, &place)) {
            return None;
        }
        for way in first.ways_out().iter().filter(|_| is_own) {
            let fact = self.way_out(text!("Way out"), way, room);
            room.leave_out(usize::from(fact.is_none()), WAYS_OUT);
            card.facts.extend(fact);
        }
        card.facts.extend(place);
        card.graph = cascade.and_then(|(root, followers)| self.graph(root, followers, room));
        Some((card, group.members.len()))
    }

    fn graph(&mut self, (_, root): Root, followers: &[Entry], room: &mut Room) -> Option<super::Fence> {
        let graph = (self.graphs < GRAPHS).then(|| graph::draw(root, followers))??;
        self.graphs += 1;
        room.share(8, |room| room.admit(graph))
    }

    fn way_out(&mut self, label: Text, way: &'a WayOut, room: &mut Room) -> Option<Fact> {
        let mut fact = room.admit(Fact::new(label, &way.advice))?;
        match snippet_text(way) {
            Some(code) if self.snippets.contains(code) => fact.text.push(" the same lines as above."),
            Some(code) => {
                fact.snippet = room.share(2, |room| room.admit(snippet(way))).flatten();
                self.snippets.extend(fact.snippet.as_ref().map(|_| code));
                room.leave_out(usize::from(fact.snippet.is_none()), SNIPPETS);
            }
            None => {}
        }
        Some(fact)
    }

    fn crowd(&mut self, members: &[Entry<'a>], shared: &[Fact], room: &mut Room) -> Option<(Card, usize)> {
        let first = &members[0];
        let names = || members.iter().filter_map(|entry| entry.plan);
        let many = first.resource_type().map(|kind| text!("{} × {}", members.len(), code(kind)));
        let head = Text::dotted([strong(plans(names())), many.unwrap_or_default(), first.what_happens().into()]);
        let card = room.admit(Card { icon: first.icon(), head, facts: shared.to_vec(), ..Card::default() })?;

        let is_one_plan = names().all_equal();
        let row = |entry: &Entry| {
            let own = entry.facts().into_iter().filter(|fact| !shared.contains(fact));
            let own = own.map(|fact| text!("{} {}", strong(text!("{}:", fact.label)), fact.text));
            let plan = if is_one_plan { Text::default() } else { entry.plan_name() };
            vec![plan, entry.subject(), Text::join(own, " "), entry.code()]
        };
        let most = if first.hold.is_some() { usize::MAX } else { room.cap(50) };
        let rows = room.fill(members.iter().take(most).map(row));
        let told = rows.len();
        let mut card = with_rows(card, ["Plan", "Resource", "Details", "Code"], rows);

        card.folds.extend(self.ways_out(members, room));
        Some((card, told))
    }

    /// Each said once, for all the members that share it.
    fn ways_out(&mut self, members: &[Entry<'a>], room: &mut Room) -> Option<Fold> {
        let all = members.iter().flat_map(|entry| entry.ways_out().iter().map(move |way| (way, entry)));
        let ways = gather(all, |(way, _)| &way.advice);
        let ways = ways.into_iter().flat_map(|alike| gather(alike, |(way, _)| snippet_text(way))).collect_vec();
        let fact = |alike: &Vec<(&'a WayOut, &Entry)>| {
            let named = alike.iter().map(|(_, it)| text!("{} in {}", it.subject(), it.plan_name()));
            (Text::some(named, 1), alike[0].0)
        };
        let tried = ways.iter().take(room.cap(3)).map(fact);
        let facts = tried.map_while(|(label, way)| self.way_out(label, way, room)).collect_vec();
        room.leave_out(ways.len() - facts.len(), WAYS_OUT);
        Fold { facts, ..Fold::new(text!("Ways out")) }.unless_empty()
    }
}

fn shared_facts(members: &[Entry]) -> Vec<Fact> {
    let mut shared = members[0].facts();
    for entry in members {
        if shared.is_empty() {
            break;
        }
        let own = entry.facts();
        shared.retain(|fact| own.contains(fact));
    }
    shared
}

/// `nested` are the followers that have no other place.
fn takes_along(followers: &[Entry], nested: &[Entry]) -> Fact {
    let is_nested = |entry: &Entry| nested.iter().any(|other| other.address() == entry.address());
    let elsewhere = followers.iter().filter(|entry| !is_nested(entry)).collect_vec();
    let mut items = Vec::new();
    if elsewhere.len() <= OPEN_ROWS {
        let line = |entry: &&Entry| Text::dotted([entry.subject(), entry.what_happens().into()]);
        items.extend(elsewhere.iter().map(|entry| text!("{} {}", entry.icon(), line(entry))));
    } else {
        items.push(text!("{}, listed apart", types(&elsewhere)));
    }
    let is_indirect = |entry: &&Entry| entry.lost.is_some_and(|lost| lost.cause.follows != Some(lost.cause.root));
    items.extend(nested.iter().sorted_by_key(is_indirect).map(Entry::as_follower));
    Fact { items, ..Fact::new("Takes with it", Noun("more resource", "more resources").count(followers.len())) }
}

/// "1 × `aws_db_instance` and 2000 × `aws_s3_bucket`", the rarest first.
fn types(entries: &[&Entry]) -> Text {
    let kinds = gather(entries, |entry| (entry.resource_type(), entry.lost.is_none().then(|| entry.what_happens())));
    let kind = |kind: &Vec<&&Entry>| {
        text!("{} × {}", kind.len(), kind[0].resource_type().map_or_else(|| kind[0].what_happens().into(), code))
    };
    let (shown, others): (Vec<_>, Vec<_>) =
        kinds.iter().sorted_by_key(|kind| kind.len()).enumerate().partition(|(position, _)| *position < OPEN_ROWS);
    let others: usize = others.iter().map(|(_, kind)| kind.len()).sum();
    let others = (others > 0).then(|| text!("{} of other types", others));
    Text::list(shown.into_iter().map(|(_, shown)| kind(shown)).chain(others))
}

/// Names the entries that got no card.
fn overflow(untold: &[&Entry], room: &mut Room) -> Option<Card> {
    let first = untold.first()?;
    let what = if first.hold.is_some() { Noun("hold", "holds") } else { Noun("destruction", "destructions") };
    let card = Card {
        icon: first.icon(),
        head: strong(text!("{} with no room for details", what.count(untold.len()))),
        ..Card::default()
    };
    let card = Card { facts: room.admit(Fact::new("Kinds", types(untold))).into_iter().collect(), ..card };
    let row = |entry: &&Entry| {
        let state = if entry.standing() == Standing::Accepted { text!("accepted") } else { entry.code() };
        let what = entry.lost.map_or(entry.what_happens(), |lost| lost.resource.action.name());
        vec![entry.plan_name(), entry.address().map(code).unwrap_or_default(), what.into(), state]
    };
    let rows = room.fill(untold.iter().map(row));
    room.leave_out(untold.len() - rows.len(), what);
    room.leave_out(rows.len(), Noun("explanation", "explanations"));
    Some(with_rows(card, ["Plan", "Resource", "What", "Code"], rows))
}

fn with_rows(mut card: Card, header: [&'static str; 4], rows: Vec<Vec<Text>>) -> Card {
    if rows.is_empty() {
        return card;
    }
    let mut table = Table::new(header.map(Text::from).into(), rows).without_empty_columns();
    if table.rows.len() > 2 * OPEN_ROWS {
        let rest = Table::new(table.header.clone(), table.rows.split_off(OPEN_ROWS));
        card.folds.push(Fold { summary: text!("{} more", rest.rows.len()), tables: vec![rest], ..Fold::default() });
    }
    card.table = Some(table);
    card
}

/// What is destroyed and alarms nobody, and what could not be checked.
pub fn minor(losses: &Losses, venue: Venue, room: &mut Room) -> Option<Section> {
    let mut section = Section::default();
    if !losses.unchecked.is_empty() {
        let named = losses.unchecked.iter().filter_map(Entry::address).unique().collect_vec();
        let named = Text::some(named.into_iter().map(code), room.readable(OPEN_ROWS));
        let hint = if venue == Venue::Local { " `--base DIR` gives the code before the change." } else { "" };
        let note = text!("ℹ️ `prevent_destroy` could not be checked, as the code was not read, for {}.{}", named, hint);
        let count = Noun("deletion", "deletions").count(losses.unchecked.len());
        let note =
            room.admit(note).unwrap_or_else(|| text!("ℹ️ `prevent_destroy` could not be checked for {}.", count));
        section.notes.push(note);
    }
    for (entries, what) in [(&losses.allowed, ALLOWED), (&losses.routine, ROUTINE)] {
        let names = || entries.iter().filter_map(|entry| entry.plan);
        let is_one_plan = names().all_equal();
        let line = |entry: &Entry| {
            let plan = if is_one_plan { Text::default() } else { entry.plan_name() };
            let loss = entry.lost.and_then(|lost| lost.loss.as_ref()).map(|loss| text!("Lost: {}", loss));
            let start = entry.root().map(|root| text!("Starts at {}.", code(root)));
            Text::join([Some(Text::dotted([plan, entry.brief()])), start, loss].into_iter().flatten(), " ")
        };
        let gravest = entries.iter().sorted_by_key(|entry| Reverse(entry.is_new));
        let items = room.fill(gravest.take(room.cap(20)).map(line));
        room.leave_out(entries.len() - items.len(), what);
        let summary = text!("{}: {}", plans(names()), what.count(entries.len()));
        section.folds.extend(Fold { items, ..Fold::new(summary) }.unless_empty());
    }
    section.unless_empty()
}
