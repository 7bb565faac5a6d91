//! Addresses of resource instances, such as `module.app["eu"].aws_instance.web[0]`.

use std::fmt::{self, Display, Write};
use std::sync::Arc;

use super::Text;

/// The address as the plan spells it, which is also how HCL spells it.
///
/// Any text is accepted: a destruction at an address that we cannot take apart must still be shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    text: Arc<str>,
    block_start: usize,
    block_end: usize,
}

/// The key of a `count` or `for_each` instance. Shown as `[0]` or `["name"]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key {
    Index(u64),
    Name(Text),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModuleStep<'a> {
    pub name: &'a str,
    pub key: Option<Key>,
}

impl Address {
    pub fn new(text: &str) -> Self {
        let mut rest = text;
        while let Some((_, _, after)) = split_module(rest) {
            rest = after;
        }
        let block_start = text.len() - rest.len();
        Self { text: text.into(), block_start, block_end: block_start + rest.find('[').unwrap_or(rest.len()) }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The module instance, `module.app["eu"]`; empty at the root.
    pub fn module(&self) -> &str {
        &self.text[..self.block_start.saturating_sub(1)]
    }

    /// The module calls that lead here, outermost first.
    pub fn modules(&self) -> impl Iterator<Item = ModuleStep<'_>> {
        let mut rest = &*self.text;
        std::iter::from_fn(move || {
            let (name, key, after) = split_module(rest)?;
            rest = after;
            Some(ModuleStep { name, key: Key::parse(key) })
        })
    }

    /// The block within its module: `aws_instance.web` or `data.aws_ami.base`.
    pub fn block(&self) -> &str {
        &self.text[self.block_start..self.block_end]
    }

    /// The block's last label, `web`.
    pub fn name(&self) -> &str {
        self.block().rsplit('.').next().unwrap_or_default()
    }

    pub fn resource_type(&self) -> &str {
        self.block().rsplit('.').nth(1).unwrap_or_default()
    }

    /// False for data sources and ephemeral resources.
    pub fn is_managed(&self) -> bool {
        !matches!(self.block().rsplit('.').nth(2), Some("data" | "ephemeral"))
    }

    pub fn key(&self) -> Option<Key> {
        Key::parse(&self.text[self.block_end..])
    }

    /// All but the last key: `module.app["eu"].aws_instance.web`.
    pub fn without_key(&self) -> &str {
        &self.text[..self.block_end]
    }

    /// With no key at all, as `depends_on` has it: `module.app.aws_instance.web`.
    pub fn in_configuration(&self) -> String {
        self.modules().flat_map(|step| ["module.", step.name, "."]).chain([self.block()]).collect()
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Splits `module.NAME[KEY].REST`; the key keeps its brackets, and may be empty.
fn split_module(text: &str) -> Option<(&str, &str, &str)> {
    let text = text.strip_prefix("module.")?;
    let (name, rest) = text.split_at(text.find(['.', '['])?);
    let (key, rest) = Key::split(rest).unwrap_or(("", rest));
    Some((name, key, rest.strip_prefix('.')?))
}

impl Key {
    /// Splits a leading `[…]` from what follows it.
    pub fn split(text: &str) -> Option<(&str, &str)> {
        let (mut quoted, mut escaped) = (false, false);
        let end = text.strip_prefix('[')?.bytes().position(|byte| {
            let closes = byte == b']' && !quoted;
            quoted ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            closes
        })?;
        Some(text.split_at(end + 2))
    }

    /// Reads `[0]` or `["name"]`.
    pub fn parse(text: &str) -> Option<Self> {
        let inner = text.strip_prefix('[')?.strip_suffix(']')?;
        match inner.strip_prefix('"') {
            Some(quoted) => unescape(quoted.strip_suffix('"')?).map(Self::Name),
            None => inner.parse().ok().map(Self::Index),
        }
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => {
                f.write_char('[')?;
                write_quoted(f, &name.replace("${", "$${").replace("%{", "%%{"))?;
                f.write_char(']')
            }
        }
    }
}

fn unescape(text: &str) -> Option<Text> {
    let text = text.replace("$${", "${").replace("%%{", "%{");
    let (mut chars, mut plain) = (text.chars(), Text::default());
    while let Some(c) = chars.next() {
        plain.push(match (c == '\\').then(|| chars.next()) {
            None => c,
            Some(escape) => match escape? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                unicode @ ('u' | 'U') => {
                    let digits: String = chars.by_ref().take(if unicode == 'u' { 4 } else { 8 }).collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                other => other,
            },
        });
    }
    Some(plain)
}

/// Quotes as JSON does, which HCL reads too.
pub(super) fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", c.escape_default())?,
            _ if c.is_control() => write!(f, "\\u{:04x}", u32::from(c))?,
            _ => f.write_char(c)?,
        }
    }
    f.write_char('"')
}
