//! The plan's `configuration`: which blocks exist and what their arguments refer to. Literals are dropped.

use super::{Address, Named, Path, Text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// By [`Address::block`].
    pub resources: Named<ResourceBlock>,
    pub calls: Named<ModuleCall>,
    pub outputs: Named<Expression>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceBlock {
    /// What the code sets, down through nested blocks. Plans omit dynamic blocks.
    pub arguments: Vec<Argument>,
    pub count: Option<Expression>,
    pub for_each: Option<Expression>,
    pub depends_on: Vec<Text>,
    /// Their types, such as `local-exec`.
    pub provisioners: Vec<Text>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModuleCall {
    /// A local path (`./…`, `../…`). None for a remote source, whose URL can hold a credential.
    pub local_source: Option<Text>,
    pub inputs: Named<Expression>,
    pub count: Option<Expression>,
    pub for_each: Option<Expression>,
    pub depends_on: Vec<Text>,
    pub module: Module,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// `settings[0].tier`, where the index counts blocks in the code's order.
    pub path: Path,
    pub expression: Expression,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Expression {
    /// Module-relative, as the plan lists them: each reference, then its shorter prefixes. Empty for a literal.
    pub references: Vec<Text>,
}

impl Module {
    /// The module that holds the block of `address`, if the code still calls it.
    pub fn module_of(&self, address: &Address) -> Option<&Module> {
        address.modules().try_fold(self, |module, step| Some(&module.calls.get(step.name)?.module))
    }

    pub fn block_of(&self, address: &Address) -> Option<&ResourceBlock> {
        self.module_of(address)?.resources.get(address.block())
    }
}
