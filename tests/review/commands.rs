//! Commands as people type them.

use plangate::gate::{Command, commands};

const FIRST: &str = "k7m2qx4vt5bnw3ra";
const SECOND: &str = "aaaabbbbccccdddd";

fn ack(codes: &[&str], reason: Option<&str>) -> Vec<Command> {
    vec![Command::Ack {
        codes: codes.iter().map(|code| code.parse().unwrap()).collect(),
        reason: reason.map(Into::into),
    }]
}

#[test]
fn an_acknowledgement_counts_however_it_is_typed() {
    for body in [
        "/plangate ack ONE TWO it is empty",
        "Checked.\r\n\r\n/plangate ack ONE TWO it is empty\r\n",
        "\u{feff}  /PlanGate ACK ONE,TWO: it is empty",
        "/plangate\u{a0}ack `ONE`, `TWO` - it is empty",
        "/plangate ack ONE\nTWO\nit is\nempty\n\nSent from a phone",
        "/plangate ack ONE TWO\n\nit is empty\n\nOn Friday, plangate wrote:\n> /plangate ack bbbbbbbbbbbbbbbb",
        "> Is it safe?\n\n/plangate ack ONE TWO it is empty",
        "/plangate ack ONE TWO it is empty\n\n-----Original Message-----\n/plangate ack bbbbbbbbbbbbbbbb",
    ] {
        let body = body.replace("ONE", &FIRST.to_uppercase()).replace("TWO", SECOND);
        assert_eq!(commands(&body), ack(&[FIRST, SECOND], Some("it is empty")), "{body}");
    }
    assert_eq!(commands(&format!("/plangate ack {FIRST}.")), ack(&[FIRST], None));
}

#[test]
fn what_is_quoted_or_hidden_says_nothing() {
    for body in [
        "> LINE",
        "> Should I post this?\nLINE",
        "> ```\n> LINE\n> ```",
        ">>>\n\nLINE\n\n>>>",
        "<!--\nLINE\n-->",
        "Fine <!-- or\nLINE\n--> by me",
        "<blockquote>\n\nLINE\n\n</blockquote>",
        "<pre>\n\nLINE",
        "Do not post LINE yet",
        "No.\n\n________________________________\nFrom: plangate\n\nLINE",
        "[link](x \"title\nLINE\n\")",
        "[hidden]: x '\nLINE\n'",
        "~~never mind\nLINE~~",
    ] {
        assert_eq!(commands(&body.replace("LINE", &format!("/plangate ack {FIRST}"))), [], "{body}");
    }
}

#[test]
fn a_near_miss_gets_an_answer() {
    for body in ["```\nLINE\n```", "~~~text\nLINE", "    LINE", "`LINE`"] {
        assert_eq!(commands(&body.replace("LINE", &format!("/plangate ack {FIRST}"))), [Command::InCode], "{body}");
    }
    for body in ["/plangate", "/plangate ack", "/plangate ack k7m2", "/plangate approve k7m2qx4vt5bnw3ra"] {
        assert_eq!(commands(body), [Command::Malformed], "{body}");
    }
    assert_eq!(commands("/plangate help\n/plangate refresh\n/plangates"), [Command::Help, Command::Refresh]);
}

#[test]
fn a_code_on_a_later_line_counts_only_where_the_command_goes_on() {
    let wrapped = format!("/plangate ack {FIRST} {FIRST} {FIRST}\n{SECOND} it is empty");
    assert_eq!(commands(&wrapped), ack(&[FIRST, FIRST, FIRST, SECOND], Some("it is empty")));
    assert_eq!(commands(&format!("/plangate ack\n{FIRST}\n{SECOND}")), ack(&[FIRST, SECOND], None));
    let objection = format!("{SECOND} must wait");
    for (start, codes) in [(format!("{FIRST}\n"), &[FIRST][..]), (format!("{FIRST} {FIRST} {FIRST}\n\n"), &[FIRST; 3])]
    {
        assert_eq!(commands(&format!("/plangate ack {start}{objection}")), ack(codes, Some(&objection)));
    }
}
