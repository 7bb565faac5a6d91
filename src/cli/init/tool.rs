//! Terraform or OpenTofu, and which version.

use super::checkout::{Checkout, file_name};
use super::roots::Root;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Tool {
    Terraform,
    #[value(alias = "opentofu")]
    Tofu,
}

impl Tool {
    pub fn command(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::Tofu => "tofu",
        }
    }

    /// As version managers call it.
    fn package(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::Tofu => "opentofu",
        }
    }
}

/// A version is None where the repository pins none.
#[derive(Debug)]
pub struct Toolchain {
    pub tool: Tool,
    pub version: Option<String>,
    pub terragrunt_version: Option<String>,
}

impl Toolchain {
    pub fn of(checkout: &Checkout, roots: &[Root], chosen: Option<Tool>) -> Self {
        let tool = chosen.unwrap_or_else(|| tell_tool(checkout));
        let required = || roots.iter().find_map(|root| newest_allowed(root.required_version.as_deref()?));
        Self {
            tool,
            version: pinned(checkout, tool.package()).or_else(required),
            terragrunt_version: pinned(checkout, "terragrunt"),
        }
    }
}

fn tell_tool(checkout: &Checkout) -> Tool {
    let is_tofu = |path: &str| match file_name(path) {
        ".opentofu-version" => true,
        ".terraform.lock.hcl" => checkout.text(path).contains("provider \"registry.opentofu.org/"),
        name if name.ends_with(".hcl") => {
            setting(&checkout.text(path), "terraform_binary").is_some_and(|binary| binary.ends_with("tofu"))
        }
        name => name.ends_with(".tofu") || name.ends_with(".tofu.json"),
    };
    let is_tofu = checkout.under("").any(is_tofu) || pinned(checkout, Tool::Tofu.package()).is_some();
    if is_tofu { Tool::Tofu } else { Tool::Terraform }
}

/// The version that tfenv and its kin, asdf or mise would choose.
fn pinned(checkout: &Checkout, package: &str) -> Option<String> {
    checkout.under("").find_map(|path| match file_name(path) {
        ".tool-versions" | "mise.toml" | ".mise.toml" => version(setting(&checkout.text(path), package)?),
        name if name == format!(".{package}-version") => version(&checkout.text(path)),
        _ => None,
    })
}

/// The value on a line `key value` or `key = "value"`.
fn setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| {
        let mut words = line.split([' ', '\t', '=', '"', '\'']).filter(|word| !word.is_empty());
        if words.next()? == key { words.next() } else { None }
    })
}

/// For a constraint that the newest release may not meet. `1.9` stands for the newest 1.9.x, in actions and images.
fn newest_allowed(constraint: &str) -> Option<String> {
    constraint.split(',').map(str::trim).find_map(|term| {
        if let Some(floor) = term.strip_prefix("~>") {
            let floor = version(floor)?;
            return floor.rsplit_once('.').map(|(series, _)| series.to_owned()).filter(|series| series.contains('.'));
        }
        if let Some(ceiling) = term.strip_prefix('<').and_then(version) {
            let (major, minor) = ceiling.trim_end_matches(".0").split_once('.')?;
            return Some(format!("{major}.{}", minor.parse::<u32>().ok()?.checked_sub(1)?));
        }
        version(term.trim_start_matches(['<', '=']))
    })
}

fn version(text: &str) -> Option<String> {
    let text = text.trim().trim_start_matches('v');
    text.split('.').all(|number| number.parse::<u32>().is_ok()).then(|| text.to_owned())
}
