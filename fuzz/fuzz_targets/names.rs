#![no_main]

use std::collections::BTreeSet;
use std::sync::Arc;

use plangate::discover::{Contents, RunMarks, Upload, lasting_name, name_plans};
use plangate::policy::Policy;

// Each line is an artifact's name, then the paths in it, with tabs between.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let marks = RunMarks { commits: vec!["3f2a9c1d".into()], id: Some(812), attempt: Some(2), pull: Some(7) };
    let upload = |line: &str| {
        let mut fields = line.split('\t');
        let name = fields.next().unwrap_or_default().to_owned();
        std::hint::black_box(lasting_name(&name, &marks));
        let files = fields.map(|path| (path.to_owned(), Ok(Arc::default()))).collect();
        Upload { name, contents: Arc::new(Contents { files, weight: 0 }), run: None, marks: marks.clone(), is_named: false }
    };
    let uploads: Vec<_> = text.lines().map(upload).collect();
    let (plans, _) = name_plans(&uploads, &Policy::default());
    let names: BTreeSet<_> = plans.iter().map(|plan| &plan.name.full).collect();
    assert_eq!(names.len(), uploads.iter().map(|upload| upload.contents.files.len()).sum::<usize>());
});
