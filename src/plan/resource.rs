//! One object and what the plan does to it.

use std::sync::Arc;

use super::{Address, Path, Text, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub address: Address,
    pub(super) resource_type: Text,
    /// The key of an old object that a failed create-before-destroy left behind.
    pub deposed: Option<Text>,
    /// Where a `moved` block takes it from.
    pub moved_from: Option<Address>,
    pub import: Option<Import>,
    pub action: Action,
    pub reason: Option<Reason>,
    /// Null for a creation.
    pub before: Arc<Value>,
    /// Null for a deletion. Holds [`Value::Unknown`] where the plan does not know yet.
    pub after: Arc<Value>,
    /// The attributes that force a replacement. A path into a set stops at the set.
    pub forced_by: Vec<Path>,
    /// For an object that is destroyed: what it depended on, transitively, as [`Address::in_configuration`] has it.
    pub depended_on: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// Null for an import by identity.
    pub id: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    NoOp,
    /// A data source read, or an ephemeral resource opened, during the apply.
    Read,
    Create,
    Update,
    Delete,
    Replace(Order),
    /// Leaves the state, and goes on existing.
    Forget,
    /// A new object is created, and the old one is forgotten.
    CreateAndForget,
    /// The plan's list of actions, joined by commas.
    Unknown(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    DestroyFirst,
    CreateFirst,
}

/// The plan's `action_reason`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    CannotUpdate,
    Tainted,
    Requested,
    Triggered,
    NoResourceConfig,
    NoModule,
    WrongRepetition,
    CountIndex,
    EachKey,
    NoMoveTarget,
    EnabledFalse,
    ConfigUnknown,
    DependencyPending,
    CheckNested,
    DestroyFalseInConfig,
    DestroyFalseInState,
    Other(Text),
}

impl Resource {
    pub fn resource_type(&self) -> &str {
        &self.resource_type
    }

    /// Whether the apply does anything to the object or to its entry in the state.
    pub fn changes(&self) -> bool {
        self.action != Action::NoOp || self.moved_from.is_some() || self.import.is_some()
    }
}

impl Action {
    pub fn destroys(&self) -> bool {
        matches!(self, Self::Delete | Self::Replace(_))
    }

    pub fn creates(&self) -> bool {
        matches!(self, Self::Create | Self::Replace(_) | Self::CreateAndForget)
    }

    pub fn forgets(&self) -> bool {
        matches!(self, Self::Forget | Self::CreateAndForget)
    }

    /// One word, as the JSON report and comparisons name it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NoOp => "no-op",
            Self::Read => "read",
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Replace(_) => "replace",
            Self::Forget => "forget",
            Self::CreateAndForget => "create-and-forget",
            Self::Unknown(_) => "unknown",
        }
    }

    pub(super) fn from_steps(steps: &[&str]) -> Self {
        match steps {
            ["no-op"] => Self::NoOp,
            ["read" | "open"] => Self::Read,
            ["create"] => Self::Create,
            ["update"] => Self::Update,
            ["delete"] => Self::Delete,
            ["delete", "create"] => Self::Replace(Order::DestroyFirst),
            ["create", "delete"] => Self::Replace(Order::CreateFirst),
            ["forget"] => Self::Forget,
            ["create", "forget"] | ["forget", "create"] => Self::CreateAndForget,
            _ => Self::Unknown(steps.join(",").into()),
        }
    }

    /// The plan's list of actions.
    pub fn steps(&self) -> Vec<&str> {
        match self {
            Self::Replace(Order::DestroyFirst) => vec!["delete", "create"],
            Self::Replace(Order::CreateFirst) => vec!["create", "delete"],
            Self::CreateAndForget => vec!["create", "forget"],
            Self::Unknown(steps) => steps.split(',').collect(),
            single => vec![single.name()],
        }
    }
}

static REASONS: [(&str, Reason); 16] = [
    ("replace_because_cannot_update", Reason::CannotUpdate),
    ("replace_because_tainted", Reason::Tainted),
    ("replace_by_request", Reason::Requested),
    ("replace_by_triggers", Reason::Triggered),
    ("delete_because_no_resource_config", Reason::NoResourceConfig),
    ("delete_because_no_module", Reason::NoModule),
    ("delete_because_wrong_repetition", Reason::WrongRepetition),
    ("delete_because_count_index", Reason::CountIndex),
    ("delete_because_each_key", Reason::EachKey),
    ("delete_because_no_move_target", Reason::NoMoveTarget),
    ("delete_because_enabled_false", Reason::EnabledFalse),
    ("read_because_config_unknown", Reason::ConfigUnknown),
    ("read_because_dependency_pending", Reason::DependencyPending),
    ("read_because_check_nested", Reason::CheckNested),
    ("forgot_because_lifecycle_destroy_in_config", Reason::DestroyFalseInConfig),
    ("forgot_because_lifecycle_destroy_in_state", Reason::DestroyFalseInState),
];

impl Reason {
    pub(super) fn from_name(name: &str) -> Self {
        REASONS
            .iter()
            .find(|(known, _)| *known == name)
            .map_or_else(|| Self::Other(name.into()), |(_, reason)| reason.clone())
    }

    /// As the plan spells it.
    pub fn name(&self) -> &str {
        match self {
            Self::Other(name) => name,
            known => REASONS.iter().find(|(_, reason)| reason == known).map_or("", |(name, _)| name),
        }
    }
}
