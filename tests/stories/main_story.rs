//! From the first plan to the merge, on real plans and their code.

use plangate::gate::Verdict::{Blocked, Passed};

use crate::plans::{ORDERS, case, destructive, real};
use crate::stage::{Stage, assert_says, comment};
use crate::standin::{Files, Merge, Pull};

const DATABASE: &str = "module.database.aws_db_instance.main";

stories!(everywhere a_database_is_replaced_only_once_a_colleague_accepts_it);

pub fn open_encryption(stage: &Stage) -> Pull {
    stage.repo.commit("main", Files::dir(case("aws-rds-encryption/before")));
    stage.repo.open_pull("author", Files::dir(case("aws-rds-encryption/after")))
}

pub fn encryption_plans() -> Vec<(&'static str, Vec<u8>)> {
    vec![("dev", real("aws-rds-encryption/dev.json")), ("prod", real("aws-rds-encryption/prod.json"))]
}

fn a_database_is_replaced_only_once_a_colleague_accepts_it(stage: &Stage) {
    let pull = open_encryption(stage);
    pull.plans(&encryption_plans());
    assert_eq!(stage.verdict(&pull), Blocked);
    let report = comment(&pull);
    let places = [DATABASE, "orders-prod", "storage_encrypted", "/plangate ack", "var.instance_class"]
        .map(|part| report.find(part).unwrap_or_else(|| panic!("no {part} in:\n{report}")));
    assert!(places.is_sorted(), "{report}");
    assert_says(&report, "modules/database/main.tf#L");
    let comment_id = pull.comments()[0].id;

    stage.acknowledge(&pull, "author");
    stage.assert_blocked(&pull, "the author cannot acknowledge");

    stage.acknowledge(&pull, "colleague");
    assert_eq!(stage.verdict(&pull), Passed);
    assert_says(&comment(&pull), "colleague");
    assert_says(&comment(&pull), "it is restored from a snapshot");

    pull.push([("README.md", "# Encrypted\n")]);
    pull.plans(&encryption_plans());
    assert_eq!(stage.verdict(&pull), Passed);

    pull.push([("README.md", "# Smaller\n")]);
    pull.plans(&[encryption_plans(), vec![("legacy", destructive())]].concat());
    stage.assert_blocked(&pull, ORDERS);
    if stage.server.is_some() {
        assert!(pull.merge(Merge::Squash).is_err());
        stage.acknowledge(&pull, "colleague");
        assert_eq!(stage.verdict(&pull), Passed);
        pull.merge(Merge::Squash).unwrap();
    }
    assert_eq!(pull.comments()[0].id, comment_id);
    assert!(!stage.world.token_leaked());
}
