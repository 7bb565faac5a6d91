//! Signing in to GitHub. Octocrab signs and renews the tokens, and sends through our transport.

use std::sync::Arc;

use async_trait::async_trait;
use http_body_util::{BodyExt, Full};
use moka::future::Cache;
use octocrab::auth::AppAuth;
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use secrecy::ExposeSecret;
use serde::Deserialize;
use tokio::sync::{Mutex, OnceCell};

use crate::forge::http::{Api, Call, Reply, Sender, Transport, escape_path, together};
use crate::forge::hub::model::{Account, Id};
use crate::forge::{Credential, Error, Repo, Result, SettingsError, User, settings};

pub enum Auth {
    App(Box<App>),
    Token(Token),
}

pub struct App {
    pub id: u64,
    crab: Octocrab,
    /// By the account that the App is installed on.
    installations: Cache<String, Arc<Installation>>,
}

struct Installation {
    /// Shared, as a clone would keep its renewed token to itself.
    crab: Arc<Octocrab>,
    /// Makes concurrent calls buy one token between them.
    signing_in: Mutex<()>,
}

pub struct Token {
    pub api: Api,
    user: OnceCell<Option<User>>,
}

impl Auth {
    pub fn new(transport: &Arc<Transport>, credential: &Credential) -> Result<Self, SettingsError> {
        Ok(match credential {
            Credential::App { id, key } => {
                let auth = AuthState::App(AppAuth { app_id: (*id).into(), key: settings::signing_key(key)? });
                Self::App(Box::new(App { id: *id, crab: client(transport, auth), installations: Cache::new(10_000) }))
            }
            Credential::Token(token) => {
                let api = Api(Arc::new(client(transport, AuthState::AccessToken { token: token.clone() })));
                let is_installation = token.expose_secret().starts_with("ghs_");
                Self::Token(Token { api, user: OnceCell::new_with(is_installation.then_some(None)) })
            }
        })
    }

    pub async fn api(&self, repo: &Repo) -> Result<Api> {
        match self {
            Self::Token(token) => Ok(token.api.clone()),
            // A reinstalled App has a new installation, which the second try looks up.
            Self::App(app) => match app.on(repo).await {
                Ok(api) => Ok(api),
                Err(SignIn::Uninstalled(_)) => app.on(repo).await.map_err(SignIn::into_error),
                Err(SignIn::Failed(error)) => Err(error),
            },
        }
    }

    /// The person or machine user whose token this is.
    pub async fn user(&self) -> Result<Option<&User>> {
        let Self::Token(token) = self else { return Ok(None) };
        let ask = || async {
            let reply = token.api.send(Call::get("/user")).await?;
            // A workflow's token, like any installation's, is nobody's.
            if reply.status() == 403 { Ok(None) } else { reply.json::<Account>().map(|user| Some(user.into())) }
        };
        token.user.get_or_try_init(ask).await.map(Option::as_ref)
    }
}

enum SignIn {
    Uninstalled(Error),
    Failed(Error),
}

impl SignIn {
    fn into_error(self) -> Error {
        let (Self::Uninstalled(error) | Self::Failed(error)) = self;
        error
    }
}

impl App {
    /// As the App itself, rather than one of its installations.
    pub fn api(&self) -> Api {
        Api(Arc::new(self.crab.clone()))
    }

    pub async fn installation<T: serde::de::DeserializeOwned>(&self, repo: &Repo) -> Result<T> {
        let call = Call::get(format!("/repos/{}/installation", escape_path(&repo.0)));
        self.api().find(call).await?.ok_or_else(|| {
            Error::denied(
                format!("the GitHub App is not installed on {}, or that repository is gone", repo.0),
                "Install the App on the repository.",
            )
        })
    }

    async fn on(&self, repo: &Repo) -> Result<Api, SignIn> {
        let owner = repo.0.split('/').next().unwrap_or_default();
        self.signed_in(owner, async { Ok(self.installation::<Id>(repo).await?.id) }).await
    }

