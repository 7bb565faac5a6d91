//! The policy, and whether a pull request's plans are found under the names that it expects.

use std::sync::Arc;

use super::check::Check;
use crate::assess::Inputs;
use crate::bot::{Bot, Options};
use crate::discover::NamedPlan;
use crate::forge::{self, Forge, Pull, Pulls, Repo};
use crate::phrase;
use crate::phrase::{Phrase, code};
use crate::policy::Policy;

const TRY_ONE: &str = "Open one that changes a `.tf` file, let its CI finish, and run this again.";

pub fn check_policy(file: Option<&[u8]>, branch: &str) -> Check {
    let Some(file) = file else {
        return Check::pass("policy", phrase!("{} has no `.plangate.yml`, so the defaults apply.", code(branch)));
    };
    match Policy::parse(file) {
        Err(error) => Check::fail(
            "policy",
            format!("`.plangate.yml` is invalid: {error}."),
            "Mend it in a pull request. Until then the defaults apply, and only admins acknowledge.",
        ),
        Ok(policy) if !policy.enforce => Check::warn("policy", "`enforce` is false, so the check always passes.")
            .with_fix("Set `enforce: true` in `.plangate.yml`."),
        Ok(policy) => {
            Check::pass("policy", phrase!("Valid, and lists {}.", Phrase::count(policy.plans.len(), "plan", "plans")))
        }
    }
}

pub async fn checks(forge: &Arc<dyn Forge>, repo: &Repo, chosen: Option<u64>) -> forge::Result<Vec<Check>> {
    let numbers = match chosen {
        Some(number) => vec![number],
        None => forge.pulls(repo, Pulls::Latest).await?.iter().map(|pull| pull.number).collect(),
    };
    let bot = Bot::new(vec![forge.clone()], Options::default());
    for number in numbers {
        let Some(pull) = forge.pull(repo, number).await? else { continue };
        let inputs = bot.inputs(forge.kind(), repo, &pull).await?;
        if !inputs.plans.is_empty() || !inputs.gaps.is_empty() || !inputs.awaited.is_empty() {
            return Ok(judge(&inputs, &pull));
        }
    }
    let text = match chosen {
        Some(number) => format!("There is no pull request {number} with Terraform in it."),
        None => "No recent pull request has Terraform in it.".into(),
    };
    Ok(vec![Check::warn("plans", text).with_fix(TRY_ONE)])
}

fn judge(inputs: &Inputs, pull: &Pull) -> Vec<Check> {
    let number = pull.number;
    let names = |is_wanted: &dyn Fn(&NamedPlan) -> bool| {
        Some(Phrase::list(inputs.plans.iter().filter(|plan| is_wanted(plan)).map(|plan| code(&plan.name.full))))
            .filter(|names| !names.is_empty())
    };
    let expected = &inputs.policies.in_force.plans;
    let mut checks = Vec::new();
    if let Some(found) = names(&|_| true) {
        checks.push(Check::pass("plans", format!("Pull request {number} has {found}.")));
    }
    for gap in &inputs.gaps {
        // A closed one may be older than the installation, or than its artifacts' retention.
        checks.push(match pull.open {
            true => Check::fail("plans", format!("Pull request {number}: {}", gap.cause), &gap.remedy),
            false => {
                Check::warn("plans", format!("Pull request {number}, now closed: {}", gap.cause)).with_fix(TRY_ONE)
            }
        });
    }
    if !inputs.awaited.is_empty() {
        let text = format!("Pull request {number} still waits for {}.", Phrase::list(inputs.awaited.iter().cloned()));
        checks.push(Check::warn("plans", text).with_fix("Run this again once its CI has finished."));
    }
    if let Some(unlisted) =
        names(&|plan| !expected.is_empty() && expected.iter().all(|listed| listed.name != plan.name.full))
    {
        let text = phrase!("The policy does not list {}, so the gate can open without that.", unlisted);
        checks.push(Check::warn("plans", text).with_fix("Add each under `plans`, with exactly that name."));
    }
    if let Some(raw) = names(&|plan| !plan.plan.scrubbed) {
        let text = phrase!("Uploaded unscrubbed: {}. Whoever can download the artifact can read its secrets.", raw);
        checks.push(
            Check::warn("plans", text)
                .with_fix("Upload the output of `terraform show -json tfplan | plangate scrub -`."),
        );
    }
    checks
}
