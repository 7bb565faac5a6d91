//! What opens the gate, why an attempt did not, and the commands.

use itertools::Itertools;

use super::{Next, Room, Section, Table};
use crate::assess::Assessment;
use crate::gate::{Gate, Hold, HoldKind};
use crate::report::text::{Noun, Text, code, link, strong, text};
use crate::report::{Setting, Venue};

pub fn next(assessment: &Assessment, setting: &Setting, room: &mut Room) -> Option<Next> {
    let gate = &assessment.gate;
    let open: Vec<&Hold> = gate.holds.iter().filter(|hold| hold.accepted.is_none()).collect();
    if open.is_empty() || !gate.enforced {
        return None;
    }
    let coded = open.iter().filter(|hold| hold.code.is_some()).count();
    let only_a_run = text!("A plan that is out of date cannot be acknowledged: only a new run replaces it.");
    if gate.codes_to_paste.is_empty() {
        return Some(Next { text: only_a_run, command: None, notes: Vec::new() });
    }

    let are_losses = open.iter().all(|hold| hold.kind == HoldKind::Destruction || hold.code.is_none());
    let condition = match are_losses {
        true => Noun("If this loss is intended", "If these losses are intended").form(coded),
        false => "To go ahead without a fix",
    };
    // Away from a pull request, a hold on a plan has a code that the pull request would not know.
    let by_flag = setting.venue == Venue::Local && !are_losses;
    let mut notes = Vec::new();
    let text = match setting.venue {
        _ if by_flag => text!("{}, run the command again with:", condition),
        Venue::BeforeApply => {
            notes.push(text!("Then run this job again. Where there is no pull request, give the codes to `--ack`."));
            text!("{}, {} comments this line on the merged pull request, then the reason:", condition, &gate.who)
        }
        Venue::MergeGroup => {
            notes.push(text!("Then add the pull request to the queue again."));
            text!("{}, {} comments this line on the pull request, then the reason:", condition, &gate.who)
        }
        _ => text!("{}, {} comments this line, then the reason:", condition, &gate.who),
    };
    if setting.venue == Venue::Local && !by_flag {
        notes.push(text!("On the command line, `--ack CODE` does the same."));
    }
    notes.extend(setting.retry_url.as_deref().map(|url| text!("Then {}.", link("retry the gate job", Some(url)))));

    let words = gate.codes_to_paste.iter().map(|code| if by_flag { format!("--ack {code}") } else { code.to_string() });
    let mut shown = room.keeping(room.left() / 5, |room| room.fill(words.clone()));
    if shown.is_empty() {
        shown.extend(words.take(1));
    }
    if gate.codes_to_paste.len() < coded {
        notes
            .push(text!("There are {} holds, so one code stands for all those of a plan, exactly as they are.", coded));
    }
    if shown.len() < gate.codes_to_paste.len() {
        let rest = Noun("more code follows", "more codes follow").count(gate.codes_to_paste.len() - shown.len());
        notes.push(text!("{} here once these are accepted.", rest));
    }
    notes.extend((coded < open.len()).then_some(only_a_run));
    let command = (!by_flag).then_some("/plangate ack").into_iter().chain(shown.iter().map(String::as_str)).join(" ");
    Some(Next { text, command: Some(command), notes })
}

/// The newest few.
pub fn refusals(gate: &Gate, room: &mut Room) -> Option<Section> {
    let newest = gate.refusals.iter().rev().take(room.readable(5));
    let mut notes = room.fill(newest.map(|refusal| {
        let comment = link("the comment", refusal.url.as_deref());
        text!("🚫 {} {} by {}: {}.", strong("Not counted:"), comment, code(&refusal.by), &refusal.why)
    }));
    notes.reverse();
    room.leave_out(gate.refusals.len() - notes.len(), Noun("earlier attempt", "earlier attempts"));
    Section { notes, ..Section::default() }.unless_empty()
}

pub fn help(gate: &Gate, room: &mut Room) -> Option<Section> {
    gate.help_asked.then_some(())?;
    let commands = [
        (
            "`/plangate ack CODE [CODE…] [reason]`",
            text!("Accepts the holds with these codes. It counts from {}.", &gate.who),
        ),
        ("`/plangate refresh`", text!("Reads the plans and comments again.")),
        ("`/plangate help`", text!("Shows this table.")),
    ];
    let rows = commands.into_iter().map(|(command, effect)| vec![command.into(), effect]).collect();
    room.admit(Section {
        title: Some(text!("Commands")),
        notes: vec![text!(
            "Write a command at the start of a line, outside quotes and code. An edited comment does not count, \
             and deleting a comment withdraws it."
        )],
        tables: vec![Table::new(["Comment", "Effect"].map(Text::from).into(), rows)],
        ..Section::default()
    })
}
