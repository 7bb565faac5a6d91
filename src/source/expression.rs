//! Expressions, reduced to where their values come from. Literals are dropped.

use std::collections::BTreeMap;
use std::sync::Arc;

use hcl_edit::expr::{Expression, ForExpr, FuncCall, Object, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::structure::{Block, Body};
use hcl_edit::template::{Directive, Element, Template};

use crate::plan::Text;

#[derive(Clone, Debug, Default)]
pub(super) enum Expr {
    /// Refers to nothing.
    #[default]
    Literal,
    /// A call whose result differs in every plan.
    Volatile(&'static str),
    /// The first word of a reference: `var`, `module`, `aws_vpc`.
    Name(Text),
    Select(Arc<Expr>, Vec<Selector>),
    Object(BTreeMap<Text, Expr>),
    Tuple(Vec<Expr>),
    /// Made from the whole of each input, by a function, an operator or a template.
    Computed(Vec<Expr>),
    /// One of these, and the code does not say which.
    Either(Vec<Expr>),
    Loop(Box<Loop>),
}

/// A collection made element by element: a `for`, a splat, or a run of nested blocks.
#[derive(Clone, Debug)]
pub(super) struct Loop {
    /// How many loops enclose this one.
    pub depth: usize,
    /// Each element has the key of the one that it is made from.
    pub keeps_keys: bool,
    pub element: Expr,
    /// What decides which elements there are.
    pub controls: Expr,
}

/// One step into a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Selector {
    Name(Text),
    Index(u64),
    /// A key that is not known here.
    Any,
    /// Some element, if the value is a list. A plan's indexes cannot be trusted further: it reorders sets.
    Element,
    /// `each.key` or `count.index`.
    OwnKey,
    /// The key at hand in the loop of this depth.
    LoopKey(usize),
}

impl Expr {
    fn is_literal(&self) -> bool {
        matches!(self, Self::Literal)
    }

    fn group(kind: fn(Vec<Expr>) -> Expr, parts: impl IntoIterator<Item = Expr>) -> Self {
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_literal()).collect();
        if parts.is_empty() { Self::Literal } else { kind(parts) }
    }

    fn object(mut members: BTreeMap<Text, Expr>) -> Self {
        members.retain(|_, member| !member.is_literal());
        if members.is_empty() { Self::Literal } else { Self::Object(members) }
    }

    fn select(self, selectors: Vec<Selector>) -> Self {
        if self.is_literal() || selectors.is_empty() { self } else { Self::Select(Arc::new(self), selectors) }
    }

    /// Adds inputs that choose this value without being part of it.
    fn chosen_by(self, inputs: impl IntoIterator<Item = Expr>) -> Self {
        match Self::group(Self::Computed, inputs) {
            Self::Literal => self,
            inputs => Self::Either(vec![self, inputs]),
        }
    }

    fn repeat(repeated: Loop) -> Self {
        if repeated.element.is_literal() && repeated.controls.is_literal() {
            Self::Literal
        } else {
            Self::Loop(Box::new(repeated))
        }
    }
}

/// Reduces HCL to [`Expr`], keeping track of the names that enclosing loops bind.
#[derive(Default)]
pub(super) struct Reducer {
    loops: Vec<Binding>,
}

struct Binding {
    key: Option<Text>,
    value: Text,
    /// A dynamic block's iterator holds `key` and `value` as its members.
    is_iterator: bool,
    collection: Arc<Expr>,
}

impl Reducer {
    /// A block's arguments and nested blocks, by name. One that is set to a literal is kept as such.
    pub fn arguments(&mut self, body: &Body) -> BTreeMap<Text, Expr> {
        let mut nested: BTreeMap<Text, Vec<Expr>> = BTreeMap::new();
        for block in body.blocks() {
            let (name, element) = match block.labels.first() {
                Some(label) if block.has_ident("dynamic") => (label.as_str(), self.dynamic(label.as_str(), block)),
                _ => (block.ident.as_str(), self.nested(block)),
            };
            nested.entry(name.into()).or_default().push(element);
        }
        let mut arguments: BTreeMap<_, _> =
            body.attributes().map(|attribute| (attribute.key.as_str().into(), self.reduce(&attribute.value))).collect();
        for (name, mut blocks) in nested {
            let only = if blocks.len() == 1 { blocks.pop() } else { None };
            arguments.insert(name, only.unwrap_or_else(|| Expr::group(Expr::Either, blocks)));
        }
        arguments
    }

