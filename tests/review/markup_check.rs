//! Reads a comment as a forge does, with a real parser of GitHub's Markdown.

use comrak::nodes::NodeValue;
use comrak::{Arena, Options, parse_document};
use plangate::assess::{Inputs, assess};
use plangate::gate::commands;
use plangate::report::{Setting, Templates, Venue};

pub const FORGE: &str = "https://forge.example/acme/infra/";

pub fn on_pull_request() -> Setting {
    Setting { venue: Venue::PullRequest, ..Setting::default() }
}

pub fn comment(inputs: &Inputs, setting: &Setting) -> String {
    Templates::default().markdown(&assess(inputs), setting)
}

#[derive(Debug, Default)]
pub struct Parsed {
    /// Every block, in order, by its kind.
    pub blocks: Vec<&'static str>,
    /// The text outside code.
    pub prose: String,
    pub code_spans: Vec<String>,
}

/// Panics unless the comment is whole, and nothing in it acts but plangate's own markup.
#[track_caller]
pub fn parse(markdown: &str) -> Parsed {
    let mut options = Options::default();
    let extension = &mut options.extension;
    (extension.table, extension.autolink, extension.strikethrough) = (true, true, true);
    (extension.alerts, extension.math_dollars, extension.tasklist) = (true, true, true);
    let arena = Arena::new();
    let (mut parsed, mut open_folds) = (Parsed::default(), 0);
    for node in parse_document(&arena, markdown, &options).descendants() {
        match &node.data().value {
            NodeValue::Text(text) => parsed.prose.push_str(text),
            NodeValue::Code(code) => parsed.code_spans.push(code.literal.clone()),
            NodeValue::Link(link) => assert!(link.url.starts_with(FORGE), "a link to {}:\n{markdown}", link.url),
            NodeValue::HtmlInline(tag) => assert!(["<sub>", "</sub>"].contains(&tag.as_str()), "{tag}:\n{markdown}"),
            NodeValue::HtmlBlock(html) => {
                open_folds += html_block(html.literal.trim_end(), &mut parsed.prose);
                assert!((0..=1).contains(&open_folds), "{markdown}");
                parsed.blocks.push("html");
            }
            NodeValue::CodeBlock(block) => {
                assert!(block.fenced && block.closed, "{markdown}");
                parsed.blocks.push("fence");
            }
            NodeValue::Heading(_) => parsed.blocks.push("heading"),
            NodeValue::Alert(_) => parsed.blocks.push("alert"),
            NodeValue::Table(_) => parsed.blocks.push("table"),
            NodeValue::TableRow(_) => parsed.blocks.push("row"),
            NodeValue::Item(_) => parsed.blocks.push("item"),
            NodeValue::Paragraph => parsed.blocks.push("paragraph"),
            NodeValue::Document
            | NodeValue::List(_)
            | NodeValue::TableCell
            | NodeValue::Strong(_)
            | NodeValue::Emph(_) => {}
            other => panic!("{other:?}:\n{markdown}"),
        }
    }
    assert_eq!(open_folds, 0, "{markdown}");
    // A cell that was split, or a span or emphasis that did not close, leaves its marks in the prose.
    assert!(!parsed.prose.contains(['@', '#', '`', '|', '*', '<', '[', '$', '!']), "{}\n\n{markdown}", parsed.prose);
    assert!(!markdown.lines().any(|line| line.trim_start().starts_with('/')), "{markdown}");
    assert!(!markdown.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{markdown:?}");
    assert_eq!(commands(markdown), [], "{markdown}");
    parsed
}

/// How many folds it opens.
fn html_block(html: &str, prose: &mut String) -> i32 {
    assert!(!html.contains('\n'), "{html}");
    if let Some(summary) = html.strip_prefix("<details><summary>").and_then(|rest| rest.strip_suffix("</summary>")) {
        for (position, part) in summary.replace("</code>", "<code>").split("<code>").enumerate() {
            assert!(!part.contains(['<', '>']), "{html}");
            prose.push_str(if position % 2 == 0 { part } else { "" });
        }
        return 1;
    }
    assert!(html == "</details>" || html.starts_with("<!-- plangate") && html.matches('>').count() == 1, "{html}");
    -i32::from(html == "</details>")
}
