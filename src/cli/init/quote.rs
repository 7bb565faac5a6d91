//! Keeps a repository's paths as text, in each language that a CI file mixes.

use std::fmt::Write;

/// A YAML string on one line.
pub fn yaml(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' => write!(quoted, "\\{c}"),
            _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') => {
                write!(quoted, "\\u{:04x}", u32::from(c))
            }
            _ => write!(quoted, "{c}"),
        };
    }
    quoted + "\""
}

/// One word of `TF_CLI_ARGS`, which Terraform splits as a shell would.
pub fn word(text: &str) -> String {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// A workflow's value, in which `${{` would start an expression.
pub fn workflow_value(text: &str) -> String {
    yaml(&text.replace("${{", "${{ '${{' }}"))
}

/// A GitLab variable's value, in which `$` would name another.
pub fn gitlab_value(text: &str) -> String {
    yaml(&text.replace('$', "$$"))
}

/// Part of a workflow's filter.
pub fn workflow_glob(text: &str) -> String {
    escape(text, r"\*?+[]!").replace("${{", "*{{")
}

/// Part of a pattern in `rules:changes`, which has no escape for `$`.
pub fn gitlab_glob(text: &str) -> String {
    escape(text, r"\*?[]{}").replace('$', "?")
}

fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
