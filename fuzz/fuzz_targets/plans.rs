#![no_main]

use std::io::sink;
use std::sync::{Arc, LazyLock};

use plangate::assess::{Inputs, assess};
use plangate::discover::{NamedPlan, PlanName};
use plangate::report::{self, Setting, Templates};
use plangate::plan;
use plangate::policy::Policy;

static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| Templates::new(Vec::new()).unwrap());

// Whatever reads as a plan is also scrubbed, read again, compared with itself and rendered.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(original) = plan::read(bytes).ok().and_then(|plans| plans.into_iter().next()) else { return };
    let mut scrubbed = Vec::new();
    plan::scrub(&original, &mut scrubbed).unwrap();
    let again = plan::read(&scrubbed).unwrap().remove(0);

    let named = |(name, plan)| NamedPlan { name: PlanName::new(name, &Policy::default()), plan: Arc::new(plan), run: None };
    let inputs = Inputs { plans: [("dev", original), ("prod", again)].map(named).into(), ..Inputs::default() };
    let assessment = assess(&inputs);
    assert_eq!(assessment.reviews[0].counts, assessment.reviews[1].counts);
    std::hint::black_box(TEMPLATES.markdown(&assessment, &Setting::default()));
    report::text(&assessment, &Setting::default(), &mut sink()).unwrap();
    report::json(&assessment, &mut sink()).unwrap();
});
