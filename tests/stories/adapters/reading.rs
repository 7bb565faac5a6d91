use std::time::Duration;

use itertools::Itertools;
use plangate::discover::ci::State::{AwaitingPerson, Blocked, Failed, Running, Succeeded};
use plangate::forge::{Download, Hook, Kind, Pulls, Required};
use plangate::gate::Access;
use plangate::source::Wanted;

use super::{ACK, Rig};
use crate::standin::{Fault, Files, Flavor, Merge, On, PipelineKind, Role};

#[tokio::test]
async fn comments_are_read_past_full_pages_and_short_ones() {
    for rig in Rig::each() {
        if rig.world.kind() == Kind::GitLab {
            rig.pull.hidden_comment("admin");
        }
        let ids = (0..250).map(|_| rig.pull.comment("colleague", ACK)).collect_vec();
        rig.pull.edit_comment("admin", ids[240], ACK);
        let comments = rig.comments().await;
        assert_eq!(comments.iter().map(|comment| comment.id).collect_vec(), ids);
        assert_eq!(comments.iter().positions(|comment| comment.edited).collect_vec(), [240]);
    }
}

#[tokio::test]
async fn an_unchanged_full_page_does_not_hide_a_new_one() {
    let rig = Rig::new(Flavor::GitHubToken);
    (0..100).for_each(|_| _ = rig.pull.comment("reader", "hello"));
    assert_eq!(rig.comments().await.len(), 100);
    rig.pull.comment("colleague", ACK);
    assert_eq!(rig.comments().await.len(), 101);
    assert!(rig.world.requests().iter().any(|request| request.status == 304));
}

#[tokio::test]
async fn a_moved_time_is_no_edit() {
    for rig in Rig::each() {
        let id = rig.pull.comment("colleague", ACK);
        rig.world.advance(Duration::from_secs(5));
        rig.pull.touch_comment(id);
        assert!(!rig.comments().await[0].edited);
    }
}

#[tokio::test]
async fn a_tree_is_whole_however_it_is_cut_and_links_are_followed() {
    for rig in Rig::each() {
        let files: Files = (0..150).map(|n| (format!("live/{}/{n}/main.tf", n % 2), format!("# {n}\n"))).collect();
        rig.repo.commit("release/1", files.with_link("live/0/shared.tf", "../../main.tf").with("live/notes.md", ""));
        rig.world.set(|knobs| knobs.most_tree_entries = 200);
        let tree = rig.forge.tree(&rig.key, "release/1").await.unwrap().files;
        assert_eq!(tree.len(), 152);
        assert_eq!(tree["live/0/shared.tf"], tree["main.tf"]);

        let wanted = tree.into_iter().map(|(path, blob)| Wanted { path, blob }).collect_vec();
        rig.world.clear_requests();
        let texts = rig.forge.blobs(&rig.key, &wanted).await.unwrap();
        assert_eq!((texts.len(), &texts[0][..], &texts[151][..]), (152, &b"# 0\n"[..], &b"# start\n"[..]));
        assert_eq!(rig.world.requests().len(), 2);

        rig.world.fail(Fault::NotFound, On::post("/graphql"));
        assert_eq!(rig.forge.blobs(&rig.key, &wanted[..5]).await.unwrap(), texts[..5]);
        rig.forge.blobs(&rig.key, &wanted[..5]).await.unwrap();
        assert_eq!(rig.calls_to("/graphql"), 3);
    }
}

#[tokio::test]
async fn a_rename_has_both_paths_and_a_capped_list_says_so() {
    for rig in Rig::each() {
        rig.pull.push(Files::default().without("README.md").with("docs/README.md", "# Infra\n"));
        let changed = rig.forge.changed(&rig.key, &rig.read().await).await.unwrap();
        assert_eq!(changed.paths.iter().sorted().collect_vec(), ["README.md", "docs/README.md", "main.tf"]);
        assert!(changed.complete);
        rig.world.set(|knobs| knobs.most_files = 1);
        assert!(!rig.forge.changed(&rig.key, &rig.read().await).await.unwrap().complete);
    }
}

#[tokio::test]
async fn a_download_is_capped_and_takes_no_token_to_the_store() {
    for rig in Rig::each() {
        let run = rig.pull.start_run(&["plan"]);
        run.upload_unzipped("plan", "plan", vec![b'x'; 1_000]);
        run.finish_all();
        let artifact = &rig.runs().await[0].artifacts[0];
        let download = async |most| rig.forge.download(&rig.key, artifact, most).await;
        assert!(matches!(download(1_000).await, Ok(Download::Bytes(bytes)) if bytes.len() == 1_000));
        assert!(matches!(download(999).await, Ok(Download::TooLarge)));
        assert!(!rig.world.token_leaked());

        for fault in [Fault::Dropped, Fault::Forbidden] {
            rig.world.fail(fault, On::get("/storage/"));
            let error = download(1_000).await.unwrap_err();
            assert!(matches!(error, plangate::forge::Error::Retry { .. }) && !error.to_string().contains("signature"));
            rig.world.heal();
        }
        run.expire();
        assert!(matches!(download(1_000).await, Ok(Download::Gone)));
        assert!(rig.runs().await[0].artifacts[0].expired);
    }
}

