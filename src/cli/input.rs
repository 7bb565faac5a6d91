//! What commands read from the local disk: plans, the policy, the code and templates.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::discover::{self, Contents, Entry, MOST_FILES, NamedPlan, RunMarks, Upload};
use crate::gate;
use crate::phrase::code;
use crate::plan::{self, ReadError};
use crate::policy::{self, Policy};
use crate::report::Templates;
use crate::source::{self, BlobId, Code, Tree};

/// `[NAME=]PATH`, where the path is a file, a folder, a zip, or `-` for standard input.
#[derive(Clone, Debug)]
pub struct PlanArg {
    pub name: Option<String>,
    pub path: PathBuf,
}

impl FromStr for PlanArg {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.split_once('=').filter(|(name, _)| !name.is_empty() && !Path::new(text).exists()) {
            Some((name, path)) => Self { name: Some(name.to_owned()), path: path.into() },
            None => Self { name: None, path: text.into() },
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct Acks {
    /// Accept the hold with this code; repeat it, or separate codes with commas
    #[arg(long = "ack", value_name = "CODE", value_parser = parse_codes)]
    codes: Vec<Vec<gate::Code>>,
}

fn parse_codes(text: &str) -> Result<Vec<gate::Code>, &'static str> {
    text.split([' ', ',']).filter(|word| !word.is_empty()).map(str::parse).collect()
}

impl Acks {
    pub fn codes(&self) -> Vec<gate::Code> {
        self.codes.concat()
    }
}

pub fn shown(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { code(path.display()).to_string() }
}

/// The bytes of a file or of standard input; none if there are more than `most`.
pub fn read_bytes(path: &Path, most: usize) -> anyhow::Result<Option<Vec<u8>>> {
    let read = || -> io::Result<_> {
        let (reader, size): (Box<dyn Read>, _) = if path == "-" {
            (Box::new(io::stdin()), 0)
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        };
        let mut bytes = Vec::new();
        if size <= most as u64 {
            bytes.try_reserve_exact(size as usize + 1)?;
            reader.take(most as u64 + 1).read_to_end(&mut bytes)?;
        }
        Ok((size.max(bytes.len() as u64) <= most as u64).then_some(bytes))
    };
    ensure!(
        path != "-" || !io::stdin().is_terminal(),
        "`-` reads a pipe, as in `terraform show -json tfplan | plangate review -`"
    );
    read().with_context(|| format!("cannot read {}", shown(path)))
}

/// Reads each argument as an artifact. A file that is no plan is no error here: it becomes a gap once named.
pub fn read_plans(arguments: &[PlanArg]) -> anyhow::Result<Vec<Upload>> {
    if let Some(name) = arguments.iter().filter_map(|argument| argument.name.as_ref()).duplicates().next() {
        bail!("two plans are named {}", code(name));
    }
    let unnamed: Vec<_> =
        arguments.iter().filter(|argument| argument.name.is_none()).map(|it| it.path.as_path()).collect();
    let read = |argument: &PlanArg| {
        let mut contents = read_contents(&argument.path)?;
        if contents.files.is_empty() {
            ensure!(
                !argument.path.is_dir(),
                "{} holds no plan JSON. {}",
                shown(&argument.path),
                ReadError::Empty.remedy()
            );
            contents = Contents::unreadable(ReadError::OtherJson);
        }
        let name = argument.name.clone().unwrap_or_else(|| name_from_path(&argument.path, &unnamed, &contents));
        let (marks, is_named) = (RunMarks::default(), argument.name.is_some());
        Ok(Upload { name, contents: Arc::new(contents), run: None, marks, is_named })
    };
    arguments.par_iter().map(read).collect()
}

/// For commands to which a wrong file is bad input.
pub fn readable_plans(arguments: &[PlanArg]) -> anyhow::Result<Vec<Upload>> {
    let uploads = read_plans(arguments)?;
    for (argument, upload) in arguments.iter().zip(&uploads) {
        if let Some((inner, Err(error))) = upload.contents.files.iter().find(|(_, read)| read.is_err()) {
            let inner = if inner.is_empty() { String::new() } else { format!("{} in ", code(inner)) };
            bail!("{inner}{} cannot be reviewed: {error}", shown(&argument.path));
        }
    }
    Ok(uploads)
}

pub fn plans_or_error(arguments: &[PlanArg], policy: &Policy) -> anyhow::Result<Vec<NamedPlan>> {
    Ok(discover::name_plans(&readable_plans(arguments)?, policy).0)
}

/// The part of a path that tells it from the others. Folders that all share, such as `/home/dev`, say nothing.
fn name_from_path(path: &Path, all: &[&Path], contents: &Contents) -> String {
    let shared = (0..path.components().count().saturating_sub(1))
        .take_while(|depth| all.iter().map(|other| other.components().nth(*depth)).all_equal())
        .count();
    let parts = path.components().skip(shared).filter(|part| matches!(part, Component::Normal(_)));
    let name = parts.map(|part| part.as_os_str().to_string_lossy()).join("/");
    let holds_named_files = contents.files.iter().any(|(inner, _)| !inner.is_empty());
    if all.len() == 1 && holds_named_files && contents.files.len() > 1 && !discover::has_plan_word(&name) {
        return String::new();
    }
    name.strip_suffix(".zip").unwrap_or(&name).to_owned()
}

fn read_contents(path: &Path) -> anyhow::Result<Contents> {
    if !path.is_dir() {
        let bytes = read_bytes(path, plan::MOST_BYTES)?;
        return Ok(bytes.map_or_else(|| Contents::unreadable(ReadError::TooLarge), |bytes| discover::unpack(&bytes)));
    }
    let entries: Vec<_> = files_under(path, |_| true).take(MOST_FILES + 1).try_collect()?;
    if entries.len() > MOST_FILES {
        return Ok(Contents::unreadable(ReadError::TooManyFiles(MOST_FILES)));
    }
    let open = |index: usize| fs::read(path.join(&entries[index].path)).map_err(|error| ReadError::Io(error.kind()));
    Ok(discover::sort_out(&entries, open))
}

/// In the order of their names, with paths from `root`.
fn files_under(root: &Path, enter: fn(&str) -> bool) -> impl Iterator<Item = anyhow::Result<Entry>> {
    let walk = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(move |entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || (!discover::is_clutter(&name) && enter(&name))
    });
    walk.filter_map(move |entry| {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                return Some(Err(anyhow!(
                    "cannot read {}: {}",
                    shown(error.path().unwrap_or(root)),
                    io::Error::from(error).kind()
                )));
            }
        };
        // Through a link to a file, as shared `.tf` files often are.
        let size = fs::metadata(entry.path()).ok().filter(fs::Metadata::is_file)?.len();
        let path = entry.path().strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy()).join("/");
        Some(Ok(Entry { path, size }))
    })
}

