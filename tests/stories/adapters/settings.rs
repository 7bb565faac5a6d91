use plangate::forge::{Credential, Env, Kind, Settings, settings};
use secrecy::ExposeSecret;

/// With the variables `NAME=value NAME=value`, where `~` stands for `PLANGATE_`.
fn with<T>(variables: &str, read: impl FnOnce(Env) -> T) -> T {
    let variables = variables.replace('~', "PLANGATE_");
    read(&|name| variables.split(' ').find_map(|pair| pair.strip_prefix(&format!("{name}="))).map(Into::into))
}

#[test]
fn a_wrong_setting_is_named_and_its_value_is_not_shown() {
    let cases = [
        ("~GITHUB_TOKEN=hush", "PLANGATE_GITHUB_WEBHOOK_SECRET is not set"),
        ("~GITLAB_TOKEN=hush ~GITLAB_WEBHOOK_SECRET=", "PLANGATE_GITLAB_WEBHOOK_SECRET is not set"),
        ("~GITLAB_WEBHOOK_SECRET=hush", "set PLANGATE_GITLAB_TOKEN"),
        ("~GITEA_TOKEN=hush", "PLANGATE_GITEA_URL is not set"),
        ("~GITLAB_TOKEN=hush ~GITLAB_URL=gitlab.example", "PLANGATE_GITLAB_URL must be"),
        ("~GITLAB_TOKEN=hush ~GITLAB_URL=https://me:hush@gitlab.example", "PLANGATE_GITLAB_URL must be"),
        ("~GITHUB_TOKEN=hush\nhush", "PLANGATE_GITHUB_TOKEN is not a token"),
        ("~GITHUB_TOKEN=hush ~GITHUB_TOKEN_FILE=hush", "both PLANGATE_GITHUB_TOKEN and"),
        ("~GITHUB_TOKEN_FILE=no/such/hush", "PLANGATE_GITHUB_TOKEN_FILE names a file that cannot be read"),
        ("~GITHUB_APP_ID=1", "PLANGATE_GITHUB_PRIVATE_KEY is not"),
        ("~GITHUB_APP_ID=hush ~GITHUB_PRIVATE_KEY=hush", "PLANGATE_GITHUB_APP_ID must be a number"),
        ("~GITHUB_APP_ID=1 ~GITHUB_PRIVATE_KEY=hush", "PLANGATE_GITHUB_PRIVATE_KEY is not an RSA private key"),
    ];
    for (variables, says) in cases {
        let error = with(variables, settings::served).unwrap_err().to_string();
        assert!(error.contains(says) && !error.contains("hush"), "{variables}: {error}");
    }
}

#[test]
fn a_secret_is_read_from_its_file_and_kept_out_of_debug_output() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "hush\n").unwrap();
    let variables = format!("~GITLAB_TOKEN_FILE={} ~GITLAB_WEBHOOK_SECRET=hush", file.path().display());
    let served = with(&variables, settings::served).unwrap();
    assert!(matches!(&served[0].0.credential, Credential::Token(token) if token.expose_secret() == "hush"));
    assert!(!format!("{served:?}").contains("hush"));
}

#[test]
fn a_job_names_its_forge() {
    let github = "GITHUB_ACTIONS=true GITHUB_TOKEN=t GITHUB_SERVER_URL=https://git.example";
    let cases = [
        (format!("{github} GITHUB_API_URL=https://git.example/api/v3"), Kind::GitHub, "https://git.example"),
        (format!("{github} GITHUB_API_URL=https://api.acme.ghe.com"), Kind::GitHub, "https://acme.ghe.com"),
        (format!("{github} GITEA_ACTIONS=true ~GITEA_TOKEN=t"), Kind::Gitea, "https://git.example"),
        ("CI_SERVER_URL=http://git.example/lab/ ~GITLAB_TOKEN=t".into(), Kind::GitLab, "http://git.example/lab"),
        ("~GITHUB_TOKEN=t".into(), Kind::GitHub, "https://github.com"),
    ];
    for (variables, kind, web_url) in cases {
        let found = with(&variables, Settings::for_job).unwrap();
        assert_eq!((found.kind, settings::web_url(kind, &found.url).as_str()), (kind, web_url));
    }
    let error = with("GITLAB_CI=true CI_JOB_TOKEN=t", Settings::for_job).unwrap_err();
    assert!(error.to_string().starts_with("PLANGATE_GITLAB_TOKEN is not set"));
}