#[tokio::test]
async fn access_teams_and_being_alone() {
    for rig in [Flavor::GitHubApp, Flavor::GitHubToken, Flavor::GitLab].map(Rig::new) {
        let expected = [("admin", Access::Admin), ("colleague", Access::Write), ("reader", Access::Read)];
        for (login, access) in expected.into_iter().chain([("stranger", Access::Read)]) {
            assert_eq!(rig.forge.access(&rig.key, &rig.user(login).await).await.unwrap(), access);
        }
        let author = rig.user("author").await;
        assert!(rig.user("robot").await.is_bot && !author.is_bot);
        assert!(!rig.forge.in_team(&rig.key, "acme/platform", &author).await.unwrap());
        rig.repo.add_to_team("acme/platform", "author");
        assert!(rig.forge.in_team(&rig.key, "acme/platform", &author).await.unwrap());

        assert!(rig.forge.has_other_writer(&rig.key, &author).await.unwrap());
        ["admin", "colleague"].iter().for_each(|user| rig.repo.grant(user, Role::Read));
        assert!(!rig.forge.has_other_writer(&rig.key, &author).await.unwrap());
        rig.world.fail(Fault::NotFound, On::get("per_page"));
        assert!(rig.forge.has_other_writer(&rig.key, &author).await.unwrap());
    }
}

#[tokio::test]
async fn merged_pull_requests_are_found_however_they_were_merged() {
    for rig in Rig::each() {
        let since = rig.repo.commit("main", [("a.tf", "")]);
        let merge = |how| {
            let pull = rig.repo.open_pull("author", [(format!("{how:?}.tf"), "# one")]);
            pull.push([(format!("{how:?}.tf"), "# two")]);
            pull.force_merge(how)
        };
        let [_, squashed, tip] = [Merge::Commit, Merge::Squash, Merge::Rebase].map(merge);
        let merged = async |commit: &str, since| {
            let pulls = rig.forge.pulls(&rig.key, Pulls::Merged { commit, since }).await.unwrap();
            pulls.iter().map(|pull| pull.number).collect_vec()
        };
        assert_eq!(merged(&tip, Some(since.as_str())).await, [4, 3, 2]);
        assert_eq!(merged(&squashed, None).await, [3]);
        assert_eq!(merged(&rig.forge.parent(&rig.key, &tip).await.unwrap().unwrap(), None).await, [4]);
        assert!(merged(&since, None).await.is_empty() && merged(&rig.pull.head(), None).await.is_empty());
    }
}

#[tokio::test]
async fn a_head_pipeline_counts_only_for_the_head_commit() {
    for kind in [PipelineKind::Branch, PipelineKind::Detached, PipelineKind::MergedResults] {
        let rig = Rig::new(Flavor::GitLab);
        rig.world.set(|knobs| knobs.pipelines = kind);
        let run = rig.pull.start_run(&["plan"]);
        let pipeline = rig.read().await.target.pipeline.unwrap();
        assert_eq!(pipeline.id, run.id);
        assert_eq!(rig.forge.pulls(&rig.key, Pulls::AtHead(&pipeline.commit)).await.unwrap().len(), 1);
        rig.pull.push([("main.tf", "# later\n")]);
        assert_eq!(rig.read().await.target.pipeline, None);
    }
}

#[tokio::test]
async fn children_with_one_definition_keep_their_plans_apart() {
    let rig = Rig::new(Flavor::GitLab);
    let parent = rig.pull.start_run(&["lint"]);
    let children = ["dev", "prod"].map(|bridge| parent.child(bridge, &["plan"]));
    parent.finish_all();
    assert_eq!(rig.runs().await[0].state, Running);
    for child in children {
        child.upload_plan("", "{}");
        child.finish_all();
    }
    let run = rig.runs().await.remove(0);
    assert_eq!(run.artifacts.iter().map(|artifact| &artifact.name).collect_vec(), ["dev/plan", "prod/plan"]);
    assert_eq!(run.state, Succeeded);

    rig.world.fail(Fault::NotFound, On::get("/bridges"));
    assert_eq!(rig.runs().await[0].artifacts, run.artifacts);
}

#[tokio::test]
async fn a_pipeline_waits_for_a_person_only_at_a_job_that_must_run() {
    let rig = Rig::new(Flavor::GitLab);
    let run = rig.pull.start_run(&["approve", "plan"]);
    run.finish("approve", AwaitingPerson);
    run.finish("plan", Blocked);
    assert_eq!(rig.runs().await[0].state, AwaitingPerson);
    run.allow_failure("approve");
    assert_eq!(rig.runs().await[0].state, Running);
    run.allow_failure("plan");
    run.finish("plan", Failed);
    assert_eq!(rig.runs().await[0].state, Failed);
}

