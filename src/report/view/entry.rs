//! One hold or destruction, and the facts that tell it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Fact, Fence};
use crate::gate::{Hold, HoldKind, HoldSubject};
use crate::phrase::Phrase;
use crate::plan::{Action, Address, Order};
use crate::report::Setting;
use crate::report::text::{Text, code, link, name, strong, text};
use crate::review::{Destruction, Ground, Protection, Snippet, WayOut};
use crate::source::Side;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A destruction has `lost`, a protected one `hold` too, and any other hold only that.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub setting: &'a Setting,
    pub plan: Option<&'a str>,
    pub lost: Option<&'a Destruction<'a>>,
    pub hold: Option<&'a Hold>,
    pub unrehearsed: Option<&'a Phrase>,
    /// The last reviewed push did not have it.
    pub is_new: bool,
}

/// From the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    OpenLoss,
    OpenHold,
    Accepted,
    Unprotected,
    Allowed,
    Routine,
}

impl<'a> Entry<'a> {
    pub fn standing(&self) -> Standing {
        match (self.hold, self.lost.map(|lost| lost.protection)) {
            (Some(hold), _) if hold.accepted.is_some() => Standing::Accepted,
            (Some(_), Some(_)) => Standing::OpenLoss,
            (Some(_), None) => Standing::OpenHold,
            (None, Some(Protection::Allowed)) => Standing::Allowed,
            (None, Some(Protection::Routine)) => Standing::Routine,
            (None, _) => Standing::Unprotected,
        }
    }

