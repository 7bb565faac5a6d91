//! What the forge's own settings show: who plangate is, what it may do, what wakes it, and whether it is obeyed.

use super::check::Check;
use super::ci::Gate;
use crate::forge::{CHECK_NAME, Hook, Kind, Required, Setup};
use crate::phrase;
use crate::phrase::{Phrase, code};

pub fn checks(forge: Kind, setup: &Setup, gate: Gate) -> Vec<Check> {
    let mut checks = vec![
        Check::pass("credentials", phrase!("Signed in as {}.", code(&setup.account))),
        permissions(forge, setup, gate),
        webhook(forge, setup, gate),
        required(forge, setup),
    ];
    checks.extend(setup.warnings.iter().map(|warning| Check::warn("settings", warning)));
    checks
}

fn permissions(forge: Kind, setup: &Setup, gate: Gate) -> Check {
    if setup.missing_permissions.is_empty() {
        return Check::pass("permissions", "None is missing.");
    }
    let text = format!("{} lacks: {}.", code(&setup.account), setup.missing_permissions.join(", "));
    let fix = match forge {
        Kind::GitHub => "Grant that to the token, or to the App and then accept the change on its installation.",
        Kind::GitLab | Kind::Gitea => "Give the account that role, or make a token with that scope.",
    };
    match gate {
        Gate::Job => Check::warn("permissions", format!("{text} That matters only if the gate job uses this token."))
            .with_fix(fix),
        Gate::Server => Check::fail("permissions", text, fix),
    }
}

fn webhook(forge: Kind, setup: &Setup, gate: Gate) -> Check {
    let route = format!("/webhooks/{}", forge.slug());
    let missing = Phrase::list(setup.missing_events.iter().flatten().map(code));
    match (&setup.hook, gate) {
        (Hook::Absent | Hook::Unknown, Gate::Job) => Check::pass("webhook", "None is needed: a CI job runs the gate."),
        (Hook::Absent, Gate::Server) => Check::fail(
            "webhook",
            format!("No webhook calls `{route}`, and no CI file runs `plangate ci`."),
            format!(
                "Add a webhook to `{route}` on your server. With no server, run `plangate init` and merge its files."
            ),
        ),
        (Hook::Unknown, Gate::Server) => Check::warn("webhook", "This account may not see the repository's webhooks.")
            .with_fix("Run this once with an admin's token."),
        (Hook::Found { url, failing: Some(why) }, _) => Check::fail(
            "webhook",
            format!("{} does not get its events: {}.", code(url), why.trim_end_matches('.')),
            "Make it active, give it the server's webhook secret, and check that the forge can reach that address.",
        ),
        (Hook::Found { url, .. }, _) if !missing.is_empty() => {
            Check::fail("webhook", phrase!("{} is not sent {}.", code(url), missing), "Subscribe it to those events.")
        }
        (Hook::Found { url, .. }, _) => {
            Check::pass("webhook", phrase!("{} is sent every event that it needs.", code(url)))
        }
    }
}

fn required(forge: Kind, setup: &Setup) -> Check {
    let branch = code(&setup.default_branch);
    let what = if forge == Kind::GitLab {
        phrase!("a pipeline that succeeds")
    } else {
        phrase!("the check {}", code(CHECK_NAME))
    };
    match &setup.required {
        Required::Yes => Check::pass("required", phrase!("A merge into {} needs {}.", branch, what)),
        Required::No { fix } => {
            Check::fail("required", phrase!("A merge into {} does not need {}.", branch, what), fix)
        }
        Required::Unknown => {
            Check::warn("required", phrase!("This account may not see whether {} needs {}.", branch, what))
                .with_fix("Run this once with an admin's token.")
        }
    }
}
