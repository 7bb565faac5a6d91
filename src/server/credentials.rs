//! The file in which `/setup` keeps the GitHub App that it made: a JSON object of `PLANGATE_GITHUB_*` settings.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use tempfile::NamedTempFile;

use crate::forge::{self, Env, Kind};
use crate::store::Location;

const VARIABLE: &str = "PLANGATE_CREDENTIALS_FILE";
const FILE_NAME: &str = "plangate-github-app.json";

#[derive(Default)]
pub struct Credentials(pub(super) BTreeMap<String, String>);

#[derive(Debug, thiserror::Error)]
pub enum CredentialsError {
    #[error("cannot read {}: {}. Mend it, or set {VARIABLE}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    #[error("{} is not the file that /setup wrote. Restore it, or delete it to set up anew", .0.display())]
    Damaged(PathBuf),
    #[error("cannot write {}: {}. Set {VARIABLE} to a file in a folder that plangate may write to", .0.display(), .1)]
    Write(PathBuf, io::Error),
}

impl Credentials {
    /// Where the settings say, else beside the SQLite database, else in the working directory.
    pub fn path(env: Env<'_>) -> PathBuf {
        let url = || forge::settings::secret(env, "PLANGATE_DATABASE_URL").ok()?;
        let database = || url()?.expose_secret().parse::<Location>().ok();
        let beside_database = || Some(database()?.path()?.with_file_name(FILE_NAME));
        env(VARIABLE).map(PathBuf::from).or_else(beside_database).unwrap_or_else(|| FILE_NAME.into())
    }

    /// Empty if there is no file, or if the settings configure GitHub themselves.
    pub fn load(env: Env<'_>) -> Result<Self, CredentialsError> {
        if !matches!(forge::Settings::read(Kind::GitHub, env), Ok(None)) {
            return Ok(Self::default());
        }
        let path = Self::path(env);
        match fs::read(&path) {
            // The parser's message could quote the key.
            Ok(bytes) => serde_json::from_slice(&bytes).map(Self).map_err(|_| CredentialsError::Damaged(path)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(CredentialsError::Read(path, error)),
        }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    /// Whole or not at all, and readable by the owner alone.
    pub(super) fn save(&self, path: &Path) -> Result<(), CredentialsError> {
        let mut file = draft(path)?;
        let written = writeln!(file, "{:#}", serde_json::json!(self.0)).and_then(|()| file.as_file().sync_all());
        let saved = written.and_then(|()| Ok(file.persist(path)?));
        saved.map(drop).map_err(|error| CredentialsError::Write(path.into(), error))
    }
}

/// An empty private file in the same folder, removed when dropped.
pub(super) fn draft(path: &Path) -> Result<NamedTempFile, CredentialsError> {
    NamedTempFile::new_in(path.with_file_name(".")).map_err(|error| CredentialsError::Write(path.into(), error))
}
