//! A parsed document to a masked [`Plan`].

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::config::{self, Configured};
use super::unknown::with_unknowns;
use super::wire::{self, Raw};
use crate::plan::json::{self, TooDeep};
use crate::plan::secrets::{Found, Masker, Sides};
use crate::plan::{
    Action, Address, Completeness, FailedCheck, Import, Map, Output, Path, Plan, ReadError, Reason, Resource, Text,
    Value, scrub,
};

pub fn plan(document: wire::Document) -> Result<Plan, ReadError> {
    if [&document.format_version, &document.plan_format_version].into_iter().flatten().any(|v| wire::is_newer(v)) {
        return Err(ReadError::NewerFormat);
    }
    let builder = Builder {
        document: &document,
        masker: Masker::default(),
        state: state_by_address(&document),
        drifted: drifted_by_address(&document),
    };
    builder.plan().map_err(|TooDeep| ReadError::TooDeep)
}

pub fn value(raw: Raw) -> Result<Value, TooDeep> {
    raw.map_or(Ok(Value::Null), json::parse)
}

struct Builder<'a> {
    document: &'a wire::Document<'a>,
    masker: Masker,
    /// By address and deposed key.
    state: HashMap<(&'a str, Option<&'a str>), &'a wire::StateResource<'a>>,
    /// The planned change of each object that has drifted. Its marks count for the drift too, which may lack them.
    drifted: HashMap<&'a str, &'a wire::Change<'a>>,
}

fn drifted_by_address<'a>(document: &'a wire::Document) -> HashMap<&'a str, &'a wire::Change<'a>> {
    let drifted: HashSet<_> = document.resource_drift.iter().map(|entry| &entry.address).collect();
    let planned = document.resource_changes.iter().flatten().filter(|entry| entry.deposed.is_none());
    planned.filter(|entry| drifted.contains(&entry.address)).map(|entry| (&*entry.address, &entry.change)).collect()
}

fn state_by_address<'a>(
    document: &'a wire::Document,
) -> HashMap<(&'a str, Option<&'a str>), &'a wire::StateResource<'a>> {
    let (mut state, mut modules) = (HashMap::default(), vec![&document.prior_state.values.root_module]);
    while let Some(module) = modules.pop() {
        state.extend(module.resources.iter().map(|entry| ((&*entry.address, entry.deposed_key.as_deref()), entry)));
        modules.extend(&module.child_modules);
    }
    state
}

/// Values whose marked secrets are masked, and whose copies of secrets are not yet.
struct Draft<T> {
    of: T,
    sides: Sides,
}

impl<'a> Builder<'a> {
    fn plan(&self) -> Result<Plan, TooDeep> {
        let document = self.document;
        let changes = document.resource_changes.as_deref().unwrap_or_default();
        let entries: Vec<_> = (changes.iter().chain(&document.resource_drift))
            .chain(document.deferred_changes.iter().map(|deferred| &deferred.resource_change))
            .collect();
        let (configured, drafts) = rayon::join(
            || document.configuration.as_ref().map(config::read).transpose(),
            || entries.par_iter().map(|entry| self.draft(entry)).collect::<Result<Vec<_>, _>>(),
        );
        let mut configured = configured?;
        let mut found = configured.as_mut().map(|it| std::mem::take(&mut it.found)).unwrap_or_default();
        let (mut drafts, noted): (Vec<_>, Vec<_>) = drafts?.into_iter().unzip();
        noted.into_iter().for_each(|noted| found.extend(noted));
        self.note_state(changes, &mut found)?;
        let mut variables = self.variables(configured.as_ref(), &mut found)?;
        let mut outputs = self.outputs(&mut found)?;

        let mut objects: Vec<_> = drafts.iter_mut().map(|draft| &mut draft.sides).collect();
        objects.extend(outputs.iter_mut().map(|draft| &mut draft.sides).chain([&mut variables]));
        let copies = self.masker.mask_copies(found, &mut objects);

        let mut resources: Vec<_> = drafts.into_par_iter().map(|draft| self.resource(draft)).collect();
        let mut drift = resources.split_off(changes.len());
        let deferred = drift.split_off(document.resource_drift.len());
        Ok(Plan {
            tool_version: document.terraform_version.as_deref().map(|version| copies.outline(version).into()),
            variables: if let Value::Map(map) = variables.before { map } else { Map::default() },
            resources,
            drift,
            deferred,
            relevant: (document.relevant_attributes.iter())
                .map(|it| (Address::new(&it.resource), Path(it.attribute.clone().unwrap_or_default())))
                .collect(),
            outputs: outputs.into_iter().map(output).collect(),
            failed_checks: failed_checks(&document.checks, &|message| copies.outline(message)),
            invocations: document.action_invocations.iter().map(|invocation| invocation.address.clone()).collect(),
            configuration: configured.map(|configured| configured.module),
            completeness: match (document.errored, document.complete) {
                (Some(true), _) => Completeness::Errored,
                (_, Some(false)) => Completeness::Incomplete,
                _ if !document.deferred_changes.is_empty() => Completeness::Incomplete,
                _ => Completeness::Complete,
            },
            scrubbed: document.scrubbed_by_plangate,
        })
    }

