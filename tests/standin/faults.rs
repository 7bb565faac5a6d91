//! Switches that make calls fail, lag or wait.

use std::time::Duration;

use tokio::sync::watch;

use super::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    ServerError,
    /// Never answers.
    Timeout,
    /// The connection breaks.
    Dropped,
    /// The quota is spent for this many seconds.
    RateLimit(u64),
    /// Asks for this many seconds' rest; with 0, says so only in its message.
    SecondaryRateLimit(u64),
    /// The call takes effect, and answers 502.
    StoredThenFailed,
    Forbidden,
    NotFound,
    Unprocessable,
}

/// Picks calls by their method and a part of their path.
#[derive(Clone, Debug)]
pub struct On {
    methods: &'static [&'static str],
    part: String,
    times: usize,
}

impl On {
    fn new(methods: &'static [&'static str], part: &str) -> Self {
        Self { methods, part: part.into(), times: usize::MAX }
    }

    pub fn any() -> Self {
        Self::new(&["GET", "POST", "PUT", "PATCH", "DELETE"], "")
    }

    pub fn get(part: &str) -> Self {
        Self::new(&["GET"], part)
    }

    pub fn post(part: &str) -> Self {
        Self::new(&["POST"], part)
    }

    /// Calls that change something, which queries and sign-ins do not.
    pub fn writes() -> Self {
        Self::new(&["POST", "PUT", "PATCH", "DELETE"], "")
    }

    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    fn take(&mut self, method: &str, path: &str) -> bool {
        let is_for_writes = self.methods.len() > 1 && !self.methods.contains(&"GET");
        let is_spared = is_for_writes && (path.ends_with("/graphql") || path.ends_with("/access_tokens"));
        let matches = self.times > 0 && self.methods.contains(&method) && path.contains(&self.part) && !is_spared;
        self.times -= usize::from(matches);
        matches
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Armed,
    Reached,
    Resumed,
}

#[derive(Default)]
pub struct Faults {
    pub delay: Duration,
    failures: Vec<(Fault, On)>,
    pauses: Vec<(watch::Sender<Phase>, On)>,
}

impl Faults {
    pub fn failure(&mut self, method: &str, path: &str) -> Option<Fault> {
        self.failures.iter_mut().find_map(|(fault, on)| on.take(method, path).then_some(*fault))
    }

    pub fn pause(&mut self, method: &str, path: &str) -> Option<watch::Sender<Phase>> {
        self.pauses.retain(|(phase, _)| *phase.borrow() != Phase::Resumed);
        self.pauses.iter_mut().find_map(|(phase, on)| on.take(method, path).then(|| phase.clone()))
    }
}

pub async fn wait_out(pause: Option<watch::Sender<Phase>>) {
    let Some(phase) = pause else { return };
    phase.send_modify(|phase| *phase = if *phase == Phase::Armed { Phase::Reached } else { *phase });
    phase.subscribe().wait_for(|phase| *phase == Phase::Resumed).await.unwrap();
}

/// One call, held back at its worst moment: a read after its answer is made, a write before it takes effect.
pub struct Paused(watch::Sender<Phase>);

impl Paused {
    pub async fn reached(&self) {
        self.0.subscribe().wait_for(|phase| *phase != Phase::Armed).await.unwrap();
    }

    pub fn resume(&self) {
        self.0.send_replace(Phase::Resumed);
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        self.resume();
    }
}

impl World {
    /// Until [`World::heal`], or as often as `on` says.
    pub fn fail(&self, fault: Fault, on: On) {
        self.state().faults.failures.push((fault, on));
    }

    pub fn heal(&self) {
        self.state().faults.failures.clear();
    }

    /// Slows every call, in real time.
    pub fn delay(&self, delay: Duration) {
        self.state().faults.delay = delay;
    }

    pub fn pause(&self, on: On) -> Paused {
        let phase = watch::Sender::new(Phase::Armed);
        self.state().faults.pauses.push((phase.clone(), on.times(1)));
        Paused(phase)
    }
}
