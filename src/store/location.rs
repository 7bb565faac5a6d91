//! Where the database is.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

/// A database's address. It prints without its password.
#[derive(Clone, Debug)]
pub struct Location {
    url: SecretString,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Memory,
    File(PathBuf),
    Server(String),
}

#[derive(Debug, thiserror::Error)]
#[error("it must look like `sqlite:/var/lib/plangate/plangate.db` or `postgres://USER:PASSWORD@HOST/DATABASE`")]
pub struct LocationError;

impl Location {
    /// SQLite, gone with the process.
    pub fn memory() -> Self {
        Self { url: "sqlite::memory:".into(), place: Place::Memory }
    }

    /// SQLite in this file, which is created if need be.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let url = format!("sqlite:{}?mode=rwc", utf8_percent_encode(&path.to_string_lossy(), NON_ALPHANUMERIC));
        Self { url: url.into(), place: Place::File(path) }
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.place {
            Place::File(path) => Some(path),
            Place::Memory | Place::Server(_) => None,
        }
    }

    pub(super) fn is_sqlite(&self) -> bool {
        !matches!(self.place, Place::Server(_))
    }

    pub(super) fn url(&self) -> &str {
        self.url.expose_secret()
    }
}

impl FromStr for Location {
    type Err = LocationError;

    fn from_str(text: &str) -> Result<Self, LocationError> {
        if let Some(rest) = text.strip_prefix("sqlite://").or_else(|| text.strip_prefix("sqlite:")) {
            return match rest.split_once('?').map_or(rest, |(path, _options)| path) {
                "" => Err(LocationError),
                ":memory:" => Ok(Self::memory()),
                path => Ok(Self::file(&*percent_decode_str(path).decode_utf8_lossy())),
            };
        }
        let url = Url::parse(text).map_err(|_| LocationError)?;
        // An `@` past the host is the end of a password that was not percent-encoded.
        if !matches!(url.scheme(), "postgres" | "postgresql") || url.path().contains('@') || url.fragment().is_some() {
            return Err(LocationError);
        }
        let place = Place::Server(format!("{}{}", url.host_str().unwrap_or_default(), url.path()));
        Ok(Self { url: text.into(), place })
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Memory => f.write_str("SQLite in memory"),
            Place::File(path) => write!(f, "SQLite in {}", path.display()),
            Place::Server(name) => write!(f, "PostgreSQL at {name}"),
        }
    }
}
