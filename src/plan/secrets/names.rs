//! Which names tell of a secret. Plans from before 0.15 mark nothing, and later ones miss what a provider does not mark.

use crate::plan::Value;

/// Whether a key ends in a credential's name, in any letter case and with any separators: `db_password`, `apiKey`.
pub fn is_credential(key: &str) -> bool {
    const ENDINGS: &[&[u8]] = &[
        b"password",
        b"passwords",
        b"passwd",
        b"pass",
        b"pwd",
        b"passphrase",
        b"secret",
        b"token",
        b"credential",
        b"credentials",
        b"connectionstring",
        b"secretstring",
        b"secretdata",
        b"secretvalue",
        b"secretbinary",
        b"secretkeybase",
        b"privatekeypem",
        b"privatekeyopenssh",
        b"privatekeypempkcs",
        b"plaintext",
        b"plaintextvalue",
        b"kubeconfig",
        b"kubeconfigraw",
        b"sensitivecontent",
        b"passwordhash",
        b"bcrypthash",
        b"authorization",
    ];
    const KINDS_OF_KEY: &[&[u8]] = &[
        b"private",
        b"secret",
        b"api",
        b"access",
        b"account",
        b"auth",
        b"master",
        b"client",
        b"shared",
        b"signing",
        b"license",
        b"secondary",
    ];
    // Look-alikes, such as the tokens that only make a request repeatable and often name the object.
    const HARMLESS: &[&[u8]] = &[
        b"creationtoken",
        b"clienttoken",
        b"idempotencytoken",
        b"kmsmasterkey",
        b"bypass",
        b"compass",
        b"proxypass",
        b"cgipass",
        b"existingsecret",
        b"imagepullsecret",
        b"tlssecret",
    ];

    // Write-only and numbered ones: `password_wo`, `password1`, `password_v4`.
    let key = key.trim_end_matches(|c: char| c.is_ascii_digit());
    let key = key.strip_suffix("_wo").or(key.strip_suffix("_v")).unwrap_or(key);
    if ends_in(key, &[b"key"]) {
        ends_in(&key[..key.rfind(['k', 'K']).unwrap_or(0)], KINDS_OF_KEY) && !ends_in(key, HARMLESS)
    } else {
        ends_in(key, ENDINGS) && !ends_in(key, HARMLESS)
    }
}

fn ends_in(key: &str, endings: &[&[u8]]) -> bool {
    let mut letters = key.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    let (Some(last), Some(second_last)) = (letters.next(), letters.next()) else { return false };
    endings.iter().any(|ending| match ending {
        [start @ .., a, b] if (*a, *b) == (second_last, last) => {
            start.iter().rev().copied().eq(letters.clone().take(start.len()))
        }
        _ => false,
    })
}

/// Whether the text under a credential's key only says where the secret is, or whether there is one.
pub fn is_no_credential(text: &str) -> bool {
    const SWITCHES: &[&str] = &["", "true", "false", "null", "none", "enabled", "disabled", "required", "optional"];
    // An API's `authorization`, and the unit in which a token's life is given.
    const SETTINGS: &[&str] = &["aws_iam", "custom", "cognito_user_pools", "seconds", "minutes", "hours", "days"];
    is_reference(text) || SWITCHES.iter().chain(SETTINGS).any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether a text starts as a cloud's name for an object does.
pub fn is_reference(text: &str) -> bool {
    ["arn:", "projects/", "/subscriptions/"].iter().any(|prefix| text.starts_with(prefix))
}

/// Whether the provider uses a credential's name for the name of one.
pub fn names_a_secret(resource_type: &str, key: &str) -> bool {
    key == "secret" && resource_type.starts_with("google_") && resource_type != "google_storage_hmac_key"
}

/// The attributes of a type that are secret whatever they are called.
pub fn secret_attributes(resource_type: &str, object: &Value) -> &'static [&'static str] {
    match resource_type {
        "random_string" => &["id", "result"],
        "random_password" => &["result"],
        "random_bytes" => &["base64", "hex"],
        "local_sensitive_file" => &["content", "content_base64"],
        "kubernetes_secret" | "kubernetes_secret_v1" => &["data", "binary_data"],
        "azurerm_key_vault_secret" => &["value"],
        "aws_ssm_parameter" if object.get("type").as_str() == Some("SecureString") => &["value"],
        "vault_generic_secret" | "vault_kv_secret" | "vault_kv_secret_v2" => &["data", "data_json"],
        _ => &[],
    }
}

/// Whether the provider marks this object's value whatever it is, though it is stored in clear for others to read.
pub fn publishes(resource_type: &str, object: &Value) -> bool {
    resource_type == "aws_ssm_parameter"
        && matches!(object.get("type").as_str(), Some("String" | "StringList"))
        && !object.get("name").as_str().is_some_and(is_credential)
}

/// The attributes by which an object is known.
pub const IDENTIFIERS: [&str; 5] = ["id", "arn", "name", "identifier", "bucket"];

/// What a Helm release is given, and the members, at any depth, in which it keeps that again, merged and rendered.
pub const HELM_INPUTS: [&str; 4] = ["values", "set", "set_list", "set_sensitive"];
pub const HELM_RENDERINGS: [&str; 4] = ["values", "notes", "manifest", "resources"];

/// The attribute of which a provider keeps an unmarked copy under this name.
pub fn mirrored(attribute: &str) -> Option<&'static str> {
    match attribute {
        "output" => Some("input"),
        "object" => Some("manifest"),
        "tags_all" => Some("tags"),
        "effective_labels" | "terraform_labels" => Some("labels"),
        "effective_annotations" => Some("annotations"),
        _ => None,
    }
}

/// Whether an attribute holds a digest of the object's content, from which a weak secret could be guessed.
pub fn is_digest(attribute: &str, text: &str) -> bool {
    const ALGORITHMS: [&str; 8] = ["md5", "sha1", "sha256", "sha512", "crc32", "etag", "checksum", "hash"];
    const OF_OTHER_THINGS: [&str; 4] = ["hash_key", "source_code_hash", "code_sha256", "checksum_algorithm"];
    if attribute == "id" {
        return text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    }
    text.len() >= 8 && ALGORITHMS.iter().any(|name| attribute.contains(name)) && !OF_OTHER_THINGS.contains(&attribute)
}
