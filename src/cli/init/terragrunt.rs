//! Terragrunt's units, read without running it: each one's module, the files it reads, and what it waits for.

use std::collections::BTreeSet;

use hcl_edit::expr::{Expression, FuncCall, TraversalOperator};
use hcl_edit::structure::Body;
use hcl_edit::template::Element;
use hcl_edit::visit::{Visit, visit_expr};

use super::checkout::{Checkout, child, file_name, parent};
use crate::source::{self, upwards};

const UNIT_FILE: &str = "terragrunt.hcl";
/// How many locals one path may go through, which also ends a cycle.
const MOST_LOCALS: usize = 4;

#[derive(Debug, Default)]
pub struct Unit {
    pub folder: String,
    /// The folder of its module, if that is in this repository.
    pub source: Option<String>,
    /// Only Terragrunt can tell where its module is.
    pub source_is_computed: bool,
    pub reads: BTreeSet<String>,
    pub after: BTreeSet<String>,
}

pub fn units(checkout: &Checkout, is_wanted: impl Fn(&str) -> bool, notes: &mut Vec<String>) -> Vec<Unit> {
    if checkout.under("").any(|path| file_name(path) == "terragrunt.stack.hcl") {
        notes.push("The units that a `terragrunt.stack.hcl` generates get no job: add those by hand.".into());
    }
    let paths = checkout.under("").filter(|path| file_name(path) == UNIT_FILE && is_wanted(parent(path)));
    let mut units: Vec<_> = paths.map(|path| read_unit(checkout, path)).collect();
    // In the older layout, the file that every unit includes has a unit's name.
    let included: BTreeSet<_> = units
        .iter()
        .flat_map(|unit| {
            upwards(&unit.folder).skip(1).map(|above| child(above, UNIT_FILE)).filter(|path| unit.reads.contains(path))
        })
        .collect();
    units.retain(|unit| !included.contains(&child(&unit.folder, UNIT_FILE)));
    units
}

fn read_unit(checkout: &Checkout, path: &str) -> Unit {
    let mut unit = Unit { folder: parent(path).into(), reads: [path.into()].into(), ..Unit::default() };
    let mut unread = vec![path.to_owned()];
    while let Some(path) = unread.pop() {
        let Ok(body) = hcl_edit::parser::parse_body(&checkout.text(&path)) else { continue };
        let folder = unit.folder.clone();
        let mut scope = Scope { checkout, unit: &folder, file: &path, body: &body, named: Vec::new() };
        scope.visit_body(&body);
        scope.describe(&mut unit);
        unread.extend(scope.named.into_iter().filter(|file| unit.reads.insert(file.clone()) && file.ends_with(".hcl")));
    }
    unit
}

/// One file, as one unit sees it. A path that starts with `/` starts at the repository's top.
struct Scope<'a> {
    checkout: &'a Checkout,
    unit: &'a str,
    file: &'a str,
    body: &'a Body,
    /// The repository's files that its expressions name.
    named: Vec<String>,
}

impl Visit for Scope<'_> {
    fn visit_expr(&mut self, expression: &Expression) {
        self.named.extend(self.path(expression).filter(|path| self.checkout.has(path)));
        visit_expr(self, expression);
    }
}

impl<'a> Scope<'a> {
    fn describe(&self, unit: &mut Unit) {
        if let Some(source) = self.values("terraform", "source").next().filter(|_| unit.source.is_none()) {
            unit.source = self.path(source).filter(|folder| self.checkout.under(folder).next().is_some());
            unit.source_is_computed = self.text(source, MOST_LOCALS).is_none();
        }
        let listed = self.values("dependencies", "paths").filter_map(Expression::as_array).flatten();
        unit.after.extend(self.values("dependency", "config_path").chain(listed).filter_map(|path| self.path(path)));
    }

    fn values<'b>(&self, block: &'b str, key: &'b str) -> impl Iterator<Item = &'a Expression> + use<'a, 'b> {
        let blocks = self.body.blocks().filter(move |found| found.has_ident(block));
        blocks.filter_map(move |block| Some(&block.body.get_attribute(key)?.value))
    }

    fn path(&self, expression: &Expression) -> Option<String> {
        let text = self.text(expression, MOST_LOCALS)?;
        match text.strip_prefix('/') {
            Some(from_top) => source::join("", from_top),
            None => source::join(self.unit, &text),
        }
    }

    fn text(&self, expression: &Expression, locals_left: usize) -> Option<String> {
        match expression {
            Expression::String(text) => Some(text.value().clone()),
            Expression::StringTemplate(template) => template
                .iter()
                .map(|element| match element {
                    Element::Literal(text) => Some(text.value().clone()),
                    Element::Interpolation(inner) => self.text(&inner.expr, locals_left),
                    Element::Directive(_) => None,
                })
                .collect(),
            Expression::Parenthesis(inside) => self.text(inside.inner(), locals_left),
            // Of a choice between a release and the checkout, only the checkout can change in a pull request.
            Expression::Conditional(choice) => [&choice.true_expr, &choice.false_expr]
                .into_iter()
                .find_map(|side| self.text(side, locals_left).filter(|text| text.starts_with(['.', '/']))),
            Expression::FuncCall(call) => self.call(call, locals_left),
            Expression::Traversal(traversal) if traversal.expr.as_variable()?.as_str() == "local" => {
                let [step] = traversal.operators.as_slice() else { return None };
                let TraversalOperator::GetAttr(name) = step.value() else { return None };
                self.text(self.values("locals", name.as_str()).next()?, locals_left.checked_sub(1)?)
            }
            _ => None,
        }
    }

    fn call(&self, call: &FuncCall, locals_left: usize) -> Option<String> {
        let argument = call.args.get(0).map(|argument| self.text(argument, locals_left));
        let found = match call.name.name.as_str() {
            "get_repo_root" | "get_path_to_repo_root" => String::new(),
            "get_terragrunt_dir" | "get_original_terragrunt_dir" => self.unit.into(),
            "get_parent_terragrunt_dir" => parent(self.file).into(),
            "find_in_parent_folders" => {
                let name = argument.unwrap_or(Some(UNIT_FILE.into()))?;
                let exists = |path: &String| self.checkout.under(path).next().is_some() || self.checkout.has(path);
                upwards(self.unit).skip(1).map(|above| child(above, &name)).find(exists)?
            }
            "dirname" => return Some(format!("{}/..", argument??)),
            _ => return None,
        };
        Some(format!("/{found}"))
    }
}
