//! One `.tf`, `.tofu` or `terragrunt.hcl` file, parsed.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};
use hcl_edit::template::Element;

use super::expression::{Expr, Reducer};
use super::{Provisioner, json};
use crate::plan::Text;

/// A larger file counts as unreadable.
pub const MAX_FILE_BYTES: usize = 4 << 20;

/// The default is a file that could not be read.
#[derive(Debug, Default)]
pub struct File {
    pub(super) is_read: bool,
    /// By the name that a reference gives them: `aws_vpc.main`, `data.aws_ami.base`, `module.network`.
    pub(super) blocks: HashMap<Text, Declaration>,
    pub(super) locals: HashMap<Text, Expr>,
    pub(super) outputs: HashMap<Text, Expr>,
    /// What `removed` blocks run, by the address that they name.
    pub(super) removal_provisioners: HashMap<Text, Vec<Provisioner>>,
    pub(super) terragrunt_source: Option<TerragruntSource>,
    backend: Option<Text>,
    has_provider_block: bool,
    required_version: Option<Text>,
}

/// A `resource`, `data` or `module` block.
#[derive(Debug, Default)]
pub(super) struct Declaration {
    pub line: usize,
    /// Of the block's text, less its layout.
    pub digest: u64,
    /// `count` and `for_each` included.
    pub arguments: BTreeMap<Text, Expr>,
    /// A module's, if it is a local path.
    pub source: Option<Text>,
    pub prevent_destroy: Option<Switch>,
    pub ignore_changes: Option<Vec<Text>>,
    pub replace_triggered_by: Option<Expr>,
    pub provisioners: Vec<Provisioner>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Switch {
    Off,
    On,
    /// OpenTofu allows an expression.
    Computed,
}

/// Where a Terragrunt unit takes its module from.
#[derive(Debug)]
pub(super) enum TerragruntSource {
    Relative(Text),
    /// What follows a call such as `get_repo_root()`: a path from some folder above the unit.
    FromAbove(Text),
    Remote,
}

impl File {
    /// A file that does not parse is remembered as unreadable.
    pub fn parse(path: &str, bytes: &[u8]) -> Self {
        if bytes.len() > MAX_FILE_BYTES {
            return Self::default();
        }
        let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
        let blocks = if path.ends_with(".json") { json::blocks(&text) } else { native_blocks(&text) };
        let mut file = Self { is_read: blocks.is_some(), ..Self::default() };
        let breaks: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        for (block, span) in blocks.unwrap_or_default() {
            let line = 1 + breaks.partition_point(|at| *at < span.start);
            file.add(&block, line, text.get(span).unwrap_or_default());
        }
        file
    }

    /// `s3`, `local` or another backend's type; `cloud` for a `cloud` block.
    pub fn backend(&self) -> Option<&str> {
        self.backend.as_deref()
    }

    pub fn has_provider_block(&self) -> bool {
        self.has_provider_block
    }

    pub fn required_version(&self) -> Option<&str> {
        self.required_version.as_deref()
    }

    /// The local paths that `module` blocks call, as written, in no particular order.
    pub fn module_sources(&self) -> impl Iterator<Item = &str> {
        self.blocks.values().filter_map(|declaration| declaration.source.as_deref())
    }

    fn add(&mut self, block: &Block, line: usize, text: &str) {
        let (kind, body) = (block.ident.as_str(), &block.body);
        let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
        match (kind, labels.as_slice()) {
            ("resource", [_, _]) | ("data" | "ephemeral", [_, _]) | ("module", [_]) => {
                let name = labels.join(".");
                let name = if kind == "resource" { name } else { format!("{kind}.{name}") };
                self.blocks.insert(name.into(), Declaration { line, digest: digest(text), ..Declaration::of(block) });
            }
            ("locals", []) => self.locals.extend(Reducer::default().arguments(body)),
            ("output", [name]) => {
                self.outputs
                    .extend(setting(body, "value").map(|value| ((*name).into(), Reducer::default().reduce(value))));
            }
            ("removed", []) => {
                self.removal_provisioners
                    .extend(setting(body, "from").map(|from| (spelling(from), provisioners(body))));
            }
            ("provider", _) => self.has_provider_block = true,
            ("terraform", []) => self.add_settings(body),
            _ => {}
        }
    }

