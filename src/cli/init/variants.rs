//! The ways in which one root module is planned: once, or once for each environment's var file.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::checkout::{Checkout, file_name, parent, relative, words};
use super::plans::environment_of;
use super::roots::{Root, RootKind, is_sample, shown};
use crate::phrase::{Phrase, Visible, code};
use crate::source::{is_var_file, stem, upwards};

/// Var files that every environment reads.
const SHARED: [&str; 7] = ["common", "shared", "global", "globals", "default", "defaults", "base"];
/// Words that say what kind of file it is, and not whose.
const GENERIC: &str = "auto backend backends conf config configs env envs environment environments terraform tfvars \
                       variables vars workspace workspaces s3 gcs azurerm";
const BACKEND_ENDINGS: [&str; 6] = [".hcl", ".conf", ".config", ".tfvars", ".cfg", ".backend"];

/// Paths are from the repository's top.
#[derive(Debug, Default)]
pub struct Variant<'a> {
    /// Empty where the root is planned once.
    pub label: String,
    pub var_files: Vec<&'a str>,
    pub backend_file: Option<&'a str>,
    pub workspace: Option<String>,
}

pub fn of<'a>(checkout: &'a Checkout, root: &Root, roots: &[Root], notes: &mut Vec<String>) -> Vec<Variant<'a>> {
    if root.kind != RootKind::Plain {
        return vec![Variant::default()];
    }
    let (backends, var_files): (Vec<_>, Vec<_>) =
        settings_files(checkout, root, roots).into_iter().partition(|path| is_backend_file(path));
    let mut labelled: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for path in var_files {
        labelled.entry(label(root, path)).or_default().push(path);
    }
    for label in backends.iter().map(|path| label(root, path)).filter(|label| environment_of(label).is_some()) {
        labelled.entry(label).or_default();
    }
    let backend_for = |wanted: &str| backends.iter().copied().find(|path| label(root, path) == wanted);
    let is_shared = |label: &String| label.is_empty() || SHARED.contains(&label.as_str());
    let shared: Vec<_> = labelled.extract_if(.., |label, _| is_shared(label)).flat_map(|(_, paths)| paths).collect();

    let is_filed_as_variant = |path: &str| {
        words(parent(&relative(&root.folder, path)))
            .any(|word| word.starts_with("env") || word.starts_with("workspace"))
    };
    let is_variant = |label: &str, paths: &[&str]| {
        environment_of(label).is_some()
            || backend_for(label).is_some()
            || paths.iter().any(|path| is_filed_as_variant(path))
    };
    let count = labelled.iter().filter(|(label, paths)| is_variant(label, paths)).count();
    if count < 2 {
        let var_files = shared.into_iter().chain(labelled.into_values().flatten()).collect_vec();
        if var_files.len() > 1 {
            notes.push(format!(
                "`{}` is planned once, with all of {}.",
                Visible(shown(&root.folder)),
                listed(&var_files)
            ));
        }
        return vec![Variant {
            var_files,
            backend_file: backends.iter().copied().exactly_one().ok(),
            ..Variant::default()
        }];
    }

    let unused =
        labelled.extract_if(.., |label, paths| !is_variant(label, paths)).flat_map(|(_, paths)| paths).collect_vec();
    if !unused.is_empty() {
        notes.push(format!("No plan reads {}, as no environment has that name.", listed(&unused)));
    }
    let variants = labelled.into_iter().map(|(label, paths)| {
        let own = backend_for(&label);
        Variant {
            var_files: [shared.as_slice(), &paths].concat(),
            backend_file: own.or(backends.iter().copied().find(|backend| is_shared(&self::label(root, backend)))),
            workspace: own.is_none().then(|| label.clone()),
            label,
        }
    });
    let variants = variants.collect_vec();
    let workspaces = variants.iter().filter_map(|variant| variant.workspace.as_deref()).collect_vec();
    if !workspaces.is_empty() {
        notes.push(format!(
            "`{}` has several var files and one backend, so the jobs use the workspaces {}, which must exist. If its states are kept \
             apart another way, mend the jobs before they run.",
            Visible(shown(&root.folder)),
            listed(&workspaces)
        ));
    }
    variants
}

/// The var files and backend settings that Terraform does not load by itself. A lone root also owns those outside it.
fn settings_files<'a>(checkout: &'a Checkout, root: &Root, roots: &[Root]) -> Vec<&'a str> {
    let is_own = |path: &str| {
        let holder = upwards(parent(path)).find(|folder| roots.iter().any(|root| root.folder == *folder));
        holder.is_none_or(|folder| folder == root.folder)
    };
    let is_setting = |path: &&str| {
        let name = file_name(path).trim_end_matches(".json");
        let is_loaded = parent(path) == root.folder && (name == "terraform.tfvars" || name.ends_with(".auto.tfvars"));
        ((is_var_file(path) && !is_loaded) || is_backend_file(path))
            && !is_sample(parent(path))
            && !words(&relative(&root.folder, path))
                .any(|word| matches!(&*word, "example" | "sample" | "template" | "modules"))
            && is_own(path)
    };
    checkout.under(if roots.len() == 1 { "" } else { &root.folder }).filter(is_setting).collect()
}

fn is_backend_file(path: &str) -> bool {
    let is_named = words(file_name(path)).any(|word| word == "backend")
        || matches!(file_name(parent(path)), "backends" | "backend-config" | "backend-configs")
        || (file_name(parent(path)) == "backend" && !path.ends_with(".tfvars"));
    path.ends_with(".tfbackend") || (is_named && BACKEND_ENDINGS.iter().any(|ending| path.ends_with(ending)))
}

/// What tells a file from its siblings, spelt as its workspace would be: `envs/eu_prod.tfvars` is `eu_prod`, and
/// `prod/network.tfvars` is `prod`.
fn label(root: &Root, path: &str) -> String {
    let telling = |name: &str| {
        let separators = ['/', '.', '-', '_', ' '];
        let is_generic = |piece: &str| GENERIC.split(' ').contains(&piece.trim_end_matches(separators));
        let pieces = name.split_inclusive(separators).filter(|piece| !is_generic(piece));
        pieces.collect::<String>().trim_matches(separators).replace(['/', '.'], "-")
    };
    let path = relative(&root.folder, path);
    let folders = telling(parent(&path));
    if environment_of(&folders).is_some() { folders } else { telling(stem(&path)) }
}

fn listed(items: &[&str]) -> String {
    Phrase::list(items.iter().map(code)).to_string()
}
