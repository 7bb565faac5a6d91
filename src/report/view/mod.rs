//! What a report says, in which order and in which words, for Markdown and the terminal alike.

mod cards;
mod changes;
mod columns;
mod counts;
mod entry;
mod environments;
mod findings;
mod graph;
mod lines;
mod losses;
mod next;
mod parts;
mod room;
mod sample;
mod verdict;

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashMap;
use itertools::Itertools;

use super::history::History;
use super::text::{Text, code, link, name, strong, text};
use super::{Setting, markup};
use crate::assess::Assessment;
use crate::review::Review;
pub use counts::Totals;
pub use parts::{Banner, Card, Fact, Fence, Fold, Footer, Next, Section, Table, Unprotected, View};
pub use room::{Room, weight};
pub use verdict::title;

/// An assessment, sorted and grouped once, from which views of any size are cut.
pub struct Outline<'a> {
    assessment: &'a Assessment<'a>,
    setting: &'a Setting,
    history: &'a History,
    totals: Totals,
    losses: losses::Losses<'a>,
    findings: findings::Findings<'a>,
    changes: changes::Changes<'a>,
}

impl<'a> Outline<'a> {
    pub fn new(assessment: &'a Assessment<'a>, setting: &'a Setting, history: &'a History) -> Self {
        Self {
            assessment,
            setting,
            history,
            totals: Totals::of(assessment),
            losses: losses::Losses::new(assessment, setting, history),
            findings: findings::Findings::new(assessment),
            changes: changes::Changes::new(assessment),
        }
    }

    /// Room goes to the parts in the order in which they are made here: what is made last is shed first.
    pub fn view(&self, room: &mut Room) -> View {
        let (assessment, setting) = (self.assessment, self.setting);
        let next = next::next(assessment, setting, room);
        let verdict = verdict::banner(assessment, &self.totals, setting.venue, self.history, room);
        let refusals = room.share(4, |room| next::refusals(&assessment.gate, room));
        let help = room.share(4, |room| next::help(&assessment.gate, room));
        let mut counts = room.share(6, |room| counts::table(assessment, &self.totals, room));
        let holds = cards::cards(&self.losses, &self.losses.held, room);
        let cards = room.keeping(room.left() / 4, |room| cards::cards(&self.losses, &self.losses.unprotected, room));
        let title = (!holds.is_empty() && !cards.is_empty()).then(|| text!("Also destroyed, and not protected"));
        let unprotected = Unprotected { title, cards };
        let minor = room.share(3, |room| cards::minor(&self.losses, setting.venue, room));
        let findings = room.share(2, |room| self.findings.section(room));
        counts.unfold_the_rest(room);
        let environments = room.share(2, |room| environments::sections(assessment, room));
        let changes = self.changes.folds(room);
        let footer = Footer { reviewed: self.reviewed(room), left_out: self.left_out(room) };
        let (totals, counts) = (self.totals, counts.section());
        View {
            verdict,
            totals,
            holds,
            next,
            refusals,
            help,
            unprotected,
            minor,
            counts,
            findings,
            environments,
            changes,
            footer,
        }
    }

    /// For a limit too small for any template: the verdict, and a code that brings the gate nearer to open.
    pub fn last_resort(&self) -> String {
        let (icon, title) = title(self.assessment, &self.totals, self.setting.venue);
        let next = self.assessment.gate.codes_to_paste.first().map(|first| format!("\nNext code: `{first}`\n"));
        format!("## {icon} {}\n{}", markup::prose(&title), next.unwrap_or_default())
    }

    fn left_out(&self, room: &Room) -> Option<Text> {
        let parts = Some(room.left_out()).filter(|parts| !parts.is_empty())?;
        let longer = self.setting.full_report_url.as_deref();
        let longer = longer.map(|url| text!("{} has more.", link("The longer report", Some(url))));
        let whole = text!("`plangate review --format text` on the plans shows everything.");
        let notice = text!("{} {}. Every count is exact.", strong("Left out to fit:"), parts);
        Some(Text::join([notice, longer.unwrap_or_default(), whole], " "))
    }

    fn reviewed(&self, room: &Room) -> Option<Text> {
        let inputs = self.assessment.inputs;
        let versions =
            inputs.plans.iter().filter_map(|named| named.plan.tool_version.as_deref()).unique().collect_vec();
        let runs = inputs.plans.iter().filter_map(|named| named.run.as_ref()).unique().collect_vec();
        let most = if room.is_tight() { 2 } else { room.readable(5) };
        let labelled = |label: &'static str, list: Text| (!list.is_empty()).then(|| text!("{} {}", label, list));
        let parts = [
            inputs.commits.first().map(|head| text!("Commit {}", commit(head))),
            labelled("Terraform/OpenTofu", Text::some(versions.into_iter().map(name), most)),
            labelled("planned in", Text::some(runs.iter().map(|run| link(name(&run.label), run.url.as_deref())), most)),
        ];
        Some(Text::dotted(parts.into_iter().flatten())).filter(|reviewed| !reviewed.is_empty())
    }
}

/// A commit's short id.
pub fn commit(id: &str) -> Text {
    code(id.chars().take(7).collect::<String>())
}

fn plan_name(review: &Review) -> Text {
    name(&review.named.name.full)
}

/// Sorts the last environment first, as the one whose loss hurts most.
fn gravity(review: &Review) -> Reverse<Option<usize>> {
    let name = &review.named.name;
    Reverse(name.environment.as_ref().map(|_| name.rank))
}

/// "prod", "dev and prod", "14 plans".
fn plans<'a>(names: impl Iterator<Item = &'a str>) -> Text {
    let names = names.unique().collect_vec();
    let are_few = names.len() == 1 || names.len() <= 3 && names.iter().map(|name| name.len()).sum::<usize>() <= 60;
    if are_few { Text::list(names.into_iter().map(name)) } else { text!("{} plans", names.len()) }
}

/// Gathers the items that have the same key, in the order in which each key first appears.
fn gather<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut places, mut groups) = (HashMap::default(), Vec::<Vec<T>>::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}
