//! Which artifacts hold the plans that count.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::{Coverage, Layout, is_shared};
use crate::discover::ci::{Artifact, Run};
use crate::discover::{Contents, Gap, GapKind, RunMarks, Upload, lasting_name};
use crate::phrase;
use crate::phrase::code;

/// An artifact to download.
#[derive(Clone, Debug)]
pub struct Found<'a> {
    pub artifact: &'a Artifact,
    run: &'a Run,
    /// The artifact's name, after its workflow's if another workflow uses it too.
    name: String,
    marks: RunMarks,
}

impl Found<'_> {
    pub fn upload(&self, contents: Arc<Contents>) -> Upload {
        let run = Some(self.run.link.clone());
        Upload { name: self.name.clone(), contents, run, marks: self.marks.clone(), is_named: false }
    }

    pub fn expired(&self) -> Gap {
        Gap {
            kind: GapKind::Stale,
            plan: self.name.clone(),
            cause: phrase!("The artifact {} has expired or was deleted.", code(&self.artifact.name)),
            remedy: phrase!("Run the plan job again, or push a commit."),
        }
    }
}

impl<'a> Coverage<'a> {
    /// Of each workflow's plan artifacts, the newest of each name. Those of the same second all count.
    pub fn artifacts(&self) -> Vec<Found<'a>> {
        let mut by_name: BTreeMap<_, Vec<(&Run, &Artifact)>> = BTreeMap::new();
        for run in &self.runs {
            for artifact in run.artifacts.iter().filter(|artifact| self.scope.is_plan_artifact(&artifact.name)) {
                // Each child pipeline can have a job of this name, and only a job's latest attempt is listed.
                let job = (self.scope.layout == Layout::Pipeline).then_some(&artifact.id);
                let name = lasting_name(&artifact.name, &self.marks(run));
                let key = (name, &run.workflow, is_shared(run).then_some(run.id), job);
                by_name.entry(key).or_default().push((run, artifact));
            }
        }
        let newest = |all: Vec<(&'a Run, &'a Artifact)>| all.into_iter().max_set_by_key(|(_, one)| one.uploaded_at);
        let chosen: Vec<_> = by_name.into_values().flat_map(newest).collect();
        let workflows = chosen.iter().map(|(run, artifact)| (&artifact.name, &run.workflow)).unique();
        let workflows_by_name = workflows.counts_by(|(name, _)| name);
        let found = chosen.iter().map(|&(run, artifact)| {
            let name = match workflows_by_name.get(&artifact.name) {
                Some(2..) => format!("{}-{}", workflow_stem(run), artifact.name),
                _ => artifact.name.clone(),
            };
            Found { artifact, run, name, marks: self.marks(run) }
        });
        found.collect()
    }

    pub(super) fn stale_gaps(&self) -> Vec<Gap> {
        let artifacts = self.stale.iter().flat_map(|run| &run.artifacts).map(|artifact| &artifact.name);
        let gap = |name: &String| Gap {
            kind: GapKind::Stale,
            plan: name.clone(),
            cause: phrase!("The base branch was changed after the run that made {} began.", code(name)),
            remedy: phrase!("Push a commit: running the same run again would still plan against the old base."),
        };
        artifacts.filter(|name| self.scope.is_plan_artifact(name)).sorted().dedup().map(gap).collect()
    }

    fn marks(&self, run: &Run) -> RunMarks {
        let (commits, pull) = (vec![self.scope.commit.into()], self.scope.pull.map(|pull| pull.number));
        RunMarks { commits, id: Some(run.id), attempt: Some(run.attempt), pull }
    }
}

fn workflow_stem(run: &Run) -> &str {
    let file = run.workflow.rsplit('/').next().unwrap_or_default();
    file.split('.').next().unwrap_or(file)
}
