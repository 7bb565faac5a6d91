//! The commands on a pull request, with what the forge says of their writers. The gate decides which count.

use foldhash::HashMap;
use futures::future::join_all;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use tracing::warn;

use super::Visit;
use super::publish::is_report;
use crate::forge::{Comment, Error, Kind, Pull, Result, User};
use crate::gate::{Access, Command, Remark, Writer, commands};
use crate::policy::Policy;

const LOOKUPS_AT_ONCE: usize = 4;

impl Visit<'_> {
    pub(super) async fn remarks(self, pull: &Pull, comments: &[Comment], policy: &Policy) -> Result<Vec<Remark>> {
        let commanding: Vec<(&Comment, &User, Vec<Command>)> = comments
            .iter()
            .filter(|comment| !is_report(comment))
            .filter_map(|comment| Some((comment, comment.author.as_ref()?, commands(&comment.body))))
            .filter(|(_, _, commands)| commands.iter().any(|command| *command != Command::Refresh))
            .collect();
        let users = commanding.iter().map(|(_, user, _)| *user).unique_by(|user| user.id);
        let lookups: Vec<_> = users.map(|user| self.writer(user, pull, policy)).collect();
        let writers: HashMap<u64, Writer> = stream::iter(lookups).buffered(LOOKUPS_AT_ONCE).try_collect().await?;
        let remark = |(comment, user, commands): (&Comment, &User, _)| {
            let writer = writers.get(&user.id)?.clone();
            Some(Remark { commands, writer, edited: comment.edited, url: comment.url.clone() })
        };
        Ok(commanding.into_iter().filter_map(remark).collect())
    }

    /// The remarks on pull requests whose comments have not been read yet.
    pub(super) async fn remarks_on(self, pulls: &[Pull], policy: &Policy) -> Result<Vec<Remark>> {
        let mut remarks = Vec::new();
        for pull in pulls {
            let comments = self.forge.comments(self.repo, pull.number).await?;
            remarks.extend(self.remarks(pull, &comments, policy).await?);
        }
        Ok(remarks)
    }

    /// Asks only what can change the answer.
    async fn writer(self, user: &User, pull: &Pull, policy: &Policy) -> Result<(u64, Writer)> {
        let is_author = pull.author.as_ref().is_some_and(|author| author.id == user.id);
        let access = if user.is_bot { Access::Read } else { self.forge.access(self.repo, user).await? };
        let can_write = access >= Access::Write;
        let needs_to_be_alone = can_write && is_author && !policy.acknowledge.author;
        let writer = Writer {
            login: user.login.clone(),
            is_bot: user.is_bot,
            access,
            is_author,
            is_sole_writer: needs_to_be_alone && !self.forge.has_other_writer(self.repo, user).await?,
            in_listed_team: can_write && self.in_listed_team(user, policy).await?,
        };
        Ok((user.id, writer))
    }

    async fn in_listed_team(self, user: &User, policy: &Policy) -> Result<bool> {
        if policy.acknowledge.lists_user(&user.login) {
            return Ok(false);
        }
        // A top-level GitLab group is spelt like a user.
        let teams = policy.acknowledge.teams().filter(|name| name.contains('/') || self.forge.kind() == Kind::GitLab);
        let lookups: Vec<_> = teams.map(|team| self.forge.in_team(self.repo, team, user)).collect();
        let mut is_member = false;
        for answer in join_all(lookups).await {
            match answer {
                // Failing here would also keep the users that the policy lists from opening the gate.
                Err(error @ Error::Denied { .. }) => warn!("a team in `acknowledge.by` counts as empty: {error}"),
                answer => is_member |= answer?,
            }
        }
        Ok(is_member)
    }
}
