//! What the comment remembers of earlier pushes. Any writer can edit it, so it serves for display alone.

use data_encoding::BASE64;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::text::{Noun, Text, code, strong, text};
use super::view::{commit, weight};
use super::{MARKER, Setting, Venue, markup};
use crate::assess::Assessment;
use crate::gate::HoldKind;
use crate::plan::Resource;
use crate::review::Protection;

const NOTE_START: &str = "<!-- plangate:pushes ";
const NOTE_END: &str = " -->";
const OUTDATED_START: &str = "> [!WARNING]\n> **Outdated:** ";

/// The most bytes that [`outdated`] adds.
pub const OUTDATED_BYTES: usize = 200;

/// Holds two pushes, so that a second review of the latest has the same one to look back on.
#[derive(Serialize, Deserialize)]
struct Note {
    latest: Push,
    earlier: Option<Push>,
}

/// The destructions of one push, routine ones aside.
#[derive(Clone, Serialize, Deserialize)]
struct Push {
    commit: String,
    count: usize,
    /// None if there were too many to keep.
    digests: Option<Vec<u32>>,
    /// The digest, plan and address of the first few.
    names: Vec<(u32, String, String)>,
}

#[derive(Default)]
pub struct History {
    note: Option<Note>,
    /// The digests of the last reviewed push.
    known: Option<HashSet<u32>>,
    /// What is new and what is gone since then.
    pub news: Option<Text>,
}

impl History {
    pub fn new(assessment: &Assessment, setting: &Setting, limit: usize) -> Self {
        let Some(head) = assessment.inputs.commits.first().filter(|_| setting.venue == Venue::PullRequest) else {
            return Self::default();
        };
        let room = (limit / 64).min(1024);
        let standing = setting
            .previous
            .as_deref()
            .and_then(Note::read)
            .map(|note| Note { latest: note.latest.within(room), earlier: note.earlier.map(|push| push.within(room)) });

        // What a missing plan destroys is not gone.
        let hides_some = |kind| !matches!(kind, HoldKind::Destruction | HoldKind::Policy | HoldKind::UnknownAction);
        if !assessment.inputs.awaited.is_empty() || assessment.gate.holds.iter().any(|hold| hides_some(hold.kind)) {
            return Self { note: standing, ..Self::default() };
        }

        let now: Vec<_> = destructions(assessment).collect();
        let latest = Push {
            commit: head.chars().take(7).collect(),
            count: now.len(),
            digests: Some(now.iter().map(|(digest, ..)| *digest).collect()),
            names: now.iter().take(32).map(|&(digest, plan, address)| (digest, plan.into(), address.into())).collect(),
        };
        let earlier = standing
            .and_then(|note| if note.latest.commit == latest.commit { note.earlier } else { Some(note.latest) });
        Self {
            known: earlier.as_ref().and_then(|push| Some(push.digests.as_ref()?.iter().copied().collect())),
            news: earlier.as_ref().and_then(|push| push.news(&now)),
            note: Some(Note { latest: latest.within(room), earlier }),
        }
    }

    pub fn is_new(&self, plan: &str, resource: &Resource) -> bool {
        self.known.as_ref().is_some_and(|known| !known.contains(&digest(plan, resource)))
    }

    /// The hidden line that carries the note on, if there is one.
    pub fn hidden_line(&self) -> String {
        let json = self.note.as_ref().and_then(|note| serde_json::to_vec(note).ok());
        json.map(|json| format!("{NOTE_START}{}{NOTE_END}\n", BASE64.encode(&json))).unwrap_or_default()
    }
}

impl Note {
    /// Looks at the second line alone, which no plan's text can reach.
    fn read(comment: &str) -> Option<Self> {
        let encoded = comment.lines().nth(1)?.strip_prefix(NOTE_START)?.strip_suffix(NOTE_END)?;
        serde_json::from_slice(&BASE64.decode(encoded.as_bytes()).ok()?).ok()
    }
}

impl Push {
    /// With `room` bytes for digests, and as many for names.
    fn within(mut self, room: usize) -> Self {
        self.commit = self.commit.chars().take(7).collect();
        self.digests = self.digests.filter(|digests| weight(digests) <= room);
        self.names.truncate(if self.digests.is_some() { 32 } else { 0 });
        while !self.names.is_empty() && weight(&self.names) > room {
            self.names.pop();
        }
        self
    }

    fn news(&self, now: &[(u32, &str, &str)]) -> Option<Text> {
        let since = strong(text!("Since commit {}:", commit(&self.commit)));
        let Some(digests) = &self.digests else {
            return (self.count != now.len())
                .then(|| text!("{} destructions went from {} to {}.", since, self.count, now.len()));
        };
        let was: HashSet<_> = digests.iter().copied().collect();
        let is: HashSet<_> = now.iter().map(|(digest, ..)| *digest).collect();
        let new = now.iter().filter(|(digest, ..)| !was.contains(digest)).map(|&(_, plan, address)| (plan, address));
        let gone = self.names.iter().filter(|(digest, ..)| !is.contains(digest));
        let gone = gone.map(|(_, plan, address)| (plan.as_str(), address.as_str()));
        let clauses = [
            clause(Noun("destruction is new", "destructions are new"), is.difference(&was).count(), new),
            clause(Noun("destruction is gone", "destructions are gone"), was.difference(&is).count(), gone),
        ];
        let clauses = Text::join(clauses, "; ");
        (!clauses.is_empty()).then(|| text!("{} {}.", since, clauses))
    }
}

fn clause<'a>(what: Noun, count: usize, named: impl Iterator<Item = (&'a str, &'a str)>) -> Text {
    let named = named.take(3).map(|(plan, address)| text!("{} in {}", code(address), super::text::name(plan)));
    let mut named: Vec<_> = named.collect();
    match (count, named.len()) {
        (0, _) => Text::default(),
        (_, 0) => what.count(count),
        (_, shown) => {
            named.extend((count > shown).then(|| text!("{} more", count - shown)));
            text!("{} ({})", what.count(count), Text::list(named))
        }
    }
}

fn destructions<'a>(assessment: &'a Assessment) -> impl Iterator<Item = (u32, &'a str, &'a str)> {
    assessment.reviews.iter().flat_map(|review| {
        let plan = review.named.name.full.as_str();
        let lost = review.destructions.iter().filter(|lost| !matches!(lost.protection, Protection::Routine));
        lost.map(move |lost| (digest(plan, lost.resource), plan, lost.resource.address.as_str()))
    })
}

fn digest(plan: &str, resource: &Resource) -> u32 {
    let parts = [plan, resource.address.as_str(), resource.deposed.as_deref().unwrap_or_default()];
    let hash = Sha256::digest(parts.join("\0"));
    u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
}

/// The standing comment, marked as outdated by a push whose plans are awaited. Marking twice changes nothing.
pub fn outdated(previous: &str, head: &str) -> String {
    let is_hidden = |line: &&str| line.starts_with(MARKER) || line.starts_with(NOTE_START);
    let (hidden, shown) = previous.split_at(previous.split_inclusive('\n').take_while(is_hidden).map(str::len).sum());
    let review = shown.strip_prefix(OUTDATED_START).and_then(|rest| rest.split_once("\n\n")).map_or(shown, |cut| cut.1);
    let notice =
        text!("the plans of commit {} are awaited. What follows is the review of an earlier run.", commit(head));
    format!("{hidden}{OUTDATED_START}{}\n\n{review}", markup::prose(&notice))
}
