//! Identifiers that a cloud makes up. They differ between any two environments, and tell the reader nothing.

/// A quick test that rules out most text.
pub(super) fn may_be_in(text: &str) -> bool {
    text.as_bytes().split(|byte| !byte.is_ascii_hexdigit()).any(|digits| digits.len() >= 8)
}

/// The text with its identifiers taken out, and those identifiers.
pub(super) fn split(text: &str) -> (String, Vec<&str>) {
    let (mut rest, mut identifiers) = (String::with_capacity(text.len()), Vec::new());
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '-';
    for piece in text.split_inclusive(|c| !is_in_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        let kept = word.len() - identifier_length(word);
        rest.extend([&word[..kept], &piece[word.len()..]]);
        identifiers.extend(Some(&word[kept..]).filter(|identifier| !identifier.is_empty()));
    }
    (rest, identifiers)
}

/// Of the identifier that ends a word: a UUID, an account or project number, the digits of `subnet-0a1b2c3d`.
fn identifier_length(word: &str) -> usize {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (kind, last) = word.rsplit_once('-').unwrap_or(("", word));
    if word.len() == 36 && word.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && word.split('-').all(is_hex) {
        return word.len();
    }
    let is_number = last.len() == 12 && last.bytes().all(|byte| byte.is_ascii_digit());
    if is_number || matches!(last.len(), 8 | 17) && is_hex(last) && AWS_KINDS.contains(&kind) { last.len() } else { 0 }
}

/// Not `ami` or `snap`: which image an environment runs is somebody's choice.
const AWS_KINDS: [&str; 20] = [
    "acl",
    "eipalloc",
    "eni",
    "fs",
    "fsap",
    "i",
    "igw",
    "lt",
    "nat",
    "pcx",
    "pl",
    "rtb",
    "sg",
    "subnet",
    "tgw",
    "tgw-attach",
    "vgw",
    "vol",
    "vpc",
    "vpce",
];

/// For where the plan does not show what the code sets.
pub(super) fn is_usually_assigned(attribute: &str) -> bool {
    const ENDINGS: [&str; 17] = [
        "id",
        "ids",
        "arn",
        "at",
        "time",
        "timestamp",
        "date",
        "etag",
        "fingerprint",
        "self_link",
        "uid",
        "url",
        "uri",
        "endpoint",
        "fqdn",
        "ip",
        "dns_name",
    ];
    let ends_with =
        |ending: &&str| attribute.strip_suffix(ending).is_some_and(|start| start.is_empty() || start.ends_with('_'));
    ENDINGS.iter().any(ends_with) || matches!(attribute, "project" | "address" | "status" | "state" | "generation")
}
