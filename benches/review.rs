//! Times the command line against jq, and prints a Markdown table. Needs `jq` and GNU `time` on the PATH.
//!
//! `cargo bench --bench review` grows its own plans; `cargo bench --bench review -- PLAN…` times yours.

#[path = "support/grow.rs"]
mod grow;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};

const PLANGATE: &str = env!("CARGO_BIN_EXE_plangate");
const LIST_DELETIONS: &str = r#".resource_changes[] | select(.change.actions | index("delete")) | .address"#;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    mebibytes: f64,
}

/// The median time of `runs`, and the peak memory.
fn measure(runs: usize, command: &[&str]) -> anyhow::Result<Cost> {
    let (mut seconds, mut mebibytes) = (Vec::new(), 0.0_f64);
    for _ in 0..runs {
        let start = Instant::now();
        let output =
            Command::new("time").args(["-f", "%M"]).args(command).stdout(Stdio::null()).output().context("GNU time")?;
        seconds.push(start.elapsed().as_secs_f64());
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{command:?}: {said}");
        mebibytes = mebibytes.max(said.trim().parse::<f64>()? / 1024.0);
    }
    seconds.sort_by(f64::total_cmp);
    Ok(Cost { seconds: seconds[runs / 2], mebibytes })
}

fn row(work: &str, cost: Cost, against: &str) {
    println!("| {work} | {:.3} s | {:.0} MiB | {against} |", cost.seconds, cost.mebibytes);
}

fn against_jq(work: &str, plan: &str, runs: usize) -> anyhow::Result<Cost> {
    let (ours, jq) =
        (measure(runs, &[PLANGATE, "review", plan])?, measure(runs.min(3), &["jq", "-r", LIST_DELETIONS, plan])?);
    let file = std::fs::metadata(plan)?.len() as f64 / f64::from(1 << 20);
    let against = format!(
        "{:.1}× as fast as jq ({:.2} s), in {:.0}% of its memory; {:.1}× the file",
        jq.seconds / ours.seconds,
        jq.seconds,
        100.0 * ours.mebibytes / jq.mebibytes,
        ours.mebibytes / file,
    );
    row(&format!("{work} ({file:.0} MiB)"), ours, &against);
    Ok(ours)
}

fn against_review(work: &str, review: Cost, arguments: &[&str]) -> anyhow::Result<()> {
    let cost = measure(5, &[&[PLANGATE], arguments].concat())?;
    let (time, memory) = (cost.seconds / review.seconds, cost.mebibytes / review.mebibytes);
    row(work, cost, &format!("{time:.1}× the first row's time, {memory:.1}× its memory"));
    Ok(())
}

/// The code that a plan grown from one case has: a root that calls that case's folder again and again.
fn write_source(folder: &Path, case: &Path, calls: usize) -> anyhow::Result<()> {
    for file in walkdir::WalkDir::new(case) {
        let file = file?;
        let copy = folder.join("stack").join(file.path().strip_prefix(case)?);
        if file.file_type().is_dir() {
            std::fs::create_dir_all(copy)?
        } else {
            std::fs::copy(file.path(), copy).map(drop)?
        }
    }
    let root: String =
        (0..calls).map(|n| format!("module \"stack_{n:05}\" {{\n  source = \"./stack\"\n}}\n")).collect();
    Ok(std::fs::write(folder.join("main.tf"), root)?)
}

fn main() -> anyhow::Result<()> {
    println!("| Work | Time | Peak memory | Against |\n|---|--:|--:|---|");
    let given: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    if !given.is_empty() {
        return given.iter().try_for_each(|plan| against_jq(plan, plan, 7).map(drop));
    }

    let scratch = tempfile::tempdir()?;
    let place = |name: &str| scratch.path().join(name).display().to_string();
    let saved = |name: &str, plan: Vec<u8>| std::fs::write(place(name), plan).map(|()| place(name));
    let (dev, prod) = (saved("dev.json", grow::grow(10_000, 0.1, 1))?, saved("prod.json", grow::grow(10_000, 0.1, 2))?);
    let review = against_jq("`review`, 10,000 AWS resources, 10% changed", &prod, 7)?;
    against_jq("The same, all changed", &saved("all.json", grow::grow(10_000, 1.0, 3))?, 7)?;
    against_jq(
        "10,000 Google resources, 10% changed",
        &saved("gcp.json", grow::grow_from("gcp-", 10_000, 0.1, 4))?,
        7,
    )?;
    against_jq(
        "10,000 resources of every case, 10% changed",
        &saved("any.json", grow::grow_from("", 10_000, 0.1, 5))?,
        7,
    )?;
    against_review("100,000 resources", review, &["review", &saved("huge.json", grow::grow(100_000, 0.1, 6))?])?;
    against_review("Two plans compared", review, &["review", &dev, &prod])?;
    against_review("JSON output", review, &["review", &prod, "--format", "json"])?;
    against_review("Text output", review, &["review", &prod, "--format", "text"])?;
    against_review("`scrub`", review, &["scrub", &prod])?;

    let cases = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/plans");
    let cascade = saved("cascade.json", grow::grow_from("aws-vpc-cascade", 10_000, 0.1, 7))?;
    let (after, before) = (place("after"), place("before"));
    write_source(after.as_ref(), &cases.join("aws-vpc-cascade/after"), 2_000)?;
    write_source(before.as_ref(), &cases.join("aws-vpc-cascade/before"), 2_000)?;
    against_review(
        "With `--source` and `--base`",
        review,
        &["review", &cascade, "--source", &after, "--base", &before],
    )?;

    let small = cases.join("aws-rds-encryption/prod.json").display().to_string();
    row("A small plan, whole process", measure(51, &[PLANGATE, "review", &small])?, "");
    Ok(())
}