/// The policy file at a repository's root, if it has one.
pub fn policy_file_in(folder: &Path) -> Option<PathBuf> {
    policy::FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| path.exists())
}

pub fn policy_bytes(path: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = read_bytes(path, policy::MOST_BYTES)?;
    bytes.with_context(|| format!("{} is over the limit of {} MiB", shown(path), policy::MOST_BYTES >> 20))
}

pub fn read_policy(path: &Path) -> anyhow::Result<Policy> {
    Policy::parse(&policy_bytes(path)?).with_context(|| format!("{} is invalid", shown(path)))
}

/// Parses as much of the trees after and before the change as the plans need.
pub fn read_code(
    head: Option<&Path>,
    base: Option<&Path>,
    plans: &[NamedPlan],
    policy: &Policy,
) -> anyhow::Result<Code> {
    let mut blobs = foldhash::HashMap::default();
    let mut tree = |root: &Path| -> anyhow::Result<Arc<Tree>> {
        ensure!(root.is_dir(), "{} is not a folder", shown(root));
        let mut tree = Tree::new();
        for entry in files_under(root, |name| name != ".terragrunt-cache") {
            let path = entry?.path;
            if source::is_code(&path) {
                let file = root.join(&path);
                let bytes = fs::read(&file).with_context(|| format!("cannot read {}", shown(&file)))?;
                let id = BlobId(data_encoding::HEXLOWER.encode(&Sha256::digest(&bytes)));
                blobs.insert(id.clone(), bytes);
                tree.insert(path, id);
            }
        }
        Ok(Arc::new(tree))
    };
    let mut code =
        Code { head: head.map(&mut tree).transpose()?, base: base.map(&mut tree).transpose()?, ..Code::default() };
    let subjects: Vec<_> = plans.iter().map(|plan| plan.subject(policy)).collect();
    loop {
        let wanted = code.wanted(&subjects, &[]);
        if wanted.is_empty() {
            return Ok(code);
        }
        let parse = |wanted: source::Wanted| {
            let file = source::File::parse(&wanted.path, &blobs[&wanted.blob]);
            (wanted.blob, Arc::new(file))
        };
        code.files.par_extend(wanted.into_par_iter().map(parse));
    }
}

/// The built-in templates, with each `NAME.hbs` of the folder in place of the one of that name.
pub fn load_templates(folder: Option<&Path>) -> anyhow::Result<Templates> {
    let mut overrides = Vec::new();
    if let Some(folder) = folder {
        ensure!(folder.is_dir(), "the templates' folder {} does not exist", shown(folder));
        // Kubernetes keeps a second copy of a mounted folder under a hidden name.
        for entry in files_under(folder, |name| !name.starts_with('.')) {
            let path = entry?.path;
            if let Some(name) = path.strip_suffix(".hbs") {
                let file = folder.join(&path);
                let bytes = fs::read(&file).with_context(|| format!("cannot read {}", shown(&file)))?;
                overrides.push((name.to_owned(), encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n")));
            }
        }
    }
    Ok(Templates::new(overrides)?)
}
