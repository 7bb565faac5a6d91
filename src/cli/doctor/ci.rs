//! What the default branch's CI files show. They are searched as text, so a script that they call is not seen.

use bytes::Bytes;

use super::check::Check;
use crate::cli::init::existing::{GITLAB_CI, GITLAB_INCLUDE};
use crate::forge::Kind;
use crate::phrase;
use crate::phrase::{Phrase, code};

const GATE_TRIGGERS: [&str; 3] = ["pull_request_target", "workflow_run", "issue_comment"];
const GATE_PERMISSIONS: [(&str, &str); 4] =
    [("actions", "read"), ("contents", "read"), ("pull-requests", "write"), ("statuses", "write")];

/// What judges pull requests.
#[derive(Clone, Copy, Debug)]
pub enum Gate {
    Job,
    /// For want of a job.
    Server,
}

#[derive(Debug)]
pub struct CiFiles(Vec<CiFile>);

#[derive(Debug)]
struct CiFile {
    path: String,
    /// Numbered, less comments and GitLab's templates that no job uses.
    lines: Vec<(usize, String)>,
}

impl CiFile {
    fn has(&self, text: &str) -> bool {
        self.lines.iter().any(|(_, line)| line.contains(text))
    }
}

impl CiFiles {
    pub fn new(files: Vec<(String, Bytes)>) -> Self {
        let read = |(path, bytes): (String, Bytes)| {
            let text = String::from_utf8_lossy(&bytes);
            let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#'));
            CiFile { path, lines: lines.map(|(number, line)| (number, line.into())).collect() }
        };
        let mut files = Self(files.into_iter().map(read).collect());
        for template in [".plangate-gate", ".plangate-hold", ".plangate-apply"] {
            files.drop_if_unused(template);
        }
        files
    }

    fn drop_if_unused(&mut self, template: &str) {
        let heading = format!("{template}:");
        if self.0.iter().flat_map(|file| &file.lines).any(|(_, line)| line.contains(template) && *line != heading) {
            return;
        }
        for file in &mut self.0 {
            let mut is_inside = false;
            file.lines.retain(|(_, line)| {
                is_inside = *line == heading || (is_inside && (line.is_empty() || line.starts_with(' ')));
                !is_inside
            });
        }
    }

    fn gate_file(&self) -> Option<&CiFile> {
        self.0.iter().find(|file| file.has("plangate ci") || file.has(".plangate-gate"))
    }

    pub fn gate(&self) -> Gate {
        self.gate_file().map_or(Gate::Server, |_| Gate::Job)
    }

    pub fn checks(&self, forge: Kind) -> Vec<Check> {
        let has = |text| self.0.iter().any(|file| file.has(text));
        let mut checks = Vec::new();
        match (forge, self.gate_file()) {
            (Kind::GitLab, Some(_)) => {}
            (Kind::GitLab, None) if has("/gitlab/hold") || has(".plangate-hold") => {}
            (Kind::GitLab, None) => checks.push(
                Check::warn("CI files", "No job calls `/gitlab/hold`, so auto-merge can come before the verdict.")
                    .with_fix("`plangate init --server URL` writes the job."),
            ),
            (_, Some(gate)) => checks.extend(check_gate_workflow(forge, gate)),
            (_, None) => {}
        }
        if self.0.iter().any(|file| file.path == GITLAB_INCLUDE) && !has(GITLAB_INCLUDE) {
            let fix = format!("Add `local: {GITLAB_INCLUDE}` under `include` in `{GITLAB_CI}`.");
            checks.push(Check::fail(
                "CI files",
                format!("Nothing includes `{GITLAB_INCLUDE}`, so its jobs never run."),
                fix,
            ));
        }
        for file in &self.0 {
            for (number, _) in file.lines.iter().filter(|(_, line)| line.contains("-refresh=false")) {
                let place = code(format_args!("{}:{number}", file.path));
                let text = phrase!(
                    "{} has `-refresh=false`: such a plan misses a replacement that a change by hand forces.",
                    place
                );
                checks.push(Check::warn("CI files", text).with_fix("Remove the option."));
            }
        }
        checks.push(if has("plangate verify") || has(".plangate-apply") {
            Check::pass("CI files", "A job runs `plangate verify`.")
        } else {
            Check::warn(
                "CI files",
                "None runs `plangate verify`, so an apply can destroy what no reviewed plan showed.",
            )
            .with_fix("Run it between `plan -out` and the `apply` of that file. `plangate init` prints the lines.")
        });
        checks
    }
}

fn check_gate_workflow(forge: Kind, gate: &CiFile) -> Vec<Check> {
    let mut checks = Vec::new();
    let triggers =
        Phrase::list(GATE_TRIGGERS.into_iter().filter(|trigger| !gate.has(&format!("{trigger}:"))).map(code));
    if !triggers.is_empty() {
        let text = phrase!("{} does not run on {}, so the check can stay behind.", code(&gate.path), triggers);
        checks.push(Check::fail("CI files", text, "Add the triggers: `plangate init --dry-run` shows them."));
    }
    if forge == Kind::GitHub && !gate.has("PLANGATE_GITHUB_") && !gate.has("write-all") {
        let grants = |name, level| [level, "write"].iter().any(|level| gate.has(&format!("{name}: {level}")));
        let lacking = GATE_PERMISSIONS.into_iter().filter(|(name, level)| !grants(*name, *level));
        let lacking = Phrase::list(lacking.map(|(name, level)| code(format_args!("{name}: {level}"))));
        if !lacking.is_empty() {
            let text = phrase!("{} does not give its token {}.", code(&gate.path), lacking);
            checks.push(Check::fail("CI files", text, "Add that under `permissions`."));
        }
    }
    checks
}
