//! The plans that CI will make: their names, and the order in which they are applied.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::checkout::{Checkout, file_name, words};
use super::roots::{Input, Root, RootKind};
use super::variants::{self, Variant};
use crate::discover::{PlanName, is_filler};
use crate::policy::Policy;
use crate::source::upwards;

/// Folders that tell no two plans apart.
const VAGUE: [&str; 3] = ["env", "envs", "environments"];
/// Leaves room for the words around it in the name of a job or an artifact.
const LONGEST_NAME: usize = 180;

#[derive(Debug)]
pub struct Plan<'a> {
    pub name: PlanName,
    pub root: &'a Root,
    pub variant: Variant<'a>,
    /// Is applied after every plan with a lower one.
    pub wave: usize,
}

impl Plan<'_> {
    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        let files = self.variant.var_files.iter().chain(&self.variant.backend_file);
        self.root.inputs.iter().cloned().chain(files.map(|path| Input::File((*path).into())))
    }
}

/// In the order of applying: by environment, with each Terragrunt unit after those that it depends on.
pub fn list<'a>(checkout: &'a Checkout, roots: &'a [Root], notes: &mut Vec<String>) -> Vec<Plan<'a>> {
    let prefix = common_prefix(roots);
    let mut taken = BTreeSet::new();
    let mut plans = Vec::new();
    for root in roots {
        for variant in variants::of(checkout, root, roots, notes) {
            let wanted = name(&root.folder, prefix, &variant.label);
            let mut name = wanted.clone();
            // An artifact's name has dashes for slashes, and must be its own too.
            for number in 2.. {
                if taken.insert(name.replace('/', "-")) {
                    break;
                }
                name = format!("{wanted}-{number}");
            }
            plans.push(Plan { name: PlanName::new(&name, &Policy::default()), root, variant, wave: 0 });
        }
    }
    number_waves(&mut plans);
    plans.sort_by(|a, b| (a.wave, &a.name.full).cmp(&(b.wave, &b.name.full)));
    plans
}

pub fn environment_of(text: &str) -> Option<String> {
    PlanName::new(text, &Policy::default()).environment
}

/// The folder that holds every root, short of one that names an environment.
fn common_prefix(roots: &[Root]) -> &str {
    let holds_all = |above: &&str| roots.iter().all(|root| upwards(&root.folder).contains(above));
    let above_first = upwards(roots.first().map_or("", |root| &root.folder));
    above_first
        .filter(holds_all)
        .find(|above| above.split('/').all(|part| environment_of(part).is_none()))
        .unwrap_or("")
}

/// A name that the gate reads back unchanged from the artifact.
fn name(folder: &str, prefix: &str, label: &str) -> String {
    let plain = |path: &str| {
        let part = |part| {
            let ascii = words(part).map(|word| word.replace(|c: char| !c.is_ascii(), ""));
            ascii.filter(|word| !word.is_empty() && !is_filler(word)).join("-")
        };
        path.split('/').map(part).filter(|part| !part.is_empty() && !VAGUE.contains(&part.as_str())).dedup().join("/")
    };
    let choices = [plain(&format!("{}/{label}", &folder[prefix.len()..])), plain(file_name(folder))];
    let mut name = choices.into_iter().find(|name| !name.is_empty()).unwrap_or("default".into());
    name.truncate(LONGEST_NAME);
    name.trim_end_matches(['/', '-']).into()
}

fn number_waves(plans: &mut [Plan]) {
    // What has no environment is taken to be shared by them all, and goes first.
    let stage = |plan: &Plan| plan.name.environment.as_ref().map(|_| plan.name.rank);
    let mut waiting: BTreeMap<_, _> = plans.iter_mut().enumerate().collect();
    let mut wave = 0;
    while !waiting.is_empty() {
        let folders: BTreeSet<_> = waiting.values().map(|plan| plan.root.folder.as_str()).collect();
        let is_ready = |plan: &Plan| match &plan.root.kind {
            RootKind::Plain => true,
            RootKind::Terragrunt { after } => !after.iter().any(|folder| folders.contains(folder.as_str())),
        };
        // Only in a cycle, which Terragrunt itself reports, is none ready.
        let next = waiting.iter().min_set_by_key(|(_, plan)| (!is_ready(plan), stage(plan)));
        for index in next.into_iter().map(|(index, _)| *index).collect_vec() {
            if let Some(plan) = waiting.remove(&index) {
                plan.wave = wave;
            }
        }
        wave += 1;
    }
}
