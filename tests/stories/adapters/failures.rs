use std::time::Duration;

use plangate::forge::{self, Error, Pulls, Settings};

use super::{ACK, Rig};
use crate::standin::{Fault, Flavor, On};

#[tokio::test]
async fn trouble_is_an_error_that_says_whether_and_when_to_retry() {
    for rig in Rig::each() {
        let wait = |seconds| Some(Some(Duration::from_secs(seconds)));
        let faults = [
            (Fault::ServerError, Some(None)),
            (Fault::Dropped, Some(None)),
            (Fault::RateLimit(900), wait(900)),
            (Fault::SecondaryRateLimit(30), wait(30)),
            (Fault::SecondaryRateLimit(0), wait(60)),
            (Fault::Forbidden, None),
            (Fault::NotFound, None),
        ];
        // Before signing in, and after.
        for (fault, expected) in faults.into_iter().chain(faults) {
            rig.world.fail(fault, On::any());
            match rig.forge.pull(&rig.key, rig.pull.number).await.unwrap_err() {
                Error::Retry { after, .. } => assert_eq!(Some(after), expected, "{fault:?}"),
                Error::Denied { fix, .. } => assert!(expected.is_none() && !fix.is_empty(), "{fault:?}"),
            }
            rig.world.heal();
            if fault == Fault::NotFound {
                assert!(rig.forge.pull(&rig.key, 99).await.unwrap().is_none());
            }
        }
        let usage = rig.forge.usage();
        assert_eq!(usage.calls, rig.world.requests().len() as u64);
        assert!(usage.failures >= 10 && usage.remaining.is_some());
    }
}

#[tokio::test]
async fn silence_is_not_waited_out() {
    let rig = Rig::new(Flavor::GitLab);
    let forge = forge::connect(&Settings { timeout: Duration::from_millis(50), ..rig.world.settings() }).unwrap();
    rig.world.fail(Fault::Timeout, On::any());
    assert!(matches!(forge.pull(&rig.key, 1).await, Err(Error::Retry { .. })));
}

#[tokio::test]
async fn a_failed_part_of_an_answer_fails_the_whole() {
    for rig in Rig::each() {
        (0..150).for_each(|_| _ = rig.pull.comment("colleague", ACK));
        for on in [On::get("&page=2"), On::post("/graphql")] {
            for fault in [Fault::NotFound, Fault::ServerError] {
                rig.world.fail(fault, on.clone());
                let comments = rig.forge.comments(&rig.key, rig.pull.number).await;
                rig.world.heal();
                assert!(comments.is_err(), "{on:?} {fault:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_refusal_names_the_permission() {
    let rig = Rig::new(Flavor::GitHubActions);
    let target = rig.read().await.target;
    rig.world.fail(Fault::Forbidden, On::any());
    let says = |error: Error, permission| assert!(error.to_string().contains(permission), "{error}");
    says(rig.forge.ci(&rig.key, &target).await.unwrap_err(), "`actions: read`");
    says(rig.forge.tree(&rig.key, "main").await.unwrap_err(), "`contents: read`");
    says(rig.forge.status(&rig.key, &target).await.unwrap_err(), "`statuses: write`");
    says(rig.forge.put_comment(&rig.key, 1, None, "").await.unwrap_err(), "`pull-requests: write`");
}

#[tokio::test]
async fn an_app_buys_one_token_and_outlives_it_and_its_installation() {
    let rig = Rig::new(Flavor::GitHubApp);
    futures::future::join_all((0..5).map(|_| rig.read())).await;
    assert_eq!((rig.calls_to("/access_tokens"), rig.calls_to("/infra/installation")), (1, 1));
    rig.world.expire_tokens();
    rig.read().await;
    rig.read().await;
    assert_eq!(rig.calls_to("/access_tokens"), 2);

    rig.world.reinstall();
    assert!(matches!(rig.forge.pull(&rig.key, 1).await, Err(Error::Retry { .. })));
    rig.read().await;
    assert_eq!(rig.forge.repos().await.unwrap(), std::slice::from_ref(&rig.key));
}

#[tokio::test]
async fn a_repository_that_is_gone_is_not_an_empty_one() {
    for rig in Rig::each() {
        rig.read().await;
        rig.repo.remove();
        assert!(matches!(rig.forge.pull(&rig.key, 1).await, Err(Error::Denied { .. })));
        assert!(matches!(rig.forge.pulls(&rig.key, Pulls::Open).await, Err(Error::Denied { .. })));
        assert!(matches!(rig.forge.tree(&rig.key, "main").await, Err(Error::Denied { .. })));
    }
}
