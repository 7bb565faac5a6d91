//! Random histories of a pull request against an independent model: never wrongly open, and never stuck.
//!
//! `PLANGATE_HISTORIES` says how many to play, and `PLANGATE_SEED` the first one's seed. A seed fixes what people do
//! and which faults strike; the order of one worker's parallel calls is left to chance.

mod history;
mod model;
mod people;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::support::FLAVORS;
use history::{History, Stage};

/// Much of a history is waiting on loopback and on short retries.
const THREADS: usize = 6;
/// The stand-in forgets nothing, so it is replaced now and then.
const HISTORIES_A_STAGE: usize = 50;
const MOST_FAILURES: usize = 5;

/// How often each thing happened, to show what the histories covered.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<&'static str, u64>);

impl Tally {
    fn add(&mut self, what: &'static str) {
        *self.0.entry(what).or_default() += 1;
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[test]
fn the_gate_is_never_wrongly_open_and_never_stuck() {
    let (first, count) = (setting("PLANGATE_SEED", 0), setting("PLANGATE_HISTORIES", 60));
    let next = FLAVORS.map(|_| AtomicU64::new(first));
    let (total, failures) = (Mutex::new(Tally::default()), Mutex::new(Vec::new()));

    // Each seed belongs to one forge, and each thread plays one forge's seeds.
    let play = async |forge: usize| {
        let seeds = std::iter::repeat_with(|| next[forge].fetch_add(1, Ordering::Relaxed));
        let mut seeds = seeds
            .take_while(|seed| *seed < first + count && failures.lock().unwrap().len() < MOST_FAILURES)
            .filter(|seed| *seed as usize % FLAVORS.len() == forge)
            .peekable();
        while seeds.peek().is_some() {
            let stage = Stage::new(FLAVORS[forge]);
            for seed in seeds.by_ref().take(HISTORIES_A_STAGE) {
                let mut history = History::begin(&stage, seed).await;
                if let Err(broken) = history.play().await {
                    let diary = history.diary.join("\n  ");
                    println!("seed {seed}, {:?}: {broken}\n  {diary}", stage.flavor);
                    failures.lock().unwrap().push(seed);
                }
                history.clear_stage();
                history.tally.add("histories");
                for (what, count) in history.tally.0 {
                    *total.lock().unwrap().0.entry(what).or_default() += count;
                }
            }
        }
    };
    std::thread::scope(|threads| {
        for thread in 0..THREADS {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            let play = &play;
            threads.spawn(move || runtime.block_on(play(thread % FLAVORS.len())));
        }
    });

    println!("{:#?}", total.into_inner().unwrap().0);
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "these seeds broke a promise: {failures:?}");
}
