use std::time::Duration;

use http::HeaderMap;
use itertools::Itertools;
use plangate::forge::{Kind, Pulls, Received, Subject, Webhook};
use plangate::report::MARKER;

use super::{ACK, Rig};
use crate::standin::Flavor;

/// What the webhooks since the last call say to look at.
fn subjects(rig: &Rig) -> Vec<Subject> {
    let deliveries = rig.world.take_webhooks().into_iter();
    let keys =
        deliveries.flat_map(|hook| match rig.world.webhook().receive(&hook.headers, &hook.body, rig.world.now()) {
            Received::Keys(keys) => keys,
            Received::Ignored => Vec::new(),
            other => panic!("{other:?}"),
        });
    keys.inspect(|key| assert_eq!(key.repo, rig.key)).map(|key| key.subject).unique().collect()
}

#[tokio::test]
async fn only_the_secret_signs_and_only_the_body_that_was_sent() {
    for flavor in [Flavor::GitHubToken, Flavor::GitLab] {
        let rig = Rig::new(flavor);
        rig.world.set(|knobs| knobs.signs_webhooks = true);
        rig.pull.comment("colleague", ACK);
        let (deliveries, webhook, now) = (rig.world.take_webhooks(), rig.world.webhook(), rig.world.now());
        for hook in &deliveries {
            assert!(matches!(webhook.receive(&hook.headers, &hook.body, now), Received::Keys(_)));
            assert_eq!(webhook.receive(&HeaderMap::new(), &hook.body, now), Received::BadSignature);
            for secret in ["", "whsec_", "whsec_b3RoZXI=", "other"] {
                let other = Webhook::new(rig.world.kind(), secret.into());
                assert_eq!(other.receive(&hook.headers, &hook.body, now), Received::BadSignature);
                assert_eq!(other.receive(&HeaderMap::new(), &hook.body, now), Received::BadSignature);
            }
        }
        let signed = deliveries.last().unwrap();
        assert_eq!(webhook.receive(&signed.headers, &[&signed.body[..], b" "].concat(), now), Received::BadSignature);
        let late = webhook.receive(&signed.headers, &signed.body, now + Duration::from_secs(301));
        assert_eq!(late == Received::BadSignature, flavor == Flavor::GitLab);
    }
}

/// The example in GitHub's guide to validating deliveries.
#[test]
fn a_published_signature_is_accepted() {
    let tag = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let proofs = [(Kind::GitHub, "x-hub-signature-256", "sha256="), (Kind::Gitea, "x-gitea-signature", "")];
    for (kind, header, prefix) in proofs {
        let headers = HeaderMap::from_iter([(header.parse().unwrap(), format!("{prefix}{tag}").parse().unwrap())]);
        let webhook = Webhook::new(kind, "It's a Secret to Everybody".into());
        assert_eq!(webhook.receive(&headers, b"Hello, World!", Default::default()), Received::Malformed);
    }
}

#[tokio::test]
async fn chatter_is_dropped_and_a_changed_acknowledgement_never_is() {
    for rig in Rig::each() {
        assert_eq!(subjects(&rig), [Subject::Pull(1)]);
        rig.pull.comment("colleague", &format!("> {ACK}\n\nWhat does this mean?"));
        rig.forge.put_comment(&rig.key, 1, None, &format!("{MARKER}\n```\n{ACK}\n```")).await.unwrap();
        rig.forge.put_labels(&rig.key, &rig.read().await, &[], &["safe"]).await.unwrap();
        assert_eq!(subjects(&rig), []);

        let id = rig.pull.comment("colleague", ACK);
        assert_eq!(subjects(&rig), [Subject::Pull(1)]);
        rig.pull.edit_comment("colleague", id, "never mind");
        assert_eq!(subjects(&rig), [Subject::Pull(1)]);
        rig.pull.edit_comment("admin", rig.pull.comments()[1].id, "All is well");
        assert_eq!(subjects(&rig), [Subject::Pull(1)]);
        rig.pull.delete_comment(id);
        assert_eq!(subjects(&rig).is_empty(), rig.world.kind() == Kind::GitLab);
    }
}

#[tokio::test]
async fn a_fork_is_found_by_its_commit_and_a_group_by_its_branch() {
    let rig = Rig::new(Flavor::GitHubApp);
    let fork = rig.repo.open_fork_pull("stranger", [("main.tf", "# fork\n")]);
    rig.pull.enqueue();
    subjects(&rig);
    fork.start_run(&["plan"]).finish_all();
    fork.rerequest_check();
    assert_eq!(subjects(&rig), [Subject::Commit(fork.head())]);

    fork.enqueue().start_run(&["plan"]);
    let [Subject::Group(group)] = &subjects(&rig)[..] else { panic!("the group and its run should share a key") };
    let members = rig.forge.pulls(&rig.key, Pulls::InGroup(group)).await.unwrap();
    assert_eq!(members.iter().map(|pull| pull.number).collect_vec(), [2, 1]);
}
