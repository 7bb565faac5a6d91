//! A cascade that branches, as a small Mermaid graph.

use itertools::Itertools;

use super::entry::Entry;
use super::{Fence, gather};
use crate::plan::Address;
use crate::report::markup::clip;

const MOST_NODES: usize = 12;

/// The instances of one block share a node. None for a chain, which a list tells as well, or for a tangle.
pub fn draw(root: &Address, followers: &[Entry]) -> Option<Fence> {
    let lost = followers.iter().filter_map(|entry| entry.lost);
    let blocks = gather(lost, |lost| lost.resource.address.without_key());
    if blocks.len() >= MOST_NODES {
        return None;
    }
    let node = |address: &Address| match address == root {
        true => Some(0),
        false => blocks
            .iter()
            .position(|block| block[0].resource.address.without_key() == address.without_key())
            .map(|n| n + 1),
    };
    // A parent that is not destroyed has no node, so the dotted edge from the root passes through it.
    let edges = blocks.iter().zip(1..).flat_map(|(block, child): (_, usize)| {
        let parents = block.iter().map(|lost| lost.cause.follows.and_then(node));
        parents.map(move |parent| parent.map_or((0, "-.->", child), |parent| (parent, "-->", child)))
    });
    let edges = edges.filter(|(parent, _, child)| parent != child).unique().collect_vec();
    if edges.iter().map(|(parent, ..)| parent).all_unique() {
        return None;
    }

    let mut lines = vec!["flowchart LR".to_owned(), format!("  n0[\"{}\"]", label(root, 1))];
    for (block, number) in blocks.iter().zip(1..) {
        lines.push(format!("  n{number}(\"{}\")", label(&block[0].resource.address, block.len())));
    }
    lines.extend(edges.iter().map(|(parent, arrow, child)| format!("  n{parent} {arrow} n{child}")));
    lines.push("  style n0 stroke:#cf222e,stroke-width:3px".into());
    Some(Fence::new("mermaid", lines))
}

/// The block's name alone keeps the graph narrow; the list above it has the addresses.
fn label(address: &Address, instances: usize) -> String {
    let name = match instances {
        1 => address.as_str()[address.without_key().len() - address.block().len()..].to_owned(),
        _ => format!("{} ×{instances}", address.block()),
    };
    // Mermaid reads Markdown and HTML in a label, even after decoding its own escapes.
    let safe = |c: char| match c {
        '[' => '(',
        ']' => ')',
        _ if c.is_alphanumeric() || matches!(c, '_' | '.' | '-' | ' ' | '×' | '…') => c,
        _ => '?',
    };
    clip(&name, 60).chars().filter(|c| *c != '"').map(safe).collect()
}
