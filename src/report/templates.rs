//! The comment's templates, a team's own among them, and fitting what they print to a forge's limit.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use handlebars::template::{Parameter, TemplateElement};
use handlebars::{Handlebars, RenderError, Template};

use super::history::{History, OUTDATED_BYTES};
use super::view::{Outline, Room, View};
use super::{MARKER, Setting, Venue};
use crate::assess::Assessment;
use crate::phrase::Visible;

/// GitHub takes 65,536 characters in a comment, and 65,535 bytes in a check run.
const DEFAULT_LIMIT: usize = 65_000;

const ROOT: &str = "comment";

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../templates/", $name, ".hbs")))),*] };
}
const SOURCES: [(&str, &str); 9] =
    built_in!("comment", "verdict", "card", "fact", "next", "section", "table", "fold", "footer");

static BUILT_IN: LazyLock<Handlebars<'static>> = LazyLock::new(|| {
    let mut registry = Handlebars::new();
    registry.set_strict_mode(true);
    registry.register_escape_fn(handlebars::no_escape);
    for (name, source) in SOURCES {
        registry.register_template_string(name, source).expect("the built-in templates compile");
    }
    registry
});

/// The compiled templates.
#[derive(Debug, Default)]
pub struct Templates {
    overridden: Option<Handlebars<'static>>,
}

#[derive(Debug, thiserror::Error)]
#[error("template `{}`{}: {}", Visible(.name), .line.map(|line| format!(", line {line}")).unwrap_or_default(), Visible(.fault))]
pub struct TemplateError {
    name: String,
    line: Option<usize>,
    fault: String,
}

impl Templates {
    /// The built-in templates, with these (name, text) in place of theirs. A name may end in `.hbs`.
    pub fn new(overrides: Vec<(String, String)>) -> Result<Self, TemplateError> {
        if overrides.is_empty() {
            return Ok(Self::default());
        }
        let mut registry = BUILT_IN.clone();
        for (name, source) in &overrides {
            let name = name.trim_end_matches(".hbs");
            // A partial stands on lines of its own, whatever an editor did to the file's end.
            let source = format!("{}\n", source.replace("\r\n", "\n").trim_end());
            registry.register_template_string(name, source).map_err(|error| TemplateError {
                name: name.into(),
                line: error.pos().map(|(line, _)| line),
                fault: error.reason().to_string(),
            })?;
        }
        check_includes(&registry)?;
        for sample in View::samples() {
            registry.render(ROOT, &sample).map_err(|error| TemplateError {
                name: error.template_name.clone().unwrap_or_else(|| ROOT.into()),
                line: error.line_no,
                fault: error.reason().to_string(),
            })?;
        }
        Ok(Self { overridden: Some(registry) })
    }

    /// Never fails: if a team's template does, or cannot be made to fit, the built-in ones are used.
    pub fn markdown(&self, assessment: &Assessment, setting: &Setting) -> String {
        let limit = setting.limit.unwrap_or(DEFAULT_LIMIT);
        let history = History::new(assessment, setting, limit);
        let (hidden, kept_free) = match setting.venue {
            Venue::PullRequest => (format!("{MARKER}\n{}", history.hidden_line()), OUTDATED_BYTES),
            Venue::MergeGroup => (format!("{MARKER}\n"), 0),
            Venue::Local | Venue::BeforeApply => (String::new(), 0),
        };
        let outline = Outline::new(assessment, setting, &history);
        let bytes = limit.saturating_sub(hidden.len() + kept_free);
        let fitted = |registry: &Handlebars| {
            fit(registry, &outline, bytes).inspect_err(|error| tracing::warn!(%error, "a template failed")).ok()?
        };
        let body = self.overridden.as_ref().and_then(fitted).or_else(|| fitted(&BUILT_IN));
        hidden + &body.unwrap_or_else(|| outline.last_resort())
    }
}

/// Everything if it fits, else the most that does. A template decides what an item costs, so the room is found by
/// trying; each try costs as much as the limit, whatever the size of the plans.
fn fit(registry: &Handlebars, outline: &Outline, limit: usize) -> Result<Option<String>, RenderError> {
    let render = |view: &View| registry.render(ROOT, view).map(|body| format!("{}\n", body.trim()));
    let mut room = Room::for_everything(limit.saturating_mul(2));
    let view = outline.view(&mut room);
    if !room.ran_out() {
        let body = render(&view)?;
        if body.len() <= limit {
            return Ok(Some(body));
        }
    }
    let mut bytes = limit.saturating_add(limit / 8);
    loop {
        let mut room = Room::tight(bytes);
        let body = render(&outline.view(&mut room))?;
        let used = bytes - room.left();
        match body.len().saturating_sub(limit) {
            0 => return Ok(Some(body)),
            _ if bytes == 0 => return Ok(None),
            excess => bytes = used.saturating_sub((excess + excess / 4).min(used / 2) + used / 32 + 16),
        }
    }
}

/// The partials that a template includes, each with its line.
type Includes<'a> = Vec<(&'a str, Option<usize>)>;

/// Refuses a partial that is missing, one that nothing includes, and a cycle, which would overflow the stack.
fn check_includes(registry: &Handlebars) -> Result<(), TemplateError> {
    let mut graph = BTreeMap::new();
    for (name, template) in registry.get_templates().iter().collect::<BTreeMap<_, _>>() {
        includes(name, template, graph.entry(name.as_str()).or_default())?;
    }
    for name in graph.keys() {
        let is_included = graph.values().flatten().any(|(included, _)| included == name);
        if !is_included && SOURCES.iter().all(|(known, _)| known != name) {
            let known = SOURCES.map(|(known, _)| known).join(", ");
            let fault = format!("nothing includes it; the templates that can be replaced are {known}");
            return Err(TemplateError { name: (*name).into(), line: None, fault });
        }
        follow(&graph, &mut vec![*name])?;
    }
    Ok(())
}

fn includes<'a>(name: &str, template: &'a Template, found: &mut Includes<'a>) -> Result<(), TemplateError> {
    for (position, element) in template.elements.iter().enumerate() {
        let line = template.mapping.get(position).map(|place| place.0);
        let refuse = |fault: &str| TemplateError { name: name.into(), line, fault: fault.into() };
        match element {
            TemplateElement::HelperBlock(block) => {
                block.template.iter().chain(&block.inverse).try_for_each(|inner| includes(name, inner, found))?;
            }
            TemplateElement::PartialExpression(partial) => match &partial.name {
                Parameter::Name(included) => found.push((included, line)),
                _ => return Err(refuse("name the partial plainly, as in {{> card}}")),
            },
            TemplateElement::PartialBlock(_)
            | TemplateElement::DecoratorBlock(_)
            | TemplateElement::DecoratorExpression(_) => {
                return Err(refuse("inline partials and partial blocks are not supported; give the partial a file"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn follow<'a>(graph: &BTreeMap<&'a str, Includes<'a>>, path: &mut Vec<&'a str>) -> Result<(), TemplateError> {
    let name = path.last().copied().unwrap_or(ROOT);
    for &(included, line) in graph.get(name).into_iter().flatten() {
        let refuse = |fault| Err(TemplateError { name: name.into(), line, fault });
        if !graph.contains_key(included) {
            return refuse(format!("there is no template named `{included}`"));
        }
        if let Some(start) = path.iter().position(|outer| *outer == included) {
            return refuse(format!("it includes itself: {} > {included}", path[start..].join(" > ")));
        }
        path.push(included);
        follow(graph, path)?;
        path.pop();
    }
    Ok(())
}
