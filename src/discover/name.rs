//! A plan's name, and the environment and stack that it tells.

use crate::policy::Policy;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanName {
    /// `live/prod/db`.
    pub full: String,
    /// `prod`.
    pub environment: Option<String>,
    /// `live/db`: the name less the environment. Plans of one stack are compared.
    pub stack: String,
    /// The environment's place in promotion order.
    pub rank: usize,
}

impl PlanName {
    pub fn new(_name: &str, _policy: &Policy) -> Self {
        unimplemented!()
    }
}

/// Whether an artifact or job is named for plans. `control-plane` is not.
pub fn has_plan_word(_name: &str) -> bool {
    unimplemented!()
}
