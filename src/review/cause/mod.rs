//! Why each object is destroyed, back to the change that starts it.

pub(super) mod deletion;
pub(super) mod leaf;

use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::plan::{Action, Address, Plan, Reason, Resource};
use crate::review::words::{brief, is_long, some};

#[derive(Debug)]
pub struct Cause<'a> {
    /// The nearest reason, as sentences: "`storage_encrypted` changes from `false` to `true`, which cannot be done in place."
    pub why: Phrase,
    /// The changing object that this one follows, if any: its parent in the cascade.
    pub follows: Option<&'a Address>,
    /// Data sources on the way from the root.
    pub via: Vec<&'a Address>,
    /// Where the cascade starts: this object itself if nowhere else.
    pub root: &'a Address,
    /// What happens at the root, as a clause: "`cidr_block` changes (from `var.vpc_cidr`)".
    pub root_change: Phrase,
}

pub(super) fn nearest<'a>(resource: &'a Resource, plan: &Plan) -> Cause<'a> {
    let change = |leaf: leaf::Leaf| match () {
        () if is_long(leaf.old) || is_long(leaf.new) => phrase!("{} changes", code(leaf.path)),
        () => phrase!("{} changes from {} to {}", code(leaf.path), brief(leaf.old), brief(leaf.new)),
    };
    let root_change = match &resource.reason {
        _ if resource.action == Action::Delete => deletion::reason(resource, plan),
        Some(Reason::Tainted) => phrase!("it is marked as tainted"),
        Some(Reason::Requested) => phrase!("the plan was made with `-replace` for it"),
        Some(Reason::Triggered) => phrase!("its `replace_triggered_by` fires"),
        _ => phrase!(
            "{}, which cannot be done in place.",
            some(leaf::leaves(resource, &resource.forced_by).into_iter().map(change))
        ),
    };
    Cause { why: root_change.clone(), follows: None, via: Vec::new(), root: &resource.address, root_change }
}
