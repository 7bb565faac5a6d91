//! `plangate ci`.

mod environment;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use super::input::{self, PlanArg};
use super::job::{repository, say, show_warnings, summarize, variable};
use super::output::{Output, exit_code};
use crate::assess::assess;
use crate::bot::{Bot, Job, JobReport, Options};
use crate::forge::{self, Key, Kind, Repo, Settings};
use crate::gate::Verdict;
use crate::report::Templates;
use environment::Situation;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  plangate ci
  plangate ci dev=dev.json prod=prod.json

Exit status: 0 if the gate is open; 1 if it is closed or still waiting; 2 if nothing could be judged.")]
pub struct Args {
    /// Plans to review in place of the commit's artifacts
    #[arg(value_name = "[NAME=]PLAN")]
    plans: Vec<PlanArg>,
    /// The pull request. Default: the one that the job runs for
    #[arg(long, value_name = "NUMBER")]
    pull: Option<u64>,
    /// OWNER/NAME, or a GitLab project's path. Default: the job's
    #[arg(long, value_name = "REPO")]
    repo: Option<String>,
    /// Keep looking this long while other jobs run
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    wait: u32,
    /// Exit with 0 once the `plangate` status carries the verdict, whatever it is
    #[arg(long)]
    no_fail: bool,
    #[command(flatten)]
    output: Output,
}

#[tokio::main]
pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    show_warnings();
    let settings = Settings::for_job(&variable)?;
    let repo = Repo(repository(settings.kind, args.repo.clone())?);
    let plans = (!args.plans.is_empty()).then(|| input::read_plans(&args.plans)).transpose()?;
    let Situation { subjects, job, event } = Situation::read(settings.kind, args.pull)?;
    // Artifacts are those of the present head, whichever push started this job.
    let commit = job.commit.filter(|_| plans.is_some() || job.is_gate);
    let job = Job { plans, commit, wait: Duration::from_secs(args.wait.into()), ..job };

    let templates = Arc::new(input::load_templates(args.output.templates.as_deref())?);
    let options = Options { templates: templates.clone(), ..Options::default() };
    let forge = forge::connect(&settings)?;
    forge.witness(&event).await?;
    let bot = Bot::new(vec![forge], options);
    let keys = subjects.into_iter().map(|subject| Key { forge: settings.kind, repo: repo.clone(), subject }).collect();
    let reports = bot.run_job(keys, &job).await?;

    if reports.is_empty() {
        // A pipeline that passed unjudged would let a merge request through once one is opened.
        anyhow::ensure!(
            !job.is_gate,
            "this pipeline has no open merge request: give the job the rule `if: $CI_PIPELINE_SOURCE == \"merge_request_event\"`"
        );
        say("no open pull request is concerned, so there is nothing to do");
    }
    let mut worst = Verdict::Passed;
    for report in reports {
        worst = worst.max(tell(report, &args, &job, &templates, settings.kind)?);
    }
    Ok(exit_code(worst))
}

/// Prints a report, and returns the verdict that the exit status must carry.
fn tell(report: JobReport, args: &Args, job: &Job, templates: &Templates, kind: Kind) -> anyhow::Result<Verdict> {
    let leaves_it_to_the_status = args.no_fail && !job.is_gate;
    let JobReport::Judged { verdict, reviewed, status_error, comment_error } = report else {
        say("a later push has overtaken this job, which leaves the verdict to that push's");
        return Ok(if leaves_it_to_the_status { Verdict::Passed } else { Verdict::Waiting });
    };
    let assessment = assess(&reviewed.inputs);
    args.output.print(&assessment, &reviewed.setting)?;
    summarize(&assessment, &reviewed.setting, templates);
    for (what, error) in [("comment", &comment_error), ("status", &status_error)] {
        if let Some(error) = error {
            say(format_args!("the {what} was not written: {error}"));
        }
    }
    match (verdict, kind) {
        (Verdict::Waiting, Kind::GitLab) => say("plans are still awaited: retry this job, or give it `--wait SECONDS`"),
        (Verdict::Waiting, _) => say("plans are still awaited: their run's end, or `/plangate refresh`, looks again"),
        _ => {}
    }
    Ok(if leaves_it_to_the_status && status_error.is_none() { Verdict::Passed } else { verdict })
}
