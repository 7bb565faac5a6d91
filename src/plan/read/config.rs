//! `configuration` to [`Module`]. Literals are dropped; those that are secrets are noted, so that copies get masked.

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;

use super::build::value;
use super::wire;
use crate::plan::json::TooDeep;
use crate::plan::secrets::{Found, is_credential};
use crate::plan::{Argument, Expression, Module, ModuleCall, Path, ResourceBlock, Step, Text, Value};

#[derive(Default)]
pub struct Configured {
    pub module: Module,
    pub found: Found,
    /// Variables of this module that are given to a credential's argument.
    pub credential_variables: BTreeSet<Text>,
}

pub fn read(configuration: &wire::Configuration) -> Result<Configured, TooDeep> {
    let mut configured = read_module(&configuration.root_module)?;
    for provider in configuration.provider_config.values() {
        configured.arguments(provider)?;
    }
    Ok(configured)
}

fn read_module(module: &wire::Module) -> Result<Configured, TooDeep> {
    let mut configured = Configured::default();
    for (name, variable) in &module.variables {
        configured.found.note_argument("", name, value(variable.value)?, variable.sensitive);
    }
    let children: Vec<_> = (module.module_calls.0.par_iter())
        .map(|(_, call)| call.module.as_deref().map_or_else(|| Ok(Configured::default()), read_module))
        .collect::<Result<_, _>>()?;
    let calls = module.module_calls.iter().zip(children);
    configured.module = Module {
        calls: calls.map(|((name, call), child)| Ok((name.clone(), configured.call(call, child)?))).try_collect()?,
        resources: module
            .resources
            .iter()
            .map(|block| Ok((block.address.clone(), configured.resource(block)?)))
            .try_collect()?,
        outputs: module.outputs.iter().map(|(name, output)| (name.clone(), expression(&output.expression))).collect(),
    };
    Ok(configured)
}

fn expression(expression: &wire::References) -> Expression {
    Expression { references: expression.references.clone() }
}

impl Configured {
    fn resource(&mut self, block: &wire::Block) -> Result<ResourceBlock, TooDeep> {
        for provisioner in &block.provisioners {
            self.arguments(provisioner)?;
        }
        Ok(ResourceBlock {
            arguments: self.arguments(block)?,
            count: block.count_expression.as_ref().map(expression),
            for_each: block.for_each_expression.as_ref().map(expression),
            depends_on: block.depends_on.clone(),
            provisioners: block.provisioners.iter().map(|provisioner| provisioner.block_type.clone()).collect(),
        })
    }

    fn call(&mut self, call: &wire::Block, child: Configured) -> Result<ModuleCall, TooDeep> {
        self.found.extend(child.found);
        let (inputs, is_local) =
            (self.arguments(call)?, call.source.starts_with("./") || call.source.starts_with("../"));
        Ok(ModuleCall {
            local_source: is_local.then(|| call.source.clone()),
            inputs: inputs
                .into_iter()
                .filter_map(|input| Some((input.path.attribute()?.into(), input.expression)))
                .collect(),
            count: call.count_expression.as_ref().map(expression),
            for_each: call.for_each_expression.as_ref().map(expression),
            depends_on: call.depends_on.clone(),
            module: child.module,
        })
    }

    fn arguments(&mut self, block: &wire::Block) -> Result<Vec<Argument>, TooDeep> {
        let mut arguments = Vec::new();
        if let expressions @ Value::Map(_) = value(block.expressions)? {
            self.flatten(block, expressions, &mut Path::default(), &mut arguments);
        }
        arguments.shrink_to_fit();
        Ok(arguments)
    }

    /// `node` is an expression, a nested block, or a list of such blocks.
    fn flatten(&mut self, block: &wire::Block, node: Value, path: &mut Path, arguments: &mut Vec<Argument>) {
        let is_expression = !path.0.is_empty()
            && node.members().all(|(key, value)| match key {
                "references" => value.items().iter().all(|item| item.as_str().is_some()),
                other => other == "constant_value",
            });
        let children: Vec<_> = match node {
            Value::List(items) => items.into_iter().enumerate().map(|(n, item)| (Step::Index(n), item)).collect(),
            _ if is_expression => return arguments.push(self.argument(block, &node, path)),
            Value::Map(map) => map.0.0.into_iter().map(|(name, value)| (Step::Name(name), value)).collect(),
            _ => return,
        };
        for (step, child) in children {
            path.0.push(step);
            self.flatten(block, child, path, arguments);
            path.0.pop();
        }
    }

    fn argument(&mut self, block: &wire::Block, node: &Value, path: &Path) -> Argument {
        let name = path.names().next_back().unwrap_or_default();
        let references: Vec<Text> =
            node.get("references").items().iter().filter_map(Value::as_str).map(Text::from).collect();
        let declared = block.module.as_ref().and_then(|module| module.variables.get(name));
        let sensitive = declared.is_some_and(|variable| variable.sensitive);
        if references.is_empty() {
            self.found.note_argument(&block.block_type, name, node.get("constant_value").clone(), sensitive);
        } else if sensitive || is_credential(name) {
            let variables = references.iter().filter_map(|reference| reference.strip_prefix("var."));
            self.credential_variables.extend(variables.map(Text::from));
        }
        Argument { path: path.clone(), expression: Expression { references } }
    }
}
