//! `plangate init`: reads a checkout, and writes the policy and the CI files that suit it.

mod checkout;
pub(super) mod existing;
mod plans;
mod quote;
pub(super) mod remote;
mod render;
mod roots;
mod terragrunt;
mod tool;
mod variants;
mod view;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use url::Url;

use crate::forge::Kind;
use crate::phrase::Visible;
use checkout::Checkout;
use existing::Existing;
use remote::{ForgeName, Remote};
use render::{Generated, Renderer};
use tool::{Tool, Toolchain};
use view::View;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  plangate init                    Gate pull requests from CI, with no server
  plangate init --dry-run          Print the files, and write none
  plangate init --forge gitlab --server https://plangate.example.com
  plangate init --force            Write them again, after adding a root module")]
pub struct Args {
    /// A folder in the repository
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Whose CI files to write [default: told from the remote `origin`, then from the CI files]
    #[arg(long)]
    forge: Option<ForgeName>,
    /// What makes the plans [default: told from version files and lock files]
    #[arg(long)]
    tool: Option<Tool>,
    /// The address of your `plangate serve`, which then takes the gate job's place
    #[arg(long, value_name = "URL", value_parser = web_address)]
    server: Option<Url>,
    /// Where CI jobs get a plangate binary for Linux [default: the CI variable PLANGATE_DOWNLOAD_URL]
    #[arg(long, value_name = "URL", value_parser = web_address)]
    download_url: Option<Url>,
    /// Write no apply job, because something else applies
    #[arg(long)]
    no_apply: bool,
    /// Replace the policy, and the CI files that `init` wrote before
    #[arg(long)]
    force: bool,
    /// Print the files instead of writing them
    #[arg(long)]
    dry_run: bool,
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("give a whole address, starting with https:// or http://")?;
    match url.password() {
        Some(_) => Err("it holds a password, which would be committed with the CI files"),
        None => Ok(url),
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let checkout = Checkout::open(&args.folder)?;
    let mut notes = Vec::new();
    let forge = match args.forge {
        Some(name) => name.into(),
        None => tell_forge(&checkout, &mut notes)?,
    };
    let roots = roots::find(&checkout, &mut notes)?;
    let existing = Existing::read(&checkout, forge);
    let toolchain = Toolchain::of(&checkout, &roots, args.tool.or(existing.tool()));
    let plans = plans::list(&checkout, &roots, &mut notes);
    let view = View::new(&args, forge, &checkout, &toolchain, &plans, &existing, notes);
    let renderer = Renderer::new(&view)?;

    let files = renderer.files(&checkout)?;
    let mut report = renderer.text("found")?;
    for file in &files {
        if args.dry_run {
            report += &format!("==> {} <==\n{}\n", file.path, file.text);
        } else {
            report += &format!("{}\n", write(&checkout.top, file, &args)?);
        }
    }
    report += &renderer.text("next")?;
    io::stdout().write_all(report.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn tell_forge(checkout: &Checkout, notes: &mut Vec<String>) -> anyhow::Result<Kind> {
    let remote = Remote::of(&checkout.top);
    let marks = [(".gitea", Kind::Gitea), (".gitlab-ci.yml", Kind::GitLab), (".github", Kind::GitHub)];
    let marked = marks.into_iter().find(|(mark, _)| checkout.top.join(mark).exists()).map(|(_, kind)| kind);
    match (remote.as_ref().and_then(Remote::forge).or(marked), remote) {
        (Some(forge), _) => Ok(forge),
        (None, Some(remote)) => {
            bail!("cannot tell which forge `{}` is: add `--forge github`, `gitlab` or `gitea`", Visible(&remote.host))
        }
        (None, None) => {
            notes.push("There is no remote `origin`, so GitHub is assumed. `--forge` chooses another.".into());
            Ok(Kind::GitHub)
        }
    }
}

/// Returns a line that says what became of the file.
fn write(top: &Path, file: &Generated, args: &Args) -> anyhow::Result<String> {
    let (name, path) = (&file.path, top.join(&file.path));
    if fs::read(&path).is_ok_and(|bytes| bytes == file.text.as_bytes()) {
        return Ok(format!("Left  {name}, which is up to date"));
    }
    if path.symlink_metadata().is_ok() && !args.force {
        return Ok(format!("Kept  {name}, which differs: `--dry-run` shows the new one, and `--force` writes it"));
    }
    fs::create_dir_all(path.parent().unwrap_or(top))
        .and_then(|()| fs::write(&path, &file.text))
        .with_context(|| format!("cannot write {name}"))?;
    Ok(format!("Wrote {name}"))
}
