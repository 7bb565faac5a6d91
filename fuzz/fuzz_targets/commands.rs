#![no_main]

use plangate::gate::{Command, commands};

libfuzzer_sys::fuzz_target!(|body: &str| {
    std::hint::black_box(commands(body));

    let quoted: String = body.split(['\n', '\r']).map(|line| format!("> {line}\n")).collect();
    assert!(!commands(&quoted).iter().any(|command| matches!(command, Command::Ack { .. })));
});
