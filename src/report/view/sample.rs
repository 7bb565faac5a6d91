//! Views that take every branch of a template, for trying a team's own before a pull request depends on it.

use super::{Banner, Card, Fact, Fence, Fold, Footer, Next, Section, Table, Totals, Unprotected, View};
use crate::gate::Verdict;
use crate::report::text::Text;

impl View {
    pub fn samples() -> impl Iterator<Item = Self> {
        [Verdict::Blocked, Verdict::Waiting, Verdict::Passed].into_iter().flat_map(|state| [full(state), bare(state)])
    }
}

fn bare(state: Verdict) -> View {
    View {
        verdict: Banner { state, icon: "✅", title: "sample".into(), notes: Vec::new() },
        totals: Totals::default(),
        holds: Vec::new(),
        unprotected: Unprotected::default(),
        minor: None,
        next: None,
        refusals: None,
        help: None,
        counts: None,
        findings: None,
        environments: Vec::new(),
        changes: Vec::new(),
        footer: Footer::default(),
    }
}

/// Each list holds a part with everything and a part with nothing.
fn full(state: Verdict) -> View {
    let text = || Text::from("sample");
    let texts = || vec![text()];
    let fence = || Some(Fence::new("hcl", ["sample"]));
    let facts = vec![Fact { items: texts(), snippet: fence(), ..Fact::new(text(), text()) }, Fact::default()];
    let table = Table { caption: Some(text()), ..Table::new(texts(), vec![texts(), vec![Text::default()]]) };
    let tables = vec![table.clone(), Table::default()];
    let fold = Fold { summary: text(), facts: facts.clone(), tables: tables.clone(), items: texts(), diff: fence() };
    let folds = vec![fold, Fold::default()];
    let card = Card { icon: "🔒", head: text(), facts, graph: fence(), table: Some(table), folds: folds.clone() };
    let section = Section { title: Some(text()), notes: texts(), tables, items: texts(), folds: folds.clone() };
    View {
        verdict: Banner { state, icon: "⛔", title: text(), notes: texts() },
        totals: Totals::ones(),
        holds: vec![card.clone(), Card::default()],
        unprotected: Unprotected { title: Some(text()), cards: vec![card, Card::default()] },
        minor: Some(section.clone()),
        next: Some(Next {
            text: text(),
            command: (state == Verdict::Blocked).then(|| "sample".into()),
            notes: texts(),
        }),
        refusals: Some(section.clone()),
        help: Some(section.clone()),
        counts: Some(section.clone()),
        findings: Some(section.clone()),
        environments: vec![section, Section::default()],
        changes: folds,
        footer: Footer { left_out: Some(text()), reviewed: Some(text()) },
    }
}
