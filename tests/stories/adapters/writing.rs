use itertools::Itertools;
use plangate::forge::{Commented, Error, Status};
use plangate::gate::Verdict::{self, Blocked, Passed, Waiting};

use super::Rig;
use crate::standin::{Fault, Flavor, On};

fn status(verdict: Verdict, headline: &str) -> Status {
    Status { verdict, headline: headline.into(), report: Some(format!("## {headline}\n")), url: None }
}

async fn put(rig: &Rig, status: &Status) {
    let target = rig.read().await.target;
    let standing = rig.forge.status(&rig.key, &target).await.unwrap();
    rig.forge.put_status(&rig.key, &target, standing.as_ref(), status).await.unwrap();
}

#[tokio::test]
async fn every_verdict_can_follow_every_other_and_none_is_written_twice() {
    for rig in Rig::each() {
        rig.pull.start_run(&["plan"]).finish_all();
        let verdicts = [Waiting, Waiting, Blocked, Waiting, Passed, Passed, Blocked, Blocked, Passed, Waiting];
        for (step, verdict) in verdicts.into_iter().enumerate() {
            let status = status(verdict, &format!("🔒 {step} {}", "é".repeat(300)));
            put(&rig, &status).await;
            assert_eq!((rig.pull.check().unwrap().verdict, rig.pull.mergeable()), (verdict, verdict == Passed));
            let written = rig.repo.verdicts_at(&rig.pull.head());
            put(&rig, &status).await;
            assert_eq!(rig.repo.verdicts_at(&rig.pull.head()), written);
        }
    }
}

#[tokio::test]
async fn on_gitlab_a_status_needs_a_pipeline_and_a_second_hold_is_no_error() {
    let rig = Rig::new(Flavor::GitLab);
    put(&rig, &status(Passed, "No Terraform")).await;
    assert_eq!(rig.calls_to("/statuses"), 0);

    rig.pull.start_run(&["plan"]);
    let target = rig.read().await.target;
    for _ in 0..2 {
        rig.forge.put_status(&rig.key, &target, None, &status(Waiting, "Held")).await.unwrap();
    }
    assert!(rig.world.requests().iter().any(|request| request.status == 400));

    rig.pull.start_run(&["plan"]);
    assert!(rig.forge.status(&rig.key, &rig.read().await.target).await.unwrap().is_none());
}

#[tokio::test]
async fn a_comment_is_ours_by_its_author_and_is_never_sent_twice() {
    for rig in Rig::each() {
        let put = async |id, body: &str| rig.forge.put_comment(&rig.key, rig.pull.number, id, body).await;
        rig.pull.comment("colleague", "report");
        rig.pull.comment("robot", "report");
        rig.comments().await;
        rig.world.fail(Fault::StoredThenFailed, On::writes().times(1));
        assert!(matches!(put(None, "report").await, Err(Error::Retry { .. })));
        let comments = rig.comments().await;
        assert_eq!(comments.iter().map(|comment| comment.ours).collect_vec(), [false, false, true]);

        let id = comments[2].id;
        assert!(matches!(put(Some(id), "a & b = c+d").await, Ok(Commented::Stored { url }) if url == comments[2].url));
        assert_eq!(rig.pull.bot_comments(), ["a & b = c+d"]);
        rig.world.limit_comments(5);
        assert!(matches!(put(Some(id), "too long").await, Ok(Commented::Refused)));
        for _ in 0..2 {
            rig.forge.delete_comment(&rig.key, rig.pull.number, id).await.unwrap();
        }
        assert!(matches!(put(Some(id), "gone").await, Err(Error::Retry { .. })));
    }
}

#[tokio::test]
async fn only_our_labels_are_touched() {
    for rig in Rig::each() {
        let put = async |among, wanted| rig.forge.put_labels(&rig.key, &rig.read().await, among, wanted).await.unwrap();
        put(&[], &["theirs", "plangate: destroys"]).await;
        put(&["plangate: destroys", "safe"], &["safe"]).await;
        assert_eq!(rig.pull.labels(), ["safe", "theirs"]);
        rig.world.fail(Fault::ServerError, On::writes());
        put(&["plangate: destroys", "safe"], &["safe"]).await;
    }
}