    fn nested(&mut self, block: &Block) -> Expr {
        Expr::object(self.arguments(&block.body))
    }

    fn dynamic(&mut self, label: &str, block: &Block) -> Expr {
        let setting = |name| block.body.get_attribute(name).map(|attribute| &attribute.value);
        let iterator = setting("iterator").and_then(Expression::as_variable).map_or(label, |name| name.as_str());
        let collection = setting("for_each").map(|collection| self.reduce(collection)).unwrap_or_default();
        let depth = self.loops.len();
        let binding =
            Binding { key: None, value: iterator.into(), is_iterator: true, collection: Arc::new(collection.clone()) };
        let element = self.within(binding, |reducer| {
            block.body.get_blocks("content").next().map(|content| reducer.nested(content)).unwrap_or_default()
        });
        // The collection matters whole only to a block that takes nothing from it: a switch.
        let controls = if mentions_loop(&element, depth) { Expr::Literal } else { collection };
        element.chosen_by([controls])
    }

    fn within<T>(&mut self, binding: Binding, reduce: impl FnOnce(&mut Self) -> T) -> T {
        self.loops.push(binding);
        let reduced = reduce(self);
        self.loops.pop();
        reduced
    }

    pub fn reduce(&mut self, expression: &Expression) -> Expr {
        match expression {
            Expression::Null(_) | Expression::Bool(_) | Expression::Number(_) | Expression::String(_) => Expr::Literal,
            Expression::Variable(name) => self.variable(name.as_str(), None).0,
            Expression::Parenthesis(inner) => self.reduce(inner.inner()),
            Expression::Traversal(traversal) => self.traversal(traversal),
            Expression::Object(object) => self.object(object),
            Expression::ForExpr(for_expr) => self.for_expr(for_expr),
            Expression::FuncCall(call) => self.call(call),
            Expression::StringTemplate(template) => self.template(template.iter()),
            Expression::HeredocTemplate(heredoc) => self.template(heredoc.template.iter()),
            Expression::UnaryOp(operation) => Expr::group(Expr::Computed, [self.reduce(&operation.expr)]),
            Expression::BinaryOp(operation) => {
                Expr::group(Expr::Computed, [self.reduce(&operation.lhs_expr), self.reduce(&operation.rhs_expr)])
            }
            Expression::Conditional(choice) => {
                Expr::group(Expr::Either, [self.reduce(&choice.true_expr), self.reduce(&choice.false_expr)])
                    .chosen_by([self.reduce(&choice.cond_expr)])
            }
            Expression::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.reduce(item)).collect();
                if items.iter().all(Expr::is_literal) { Expr::Literal } else { Expr::Tuple(items) }
            }
        }
    }

    /// What a name stands for, and whether that uses up the member that follows it.
    fn variable(&self, name: &str, member: Option<&str>) -> (Expr, bool) {
        for (depth, binding) in self.loops.iter().enumerate().rev() {
            let is_key = binding.key.as_deref() == Some(name);
            if is_key || binding.value == name {
                let collection = Arc::clone(&binding.collection);
                let bound = if collection.is_literal() {
                    Expr::Literal
                } else if is_key || (binding.is_iterator && member == Some("key")) {
                    Expr::Either(vec![Expr::Computed(vec![Expr::Select(collection, vec![Selector::LoopKey(depth)])])])
                } else {
                    Expr::Select(collection, vec![Selector::LoopKey(depth)])
                };
                return (bound, binding.is_iterator && member.is_some());
            }
        }
        (if matches!(name, "path" | "self") { Expr::Literal } else { Expr::Name(name.into()) }, false)
    }

    fn traversal(&mut self, traversal: &Traversal) -> Expr {
        let mut operators = traversal.operators.iter().map(|operator| operator.value()).peekable();
        let (mut base, uses_member) = match &traversal.expr {
            Expression::Variable(name) => {
                self.variable(name.as_str(), operators.peek().and_then(|first| member(first)))
            }
            other => (self.reduce(other), false),
        };
        let depth = self.loops.len();
        let (mut selectors, mut keys, mut splat) = (Vec::new(), Vec::new(), None);
        for operator in operators.skip(usize::from(uses_member)) {
            selectors.push(match operator {
                TraversalOperator::GetAttr(name) => Selector::Name(name.as_str().into()),
                TraversalOperator::LegacyIndex(index) => Selector::Index(*index.value()),
                TraversalOperator::Index(key) => self.key(key, &mut keys),
                _ if splat.replace(depth).is_none() => Selector::LoopKey(depth),
                _ => Selector::Any,
            });
        }
        base = base.select(selectors);
        if let Some(depth) = splat {
            base = Expr::repeat(Loop { depth, keeps_keys: true, element: base, controls: Expr::Literal });
        }
        base.chosen_by(keys)
    }

    /// A key that is computed goes to `inputs`.
    fn key(&mut self, key: &Expression, inputs: &mut Vec<Expr>) -> Selector {
        let known = match key {
            Expression::String(name) => Some(Selector::Name(name.as_str().into())),
            Expression::Number(index) => index.as_u64().map(Selector::Index),
            Expression::Variable(name) => {
                self.loops.iter().rposition(|bound| bound.key.as_deref() == Some(name.as_str())).map(Selector::LoopKey)
            }
            Expression::Traversal(traversal) => match (traversal.expr.as_variable(), traversal.operators.as_slice()) {
                (Some(name), [only]) => {
                    matches!((name.as_str(), member(only)), ("each", Some("key")) | ("count", Some("index")))
                        .then_some(Selector::OwnKey)
                }
                _ => None,
            },
            _ => None,
        };
        known.unwrap_or_else(|| {
            inputs.push(self.reduce(key));
            Selector::Any
        })
    }

    fn object(&mut self, object: &Object) -> Expr {
        let (mut members, mut unnamed) = (BTreeMap::new(), Vec::new());
        for (key, value) in object {
            let value = self.reduce(value.expr());
            match key {
                ObjectKey::Ident(name) => drop(members.insert(name.as_str().into(), value)),
                ObjectKey::Expression(Expression::String(name)) => drop(members.insert(name.as_str().into(), value)),
                ObjectKey::Expression(key) => unnamed.extend([self.reduce(key), value]),
            }
        }
        Expr::object(members).chosen_by(unnamed)
    }

    fn for_expr(&mut self, for_expr: &ForExpr) -> Expr {
        let intro = &for_expr.intro;
        let key = intro.key_var.as_ref().map(|name| name.as_str());
        let keeps_keys = match &for_expr.key_expr {
            Some(new_key) => {
                !for_expr.grouping && key.is_some() && new_key.as_variable().map(|name| name.as_str()) == key
            }
            None => false,
        };
        let (depth, collection) = (self.loops.len(), self.reduce(&intro.collection_expr));
        self.within(Binding::of_for(key, intro.value_var.as_str(), collection.clone()), |reducer| {
            let element = reducer.reduce(&for_expr.value_expr);
            let switch = if mentions_loop(&element, depth) { Expr::Literal } else { collection };
            let filters = for_expr.key_expr.iter().chain(for_expr.cond.as_ref().map(|cond| &cond.expr));
            let controls = Expr::group(Expr::Computed, filters.map(|filter| reducer.reduce(filter)).chain([switch]));
            Expr::repeat(Loop { depth, keeps_keys, element, controls })
        })
    }

    fn call(&mut self, call: &FuncCall) -> Expr {
        let name = if call.name.namespace.is_empty() { call.name.name.as_str() } else { "" };
        if let Some(volatile) =
            ["timestamp", "plantimestamp", "uuid", "bcrypt"].into_iter().find(|known| *known == name)
        {
            return Expr::Volatile(volatile);
        }
        let arguments: Vec<_> = call.args.iter().collect();
        if let ("lookup" | "element", [collection, key, default @ ..]) = (name, arguments.as_slice()) {
            let mut inputs = Vec::new();
            // `element` wraps around, so its index proves nothing.
            let key = Some(self.key(key, &mut inputs)).filter(|_| name == "lookup").unwrap_or(Selector::Any);
            let found = self.reduce(collection).select(vec![key]);
            let choices: Vec<_> = default.iter().map(|default| self.reduce(default)).chain([found]).collect();
            return Expr::group(Expr::Either, choices).chosen_by(inputs);
        }
        let depth = self.loops.len();
        let mut arguments = arguments.into_iter().map(|argument| self.reduce(argument));
        match name {
            _ if call.args.expand_final() => Expr::group(Expr::Either, [Expr::group(Expr::Computed, arguments)]),
            "sensitive" | "nonsensitive" | "tomap" | "tostring" => arguments.next().unwrap_or_default(),
            "merge" | "try" | "coalesce" | "coalescelist" => Expr::group(Expr::Either, arguments),
            "one" => arguments.next().unwrap_or_default().select(vec![Selector::Any]),
            "values" | "concat" | "toset" | "tolist" | "distinct" | "compact" | "sort" | "reverse" => {
                let element = Expr::group(Expr::Either, arguments).select(vec![Selector::Any]);
                Expr::repeat(Loop { depth, keeps_keys: false, element, controls: Expr::Literal })
            }
            _ => Expr::group(Expr::Computed, arguments),
        }
    }

    fn template<'t>(&mut self, elements: impl Iterator<Item = &'t Element>) -> Expr {
        let parts: Vec<_> = elements.map(|element| self.template_element(element)).collect();
        Expr::group(Expr::Computed, parts)
    }

    fn template_element(&mut self, element: &Element) -> Expr {
        let inner = |reducer: &mut Self, template: &Template| reducer.template(template.iter());
        match element {
            Element::Literal(_) => Expr::Literal,
            Element::Interpolation(interpolation) => self.reduce(&interpolation.expr),
            Element::Directive(directive) => match directive.as_ref() {
                Directive::If(choice) => {
                    let otherwise = choice.else_expr.as_ref().map(|otherwise| inner(self, &otherwise.template));
                    Expr::group(Expr::Either, otherwise.into_iter().chain([inner(self, &choice.if_expr.template)]))
                        .chosen_by([self.reduce(&choice.if_expr.cond_expr)])
                }
                Directive::For(repeated) => {
                    let head = &repeated.for_expr;
                    let key = head.key_var.as_ref().map(|name| name.as_str());
                    let binding = Binding::of_for(key, head.value_var.as_str(), self.reduce(&head.collection_expr));
                    self.within(binding, |reducer| inner(reducer, &head.template))
                }
            },
        }
    }
}

impl Binding {
    fn of_for(key: Option<&str>, value: &str, collection: Expr) -> Self {
        Self { key: key.map(Text::from), value: value.into(), is_iterator: false, collection: Arc::new(collection) }
    }
}

fn member(operator: &TraversalOperator) -> Option<&str> {
    match operator {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        _ => None,
    }
}

/// Whether the expression takes anything from the element at hand in the loop of this depth.
fn mentions_loop(expr: &Expr, depth: usize) -> bool {
    match expr {
        Expr::Literal | Expr::Volatile(_) | Expr::Name(_) => false,
        Expr::Select(inner, selectors) => match selectors.as_slice() {
            // Loops share their collections, so looking into each at every mention would take exponential time.
            [Selector::LoopKey(bound)] => *bound == depth,
            _ => mentions_loop(inner, depth),
        },
        Expr::Object(members) => members.values().any(|member| mentions_loop(member, depth)),
        Expr::Tuple(parts) | Expr::Computed(parts) | Expr::Either(parts) => {
            parts.iter().any(|part| mentions_loop(part, depth))
        }
        Expr::Loop(inner) => mentions_loop(&inner.element, depth),
    }
}