    /// An attribute's or a variable's value, with the placeholders of a scrubbed plan as secrets again.
    fn value(&self, raw: Raw) -> Result<Value, TooDeep> {
        let mut value = value(raw)?;
        if self.document.scrubbed_by_plangate {
            value.each_leaf_mut(&mut scrub::restore);
        }
        Ok(value)
    }

    fn sides(&self, change: &wire::Change) -> Result<Sides, TooDeep> {
        let unknown = mask(change.after_unknown)?;
        // Terraform 0.12 writes an empty object before a creation.
        let before = change.before.filter(|_| *change.actions != ["create"]);
        let same = unknown.is_null() && before.map(|raw| raw.get()) == change.after.map(|raw| raw.get());
        Ok(Sides {
            before: self.value(before)?,
            after: if same { None } else { Some(with_unknowns(self.value(change.after)?, &unknown)) },
            import_id: self.value(change.importing.as_ref().and_then(|importing| importing.id))?,
        })
    }

    fn draft(&self, entry: &'a wire::ResourceChange) -> Result<(Draft<Entry<'a>>, Found), TooDeep> {
        let address = Address::new(&entry.address);
        let resource_type = entry.resource_type.clone().unwrap_or_else(|| address.resource_type().into());
        let (mut sides, mut found) = (self.sides(&entry.change)?, Found::default());
        let (before, after) = (mask(entry.change.before_sensitive)?, mask(entry.change.after_sensitive)?);
        let planned = self.drifted.get(address.as_str());
        let planned_before = mask(planned.and_then(|change| change.before_sensitive))?;
        let planned_after = mask(planned.and_then(|change| change.after_sensitive))?;
        let masks = [&before, &after, &planned_before, &planned_after];
        self.masker.mask_object(&resource_type, &mut sides, &masks, &mut found);
        Ok((Draft { of: Entry { wire: entry, address, resource_type }, sides }, found))
    }

    fn resource(&self, Draft { of: Entry { wire, address, resource_type }, sides }: Draft<Entry>) -> Resource {
        let action = match action(&wire.change, &sides) {
            // Nothing real is destroyed when a data source leaves the state.
            Action::Delete if wire.mode.as_deref() == Some("data") => Action::NoOp,
            action => action,
        };
        let deposed = wire.deposed.clone().filter(|key| !key.is_empty());
        let state = action.destroys().then(|| self.state.get(&(address.as_str(), deposed.as_deref()))).flatten();
        let depended_on = state.and_then(|state| serde_json::from_str(state.depends_on?.get()).ok());
        let before = Arc::new(sides.before);
        Resource {
            moved_from: wire
                .previous_address
                .as_deref()
                .filter(|from| ![address.as_str(), ""].contains(from))
                .map(Address::new),
            address,
            resource_type,
            deposed,
            import: wire.change.importing.as_ref().map(|_| Import { id: sides.import_id }),
            action,
            reason: wire.action_reason.as_deref().filter(|name| !name.is_empty()).map(Reason::from_name),
            after: sides.after.map_or_else(|| Arc::clone(&before), Arc::new),
            before,
            forced_by: wire.change.replace_paths.iter().flatten().cloned().map(Path).collect(),
            depended_on: depended_on.unwrap_or_default(),
        }
    }