    pub fn icon(&self) -> &'static str {
        match self.standing() {
            Standing::OpenLoss => "🔒",
            Standing::OpenHold => "🚧",
            Standing::Accepted => "✅",
            _ if self.lost.is_some_and(|lost| lost.resource.action == Action::Delete) => "🗑️",
            _ => "🔁",
        }
    }

    pub fn address(&self) -> Option<&'a str> {
        self.lost.map(|lost| lost.resource.address.as_str()).or(self.hold.and_then(|hold| hold.address.as_deref()))
    }

    pub fn resource_type(&self) -> Option<&'a str> {
        self.lost.map(|lost| lost.resource.resource_type())
    }

    /// Where its cascade starts, if that is another object.
    pub fn root(&self) -> Option<&'a Address> {
        self.lost.filter(|lost| *lost.cause.root != lost.resource.address).map(|lost| lost.cause.root)
    }

    pub fn ways_out(&self) -> &'a [WayOut] {
        self.lost.filter(|_| self.standing() != Standing::Accepted).map_or(&[], |lost| &lost.ways_out)
    }

    pub fn what_happens(&self) -> &'static str {
        match (self.lost.map(|lost| &lost.resource.action), self.hold.map(|hold| hold.kind)) {
            (Some(Action::Replace(Order::DestroyFirst)), _) => "destroyed, then created again",
            (Some(Action::Replace(Order::CreateFirst)), _) => "destroyed once its successor exists",
            (Some(_), _) | (None, None | Some(HoldKind::Destruction)) => "destroyed",
            (None, Some(HoldKind::MissingPlan)) => "plan missing",
            (None, Some(HoldKind::StalePlan)) => "plan out of date",
            (None, Some(HoldKind::UnreadablePlan)) => "plan unreadable",
            (None, Some(HoldKind::PartialPlan)) => "plan incomplete",
            (None, Some(HoldKind::UnknownAction)) => "unknown action",
            (None, Some(HoldKind::Policy)) => "policy changed",
        }
    }

    pub fn plan_name(&self) -> Text {
        self.plan.map(name).unwrap_or_default()
    }

    /// The address, as a link to its block where there is one to give.
    pub fn subject(&self) -> Text {
        let address = self.address().map(|address| link(code(address), self.url().as_deref()));
        let deposed = self.lost.and_then(|lost| lost.resource.deposed.as_ref());
        let deposed = deposed.map(|key| text!("(deposed object {})", code(key)));
        Text::join([address, deposed, self.is_new.then(|| text!("🆕"))].into_iter().flatten(), " ")
    }

    fn url(&self) -> Option<String> {
        let location = self.lost?.location.as_ref()?;
        let files = match location.side {
            Side::Head => self.setting.head_files_url.as_ref(),
            Side::Base => self.setting.base_files_url.as_ref(),
        };
        Some(format!("{}{}#L{}", files?, utf8_percent_encode(&location.path, IN_PATH), location.line))
    }

    pub fn code(&self) -> Text {
        self.hold.and_then(|hold| hold.code).map(code).unwrap_or_default()
    }

    pub fn head(&self) -> Text {
        let plan = strong(self.plan.map_or_else(|| text!("`.plangate.yml`"), name));
        Text::dotted([plan, self.subject(), self.what_happens().into(), self.code()])
    }

    /// For a list under something that names the plan.
    pub fn brief(&self) -> Text {
        let why = self.lost.map(|lost| Text::from(&lost.cause.why)).unwrap_or_default();
        Text::join([Text::dotted([self.subject(), self.what_happens().into()]), why], ": ")
    }

    /// For the list under its root, which has told the cause.
    pub fn as_follower(&self) -> Text {
        let Some(lost) = self.lost.filter(|lost| !lost.resource.forced_by.is_empty()) else { return self.brief() };
        let forcing = Text::some(lost.resource.forced_by.iter().map(code), 5);
        let parent = lost.cause.follows.filter(|parent| *parent != lost.cause.root);
        let parent = parent.map(|parent| text!(", through {}", code(parent))).unwrap_or_default();
        text!("{} · {}, for its {}{}", self.subject(), self.what_happens(), forcing, parent)
    }

    /// All but the ways out.
    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        if let Some(accepted) = self.hold.and_then(|hold| hold.accepted.as_ref()) {
            let by = accepted.by.as_ref().map(|login| text!("by {}", link(code(login), accepted.url.as_deref())));
            let reason = accepted.reason.as_ref().map(code).unwrap_or_default();
            facts.push(Fact::new("Accepted", Text::join([by.unwrap_or_else(|| text!("with `--ack`")), reason], ": ")));
        }
        if let Some(HoldSubject::Other { cause, remedy }) = self.hold.map(|hold| &hold.subject) {
            facts.push(Fact::new("Why", cause));
            facts.extend((!remedy.is_empty()).then(|| Fact::new("To fix", remedy)));
        }
        let Some(lost) = self.lost else { return facts };
        facts.extend(lost.loss.as_ref().map(|loss| Fact::new("Lost", loss)));
        facts.push(Fact::new("Why", &lost.cause.why));
        // The nearest reason often tells the whole chain.
        let is_told =
            || lost.cause.why.to_string().contains(lost.cause.root_change.to_string().trim_start_matches("it "));
        if let Some(root) = self.root().filter(|root| lost.cause.follows != Some(*root) || !is_told()) {
            let via = Text::list(lost.cause.via.iter().map(code));
            let via = if via.is_empty() { via } else { text!(" It reaches this one through {}.", via) };
            facts.push(Fact::new("Starts at", text!("{}: {}.{}", code(root), &lost.cause.root_change, via)));
        }
        facts.extend(self.unrehearsed.map(|why| Fact::new("Not rehearsed", why)));
        facts.extend(ground(lost.protection).map(|ground| Fact::new("Protected", ground)));
        facts
    }

    /// Where the block stands, for a reader who has no link to follow.
    pub fn place(&self) -> Option<Fact> {
        let location = self.lost?.location.as_ref().filter(|_| self.url().is_none())?;
        let side = if location.side == Side::Base { ", before the change" } else { "" };
        Some(Fact::new("Where", text!("{}{}", code(format_args!("{}:{}", location.path, location.line)), side)))
    }
}

/// None where the loss speaks for itself.
fn ground(protection: Protection) -> Option<Text> {
    let Protection::Protected(ground) = protection else { return None };
    match ground {
        Ground::Stateful => None,
        Ground::Policy => Some(text!("by a `protect` rule in `.plangate.yml`.")),
        Ground::Guard(guard) => Some(text!("by {}.", code(format_args!("{} = {}", guard.attribute, guard.when)))),
        Ground::PreventDestroy => Some(text!("by `prevent_destroy` in the code before this change.")),
        Ground::Imported => Some(text!("because this same plan imports it.")),
    }
}

pub fn snippet_text(way: &WayOut) -> Option<&str> {
    way.snippet.as_ref().map(|(Snippet::Hcl(text) | Snippet::Shell(text))| text.as_str())
}

pub fn snippet(way: &WayOut) -> Option<Fence> {
    let language = if matches!(way.snippet, Some(Snippet::Hcl(_))) { "hcl" } else { "sh" };
    snippet_text(way).map(|text| Fence::new(language, text.lines()))
}