    fn add_settings(&mut self, body: &Body) {
        for block in body.blocks().filter(|block| block.has_ident("backend") || block.has_ident("cloud")) {
            self.backend = Some(block.labels.first().map_or("cloud", |label| label.as_str()).into());
        }
        if let Some(version) = setting(body, "required_version").and_then(Expression::as_str) {
            self.required_version = Some(version.into());
        }
        if let Some(source) = setting(body, "source") {
            self.terragrunt_source = Some(TerragruntSource::of(source).unwrap_or(TerragruntSource::Remote));
        }
    }
}

fn native_blocks(text: &str) -> Option<Vec<(Block, std::ops::Range<usize>)>> {
    let blocks = hcl_edit::parser::parse_body(text).ok()?.into_blocks();
    Some(blocks.map(|block| (block.span().unwrap_or_default(), block)).map(|(span, block)| (block, span)).collect())
}

impl Declaration {
    fn of(block: &Block) -> Self {
        let body = &block.body;
        let lifecycle = |name| body.get_blocks("lifecycle").find_map(|lifecycle| setting(&lifecycle.body, name));
        let mut arguments = Reducer::default().arguments(body);
        let is_input =
            |name: &str| block.has_ident("module") || !matches!(name, "provisioner" | "connection" | "provider");
        arguments
            .retain(|name, _| is_input(name) && !matches!(name.as_str(), "lifecycle" | "providers" | "depends_on"));
        let source = setting(body, "source").and_then(Expression::as_str).filter(|_| block.has_ident("module"));
        Self {
            arguments,
            source: source.filter(|source| is_local(source)).map(Text::from),
            prevent_destroy: lifecycle("prevent_destroy").map(|switch| match spelling(switch).as_str() {
                "true" => Switch::On,
                "false" | "null" => Switch::Off,
                _ => Switch::Computed,
            }),
            ignore_changes: lifecycle("ignore_changes").map(|ignored| match ignored.as_array() {
                Some(paths) => paths.iter().map(spelling).collect(),
                None => vec!["all".into()],
            }),
            replace_triggered_by: lifecycle("replace_triggered_by").map(|triggers| Reducer::default().reduce(triggers)),
            provisioners: provisioners(body),
            ..Self::default()
        }
    }
}

impl TerragruntSource {
    fn of(source: &Expression) -> Option<Self> {
        if let Some(path) = source.as_str() {
            return is_local(path).then(|| Self::Relative(path.into()));
        }
        let elements: Vec<_> = source.as_string_template()?.iter().collect();
        let [Element::Interpolation(start), Element::Literal(rest)] = elements.as_slice() else { return None };
        let is_path = start.expr.is_func_call() && !rest.contains(['?', ':', '@']);
        is_path.then(|| Self::FromAbove(rest.trim_start_matches(['.', '/']).into()))
    }
}

fn is_local(source: &str) -> bool {
    matches!(source.split(['/', '\\']).next(), Some("." | ".."))
}

fn setting<'a>(body: &'a Body, name: &str) -> Option<&'a Expression> {
    body.get_attribute(name).map(|attribute| &attribute.value)
}

fn provisioners(body: &Body) -> Vec<Provisioner> {
    let provisioner = |block: &Block| {
        let on_destroy = setting(&block.body, "when").is_some_and(|when| spelling(when) == "destroy");
        Some(Provisioner { kind: block.labels.first()?.as_str().into(), on_destroy: Some(on_destroy) })
    };
    body.get_blocks("provisioner").filter_map(provisioner).collect()
}

/// A keyword or a path, without the comments around it or the quotes that old code gives it.
fn spelling(expression: &Expression) -> Text {
    use hcl_edit::Decorate;
    let mut bare = expression.clone();
    bare.decor_mut().clear();
    expression.as_str().map_or_else(|| bare.to_string().into(), Text::from)
}

fn digest(text: &str) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    text.split_whitespace().for_each(|word| word.hash(&mut hasher));
    hasher.finish()
}