    /// Secrets that only the state holds, as in a data source, can have copies in what the plan changes.
    fn note_state(&self, changes: &[wire::ResourceChange], found: &mut Found) -> Result<(), TooDeep> {
        let planned: HashSet<&str> = changes.iter().map(|change| change.address.as_str()).collect();
        for entry in self.state.values().filter(|entry| !planned.contains(entry.address.as_str())) {
            let address = Address::new(&entry.address);
            let mut sides = Sides::of(self.value(entry.values)?);
            self.masker.mask_object(address.resource_type(), &mut sides, &[&mask(entry.sensitive_values)?], found);
        }
        for (name, output) in &self.document.prior_state.values.outputs {
            self.masker.mask_output(name, &mut Sides::of(self.value(output.value)?), output.sensitive, found);
        }
        Ok(())
    }

    fn variables(&self, configured: Option<&Configured>, found: &mut Found) -> Result<Sides, TooDeep> {
        let declared = self.document.configuration.as_ref().map(|configuration| &configuration.root_module.variables);
        let variables = self.document.variables.iter().map(|(name, variable)| {
            let mut value = self.value(variable.as_ref().and_then(|variable| variable.value))?;
            let sensitive = declared.and_then(|declared| declared.get(name)).is_some_and(|it| it.sensitive);
            self.masker.mask_named(name, &mut value, sensitive, found);
            if configured.is_some_and(|configured| configured.credential_variables.contains(name)) {
                // It may be only a part of the credential, such as the environment's name, so copies are not sought.
                self.masker.hide(&mut value);
            }
            Ok((name.clone(), value))
        });
        Ok(Sides::of(Value::Map(variables.collect::<Result<_, _>>()?)))
    }

    fn outputs(&self, found: &mut Found) -> Result<Vec<Draft<(Text, Action)>>, TooDeep> {
        let document = self.document;
        let mut outputs = Vec::new();
        for (name, change) in &document.output_changes {
            // Before 0.15, the change itself carries no mark.
            let flags = [
                document.planned_values.as_ref().and_then(|planned| Some(planned.outputs.get(name)?.sensitive)),
                document.prior_state.values.outputs.get(name).map(|output| output.sensitive),
                document.configuration.as_ref().and_then(|it| Some(it.root_module.outputs.get(name)?.sensitive)),
                Some(!mask(change.before_sensitive)?.is_null() || !mask(change.after_sensitive)?.is_null()),
            ];
            let mut sides = self.sides(change)?;
            let action = action(change, &sides);
            self.masker.mask_output(name, &mut sides, flags.contains(&Some(true)), found);
            if action != Action::NoOp {
                outputs.push(Draft { of: (name.clone(), action), sides });
            }
        }
        Ok(outputs)
    }
}

struct Entry<'a> {
    wire: &'a wire::ResourceChange<'a>,
    address: Address,
    resource_type: Text,
}

fn action(change: &wire::Change, sides: &Sides) -> Action {
    let steps: Vec<_> = change.actions.iter().map(Text::as_str).collect();
    if steps.is_empty() && sides.before == *sides.after() { Action::NoOp } else { Action::from_steps(&steps) }
}

fn output(Draft { of: (name, action), sides }: Draft<(Text, Action)>) -> Output {
    Output { name, action, after: sides.after().clone(), before: sides.before }
}

/// Null when it marks nothing, which most masks do.
fn mask(raw: Raw) -> Result<Value, TooDeep> {
    value(raw.filter(|raw| raw.get().contains("true")))
}

fn failed_checks(checks: &[wire::Check], mask: &impl Fn(&str) -> String) -> Vec<FailedCheck> {
    let failed = checks.iter().filter(|check| matches!(check.status.as_deref(), Some("fail" | "error")));
    failed
        .map(|check| {
            let problems = check.instances.iter().flatten().flat_map(|instance| instance.problems.iter().flatten());
            let messages = itertools::Itertools::unique(problems.map(|problem| mask(&problem.message))).collect();
            FailedCheck { address: check.address.to_display.clone(), messages }
        })
        .collect()
}
