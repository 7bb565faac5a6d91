//! `plangate doctor`: checks an installation, and says how to mend it. It writes nothing to the forge.

mod check;
mod ci;
mod plans;
mod setup;
mod target;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use super::init::existing::is_read_by;
use super::init::remote::ForgeName;
use crate::forge::{self, Forge, Repo};
use crate::phrase;
use crate::phrase::code;
use crate::policy::FILE_NAMES;
use crate::source::Wanted;
use check::Check;
use ci::{CiFiles, Gate};
use target::Target;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  PLANGATE_GITHUB_TOKEN=$(gh auth token) plangate doctor
  plangate doctor acme/infra --pull 12
  plangate doctor group/subgroup/infra --forge gitlab

It takes the same PLANGATE_* settings as `serve`, and writes nothing to the forge.
Exit status: 0; 1 when a check fails; 2 for bad usage.")]
pub struct Args {
    /// `owner/name`, a GitLab project's path, or a clone address [default: the remote `origin`]
    repo: Option<String>,
    /// Needed only when several forges are configured
    #[arg(long)]
    forge: Option<ForgeName>,
    /// The pull request whose plans are looked for [default: the latest that has or needs any]
    #[arg(long, value_name = "NUMBER")]
    pull: Option<u64>,
}

#[tokio::main]
pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Target { settings, repo } = Target::choose(&args)?;
    let forge = forge::connect(&settings)?;
    let checks = examine(&forge, &repo, args.pull).await;
    let heading = phrase!("{} at {}", code(&repo.0), code(forge::settings::web_url(settings.kind, &settings.url)));
    let printed = write!(anstream::stdout(), "{heading}\n\n{}", check::listing(&checks));
    if checks.iter().any(Check::has_failed) {
        return Ok(ExitCode::FAILURE);
    }
    Ok(printed.map(|()| ExitCode::SUCCESS)?)
}

async fn examine(forge: &Arc<dyn Forge>, repo: &Repo, pull: Option<u64>) -> Vec<Check> {
    let setup = match forge.inspect(repo).await {
        Ok(setup) => setup,
        Err(error) => return vec![Check::of_error("access", error)],
    };
    let files = read_files(forge.as_ref(), repo, &setup.default_branch).await;
    let gate = files.as_ref().map_or(Gate::Server, |(_, ci_files)| ci_files.gate());
    let mut checks = setup::checks(forge.kind(), &setup, gate);
    match files {
        Ok((policy, ci_files)) => {
            checks.push(plans::check_policy(policy.as_deref(), &setup.default_branch));
            checks.extend(ci_files.checks(forge.kind()));
        }
        Err(error) => checks.push(Check::of_error("policy", error)),
    }
    checks.extend(plans::checks(forge, repo, pull).await.unwrap_or_else(|error| vec![Check::of_error("plans", error)]));
    checks
}

/// The policy and the CI files on a branch.
async fn read_files(forge: &dyn Forge, repo: &Repo, branch: &str) -> forge::Result<(Option<bytes::Bytes>, CiFiles)> {
    let tree = forge.tree(repo, branch).await?.files;
    let policy = FILE_NAMES.into_iter().find(|name| tree.contains_key(*name));
    let wanted = tree.into_iter().filter(|(path, _)| Some(path.as_str()) == policy || is_read_by(forge.kind(), path));
    let wanted: Vec<_> = wanted.map(|(path, blob)| Wanted { path, blob }).collect();
    let blobs = forge.blobs(repo, &wanted).await?;
    let (mut policies, ci_files): (Vec<_>, Vec<_>) =
        wanted.into_iter().map(|file| file.path).zip(blobs).partition(|(path, _)| Some(path.as_str()) == policy);
    Ok((policies.pop().map(|(_, bytes)| bytes), CiFiles::new(ci_files)))
}