    async fn signed_in(&self, owner: &str, id: impl Future<Output = Result<u64>>) -> Result<Api, SignIn> {
        let owner = owner.to_ascii_lowercase();
        let open = async {
            let crab = Arc::new(self.crab.installation(id.await?.into()).map_err(translate)?);
            Ok(Arc::new(Installation { crab, signing_in: Mutex::default() }))
        };
        let shared = self.installations.try_get_with_by_ref(&owner, open).await;
        let shared = shared.map_err(|error| SignIn::Failed(Arc::unwrap_or_clone(error)))?;
        let _turn = shared.signing_in.lock().await;
        match shared.crab.installation_token().await {
            Ok(_) => Ok(Api(shared.crab.clone())),
            Err(octocrab::Error::GitHub { source, .. }) => {
                self.installations.invalidate(&owner).await;
                Err(SignIn::Uninstalled(Error::denied(
                    format!("GitHub gave the App no token for {owner}: {}", source.status_code),
                    "Check that the App is installed and not suspended, and that its id and private key are right.",
                )))
            }
            Err(error) => Err(SignIn::Failed(translate(error))),
        }
    }

    pub async fn repos(&self) -> Result<Vec<Repo>> {
        #[derive(Deserialize)]
        struct Installed {
            id: u64,
            account: Option<Account>,
            suspended_at: Option<String>,
        }
        #[derive(Deserialize)]
        struct Repository {
            full_name: String,
            #[serde(default)]
            archived: bool,
        }

        let installations = self.api().find_list::<Installed>(Call::get("/app/installations")).await?;
        let active = installations.into_iter().flatten().filter(|installation| installation.suspended_at.is_none());
        let lists = together(active.map(|Installed { id, account, .. }| async move {
            let owner = account.map_or_else(|| id.to_string(), |account| account.login);
            let list = async {
                let api = self.signed_in(&owner, async { Ok(id) }).await.map_err(SignIn::into_error)?;
                api.list_in::<Repository>(Call::get("/installation/repositories"), "repositories").await
            };
            // One account's trouble must not hide the others' repositories.
            let warn = |error: &Error| tracing::warn!(owner, %error, "cannot list an installation's repositories");
            Ok(list.await.inspect_err(warn).unwrap_or_default())
        }));
        Ok(lists.await?.into_iter().flatten().filter(|repo| !repo.archived).map(|repo| Repo(repo.full_name)).collect())
    }
}

fn client(transport: &Arc<Transport>, auth: AuthState) -> Octocrab {
    let transport = transport.clone();
    let service = tower::service_fn(move |request: http::Request<OctoBody>| {
        let transport = transport.clone();
        async move {
            let (mut head, body) = request.into_parts();
            head.headers.insert("accept", http::HeaderValue::from_static("application/vnd.github+json"));
            head.headers.insert("x-github-api-version", http::HeaderValue::from_static("2022-11-28"));
            let body = body.collect().await.map_err(translate)?.to_bytes();
            Ok::<_, Error>(transport.send(http::Request::from_parts(head, body)).await?.0.map(Full::new))
        }
    });
    let Ok(crab) = OctocrabBuilder::new_empty().with_service(service).with_auth(auth).build();
    crab
}

#[async_trait]
impl Sender for Octocrab {
    async fn send(&self, call: Call) -> Result<Reply> {
        let (head, body) = self.execute(call.into_request()?).await.map_err(translate)?.into_parts();
        Ok(Reply(http::Response::from_parts(head, body.collect().await.map_err(translate)?.to_bytes())))
    }
}

/// Recovers the transport's own error. Any other is from renewing a token, which the next sign-in explains.
fn translate(error: octocrab::Error) -> Error {
    match error {
        octocrab::Error::Service { source, .. } => {
            source.downcast::<Error>().map_or_else(|other| Error::retry(other.to_string()), |error| *error)
        }
        _ => Error::retry("GitHub did not renew the App's token"),
    }
}
