//! Which files a repository gets, and their text.

use handlebars::Handlebars;

use super::checkout::Checkout;
use super::existing::{GATE_WORKFLOW, GITLAB_CI, GITLAB_INCLUDE, MARK};
use super::view::View;
use crate::forge::Kind;
use crate::policy::FILE_NAMES;

const TEMPLATES: [(&str, &str); 17] = [
    ("found", include_str!("templates/found.hbs")),
    ("next", include_str!("templates/next.hbs")),
    ("policy", include_str!("templates/policy.hbs")),
    ("actions/apply", include_str!("templates/actions/apply.hbs")),
    ("actions/gate", include_str!("templates/actions/gate.hbs")),
    ("actions/install", include_str!("templates/actions/install.hbs")),
    ("actions/install.sh", include_str!("../../../deploy/github/install.sh")),
    ("actions/job", include_str!("templates/actions/job.hbs")),
    ("actions/lines", include_str!("templates/actions/lines.hbs")),
    ("actions/plan", include_str!("templates/actions/plan.hbs")),
    ("actions/upload", include_str!("templates/actions/upload.hbs")),
    ("actions/verify", include_str!("templates/actions/verify.hbs")),
    ("gitlab/jobs", include_str!("templates/gitlab/jobs.hbs")),
    ("gitlab/lines", include_str!("templates/gitlab/lines.hbs")),
    ("gitlab/settings", include_str!("templates/gitlab/settings.hbs")),
    ("gitlab/templates", include_str!("../../../deploy/gitlab/plangate.yml")),
    ("require", include_str!("templates/require.hbs")),
];

#[derive(Debug)]
pub struct Generated {
    pub path: String,
    pub text: String,
}

pub struct Renderer<'a> {
    templates: Handlebars<'static>,
    view: &'a View,
}

impl<'a> Renderer<'a> {
    pub fn new(view: &'a View) -> anyhow::Result<Self> {
        let mut templates = Handlebars::new();
        templates.set_strict_mode(true);
        templates.register_escape_fn(handlebars::no_escape);
        for (name, text) in TEMPLATES {
            // A workflow's own `${{ }}` passes through.
            templates.register_template_string(name, text.replace("${{", r"$\{{"))?;
        }
        Ok(Self { templates, view })
    }

    pub fn text(&self, template: &str) -> anyhow::Result<String> {
        Ok(self.templates.render(template, self.view)?)
    }

    pub fn files(&self, checkout: &Checkout) -> anyhow::Result<Vec<Generated>> {
        let view = self.view;
        let policy = FILE_NAMES.into_iter().find(|name| checkout.has(name)).unwrap_or(FILE_NAMES[0]);
        let mut files = vec![(policy.to_owned(), "policy")];
        if view.forge == Kind::GitLab {
            files.push((if view.has_pipeline { GITLAB_INCLUDE } else { GITLAB_CI }.into(), "gitlab/jobs"));
        } else {
            let workflows = [
                view.existing_plan.is_none().then_some(("plangate-plan.yml", "actions/plan")),
                view.server.is_none().then_some((GATE_WORKFLOW, "actions/gate")),
                view.writes_apply.then_some(("plangate-apply.yml", "actions/apply")),
            ];
            files.extend(
                workflows
                    .into_iter()
                    .flatten()
                    .map(|(name, template)| (format!("{}/{name}", view.workflow_folder), template)),
            );
        }
        let generate = |(path, template)| Ok(Generated { path, text: format!("{MARK}\n{}", self.text(template)?) });
        files.into_iter().map(generate).collect()
    }
}