#[tokio::test]
async fn a_job_token_leads_to_the_top_pipeline_while_its_job_runs() {
    for kind in [PipelineKind::Branch, PipelineKind::Detached, PipelineKind::MergedResults] {
        let rig = Rig::new(Flavor::GitLab);
        rig.world.set(|knobs| knobs.pipelines = kind);
        let parent = rig.pull.start_run(&["lint"]);
        let child = parent.child("prod", &["plan"]);
        let calling = async |token: &str| rig.forge.calling_job(&token.into()).await.unwrap();
        for token in [parent.job_token("lint"), child.job_token("plan")] {
            let job = calling(&token).await.unwrap();
            assert_eq!((&job.repo, job.pulls, job.target.pipeline.unwrap().id), (&rig.key, vec![1], parent.id));
        }
        rig.pull.start_run(&["lint"]);
        assert!(calling(&parent.job_token("lint")).await.unwrap().pulls.is_empty());
        child.finish_all();
        for token in [&child.job_token("plan"), "", "two\nlines", &rig.world.env()["PLANGATE_GITLAB_TOKEN"]] {
            assert!(calling(token).await.is_none());
        }
    }
}

#[tokio::test]
async fn an_installation_is_inspected_without_a_write() {
    for rig in [Flavor::GitHubApp, Flavor::GitHubToken, Flavor::GitLab].map(Rig::new) {
        rig.repo.grant("plangate-bot", Role::Admin);
        let setup = rig.forge.inspect(&rig.key).await.unwrap();
        assert!(matches!(setup.hook, Hook::Found { failing: None, .. }), "{setup:?}");
        assert_eq!((setup.required, setup.missing_events), (Required::Yes, Some(vec![])));
        assert!(setup.missing_permissions.is_empty() && setup.warnings.is_empty());

        rig.world.set(|knobs| (knobs.required, knobs.hook_url) = (false, None));
        let setup = rig.forge.inspect(&rig.key).await.unwrap();
        assert!(matches!((setup.required, setup.hook), (Required::No { .. }, Hook::Absent)));
        assert!(rig.world.requests().iter().all(|call| call.method == "GET" || call.path.ends_with("/access_tokens")));
    }
}

#[tokio::test]
async fn teams_that_github_leaves_out_of_the_list_leave_nobody_alone() {
    for rig in [Flavor::GitHubApp, Flavor::GitHubToken, Flavor::GitHubActions].map(Rig::new) {
        ["admin", "colleague"].iter().for_each(|user| rig.repo.add_to_team("acme/platform", user));
        rig.world.set(|knobs| knobs.lacking_permissions.push("members"));
        let author = rig.user("author").await;
        assert!(rig.forge.has_other_writer(&rig.key, &author).await.unwrap());
        rig.repo.add_to_team("acme/platform", "author");
        assert!(rig.forge.has_other_writer(&rig.key, &author).await.unwrap());
    }
    let rig = Rig::new(Flavor::GitHubApp);
    rig.repo.add_to_team("acme/platform", "author");
    ["admin", "colleague"].iter().for_each(|user| rig.repo.grant(user, Role::Read));
    assert!(!rig.forge.has_other_writer(&rig.key, &rig.user("author").await).await.unwrap());
}

#[tokio::test]
async fn files_are_listed_past_a_page_or_said_to_be_unknown() {
    for rig in Rig::each() {
        rig.pull.push((0..120).map(|n| (format!("live/{n}.tf"), format!("# {n}\n"))).collect::<Files>());
        let changed = rig.forge.changed(&rig.key, &rig.read().await).await.unwrap();
        assert_eq!((changed.paths.len(), changed.complete), (121, true));
        if rig.world.kind() == Kind::GitHub {
            rig.world.fail(Fault::Unprocessable, On::get("/files"));
            assert!(!rig.forge.changed(&rig.key, &rig.read().await).await.unwrap().complete);
        }
    }
}

#[tokio::test]
async fn a_new_comment_that_graphql_does_not_know_yet_is_not_a_deleted_one() {
    let rig = Rig::new(Flavor::GitHubApp);
    rig.pull.comment("colleague", ACK);
    rig.world.set(|knobs| knobs.graphql_lags = true);
    assert!(matches!(rig.forge.comments(&rig.key, 1).await, Err(plangate::forge::Error::Retry { .. })));
}

#[tokio::test]
async fn an_archive_that_gitlab_keeps_past_its_date_is_still_there() {
    let rig = Rig::new(Flavor::GitLab);
    rig.world.set(|knobs| knobs.keeps_latest_artifacts = true);
    rig.pull.plans(&[("prod", b"{}".to_vec())]).expire();
    let artifact = &rig.runs().await[0].artifacts[0];
    assert!(!artifact.expired && artifact.size > 0);
    assert!(matches!(rig.forge.download(&rig.key, artifact, 10_000).await, Ok(Download::Bytes(_))));
}
