//! Inputs to the texts that are published.

use std::sync::Arc;

use super::{Visit, off_thread};
use crate::assess::{Inputs, assess};
use crate::forge::{Result, Status};
use crate::gate::Verdict;
use crate::report::{self, Setting};

/// All that is needed to assess a change, and to word the report.
#[derive(Clone, Debug)]
pub struct Reviewed {
    pub inputs: Arc<Inputs>,
    pub setting: Setting,
}

#[derive(Debug)]
pub struct Rendered {
    pub status: Status,
    pub comment: String,
    /// False where there is no plan and no hold, and nobody asked for help.
    pub is_worth_a_comment: bool,
    pub labels: Vec<&'static str>,
    pub passed_by_acknowledgement: bool,
}

impl Visit<'_> {
    pub(super) async fn render(self, reviewed: &Reviewed, previous: Option<&str>) -> Result<Rendered> {
        let limits = self.forge.limits();
        let limit = self.memory.comment_bytes.get(&self.here(())).await.unwrap_or(limits.comment_bytes);
        let Reviewed { inputs, setting } = reviewed.clone();
        let of_comment = Setting {
            limit: Some(limit),
            previous: previous.map(String::from),
            full_report_url: self.job.filter(|job| !job.is_gate).and_then(|job| job.url.clone()),
            ..setting.clone()
        };
        let of_report = limits.report_bytes.map(|limit| Setting { limit: Some(limit), ..setting });
        let is_unwatched = self.job.is_some();
        let templates = self.options.templates.clone();
        off_thread(move || {
            let assessment = assess(&inputs);
            let gate = &assessment.gate;
            let has_content = !inputs.plans.is_empty() || (inputs.awaited.is_empty() && !gate.holds.is_empty());
            let mut headline = report::headline(&assessment);
            // With no server, nothing but an event ends the wait, and the status may be all that there is to see.
            if is_unwatched && gate.verdict == Verdict::Waiting {
                headline.push_str(" (/plangate refresh looks again)");
            }
            Rendered {
                status: Status {
                    verdict: gate.verdict,
                    headline,
                    report: of_report.map(|setting| templates.markdown(&assessment, &setting)),
                    url: None,
                },
                comment: templates.markdown(&assessment, &of_comment),
                is_worth_a_comment: has_content || gate.help_asked,
                labels: report::labels(&assessment),
                passed_by_acknowledgement: gate.verdict == Verdict::Passed
                    && gate.holds.iter().any(|hold| hold.accepted.is_some()),
            }
        })
        .await
    }
}
