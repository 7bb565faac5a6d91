//! Commands in comments. Only what a person says in their own voice counts: nothing quoted, hidden or set as code.

use itertools::Itertools;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::Code;

const PREFIX: &str = "/plangate";
const LONGEST_REASON: usize = 300;
/// No mail program wraps a shorter line to make room for a code.
const SHORTEST_WRAPPED: usize = 45;

/// What a comment asks of plangate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Ack {
        codes: Vec<Code>,
        reason: Option<String>,
    },
    Help,
    Refresh,
    /// An acknowledgement that is formatted as code. It does not count, and its writer is told so.
    InCode,
    /// Starts with `/plangate` and is none of the above.
    Malformed,
}

/// From a line that can speak to one that cannot.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Voice {
    Own,
    Code,
    Quoted,
}

pub fn commands(body: &str) -> Vec<Command> {
    let body = body.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{feff}', '\u{200b}'], "");
    let lines = voiced_lines(&body);
    let command = |(index, (voice, line)): (usize, &(Voice, &str))| match voice {
        Voice::Own => {
            let following =
                lines[index + 1..].iter().take_while(|(voice, line)| *voice == Voice::Own && arguments(line).is_none());
            Some(parse(arguments(line)?, following.map(|(_, line)| *line)))
        }
        Voice::Code => {
            let command = parse(arguments(line.trim_matches('`'))?, std::iter::empty());
            matches!(command, Command::Ack { .. }).then_some(Command::InCode)
        }
        Voice::Quoted => None,
    };
    lines.iter().enumerate().filter_map(command).collect()
}

/// What follows `/plangate` at the start of a line.
fn arguments(line: &str) -> Option<&str> {
    let (word, rest) = split_word(line);
    word.eq_ignore_ascii_case(PREFIX).then_some(rest)
}

fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}

/// Mail programs wrap long lines, so codes and the reason may go on in the lines that follow.
fn parse<'a>(arguments: &'a str, following: impl Iterator<Item = &'a str>) -> Command {
    let (verb, rest) = split_word(arguments);
    match verb.trim_end_matches([':', '.', ',']).to_ascii_lowercase().as_str() {
        "help" => return Command::Help,
        "refresh" => return Command::Refresh,
        "ack" | "acknowledge" => {}
        _ => return Command::Malformed,
    }
    let text = [rest].into_iter().chain(following).join("\n");
    let (mut codes, mut rest) = (Vec::new(), text.as_str());
    let (mut indent, mut is_wrapped) = (PREFIX.len() + 1 + verb.len(), false);
    for line in text.split_inclusive('\n') {
        let (found, after) = leading_codes(line);
        let is_only_codes = after.trim().is_empty();
        // A later line that does not go on with the command is a sentence about a code, which may well say no.
        let goes_on = !found.is_empty() && (is_only_codes || is_wrapped);
        if !codes.is_empty() && !goes_on {
            break;
        }
        codes.extend(found);
        if !is_only_codes {
            rest = &rest[line.len() - after.len()..];
            break;
        }
        rest = &rest[line.len()..];
        is_wrapped = std::mem::take(&mut indent) + line.len() >= SHORTEST_WRAPPED;
    }
    let paragraph = rest.trim_start_matches(|c: char| c.is_whitespace() || ",:-–—".contains(c)).split("\n\n").next();
    let reason: String =
        paragraph.unwrap_or_default().split_whitespace().join(" ").chars().take(LONGEST_REASON).collect();
    if codes.is_empty() {
        Command::Malformed
    } else {
        Command::Ack { codes, reason: reason.contains(char::is_alphanumeric).then_some(reason) }
    }
}

/// The codes with which a line starts, and the rest of it.
fn leading_codes(mut line: &str) -> (Vec<Code>, &str) {
    let is_separator = |c: char| c.is_whitespace() || ",;:.`'\"‘’“”*".contains(c);
    let mut codes = Vec::new();
    loop {
        let start = line.trim_start_matches(is_separator);
        let (word, after) = start.split_at(start.find(is_separator).unwrap_or(start.len()));
        let Ok(code) = word.parse() else { return (codes, line) };
        codes.push(code);
        line = after.trim_start_matches(|c: char| !c.is_whitespace() && is_separator(c));
    }
}

/// Each line, trimmed, with the voice in which it starts.
fn voiced_lines(body: &str) -> Vec<(Voice, &str)> {
    let starts: Vec<usize> = (body.split('\n'))
        .scan(0, |offset, line| {
            let start = *offset + line.len() - line.trim_start().len();
            *offset += line.len() + 1;
            Some(start)
        })
        .collect();
    let mut lines: Vec<_> = body.split('\n').map(|line| (Voice::Own, line.trim())).collect();
    let mut set = |range: std::ops::Range<usize>, voice: Voice| {
        let within =
            starts.partition_point(|start| *start < range.start)..starts.partition_point(|start| *start < range.end);
        lines[within].iter_mut().filter(|(present, _)| *present < voice).for_each(|(present, _)| *present = voice);
    };
    let (mut quoted_until, mut open_tags, mut opened_at) = (0, 0usize, 0);
    let events = Parser::new_ext(body, Options::ENABLE_STRIKETHROUGH).into_offset_iter();
    events.reference_definitions().iter().for_each(|(_, definition)| set(definition.span.clone(), Voice::Quoted));
    for (event, range) in events {
        match event {
            Event::Start(
                Tag::BlockQuote(_) | Tag::HtmlBlock | Tag::Link { .. } | Tag::Image { .. } | Tag::Strikethrough,
            ) if range.start >= quoted_until => {
                quoted_until = range.end;
                set(range, Voice::Quoted);
            }
            Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => set(range, Voice::Code),
            // A blank line ends an HTML block for the parser, but not the element for the reader.
            Event::Html(html) | Event::InlineHtml(html) => {
                let html = html.to_ascii_lowercase();
                let count = |start: &str| -> usize {
                    ["blockquote", "pre", "code"].iter().map(|tag| html.matches(&format!("{start}{tag}")).count()).sum()
                };
                if open_tags == 0 {
                    opened_at = range.start;
                }
                open_tags = (open_tags + count("<")).saturating_sub(count("</"));
                if open_tags == 0 {
                    set(opened_at..range.end, Voice::Quoted);
                }
            }
            _ => {}
        }
    }
    if open_tags > 0 {
        set(opened_at..body.len(), Voice::Quoted);
    }
    mark_quotes_beyond_markdown(&mut lines);
    lines
}

/// GitLab quotes between lines of `>>>`, and some mail programs append the earlier message with no mark on its lines.
fn mark_quotes_beyond_markdown(lines: &mut [(Voice, &str)]) {
    let (mut fenced, mut forwarded) = (false, false);
    for (voice, line) in lines {
        fenced ^= line.starts_with(">>>")
            && line.trim_start_matches('>').split_whitespace().all(|word| word.starts_with("[!"));
        forwarded |= line.starts_with("________")
            || (line.starts_with("---") && line.trim_matches(['-', ' ']).to_lowercase().ends_with(" message"))
            || (line.trim_start_matches('*').starts_with("From:") && line.contains('@'));
        if fenced || forwarded {
            *voice = Voice::Quoted;
        }
    }
}
