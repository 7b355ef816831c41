//! Checks on a tool that stores entries and a tool that lists them.

use futures::future::join_all;

use super::Call;
use crate::config::contract::fill_marker;
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::{Outcome, Prerequisite, Stop, all, expect, expect_eq};
use crate::schema::has_marker;

/// A write that the server refused, and the marker that was in it.
#[derive(Clone)]
pub(crate) struct RefusedWrite {
    pub(crate) what: String,
    pub(crate) marker: String,
}

/// A write tool and the read tool that shows what it stored.
pub(crate) struct Log {
    /// A valid write, with `{marker}` wherever a marker goes.
    pub(crate) write: Call,
    pub(crate) read: Call,
    /// The part of the read tool's answer in which entries have to appear.
    pub(crate) view: fn(&ToolAnswer) -> Outcome<String>,
}

impl Log {
    pub(crate) fn entry(&self, marker: &str) -> Call {
        Call {
            arguments: fill_marker(&self.write.arguments, marker),
            ..self.write.clone()
        }
    }

    /// Stores a valid entry and returns the first listing that shows it, as text.
    pub(crate) async fn write_and_await(&self, target: &Target) -> Outcome<String> {
        let marker = target.marker();
        self.entry(&marker)
            .send(target)
            .await?
            .success()
            .prerequisite()?;
        self.once_it_shows(target, &[marker]).await
    }

    pub(crate) async fn leaves_no_trace(
        &self,
        target: &Target,
        attempts: &[RefusedWrite],
    ) -> Outcome {
        if attempts.is_empty() {
            return Err(Stop::skip("the server refused none of these writes"));
        }
        // An entry's absence means little until a later write has become visible.
        let listing = self.write_and_await(target).await?;
        let stored = attempts
            .iter()
            .filter(|attempt| has_marker(&listing, &attempt.marker));
        let stored: Vec<_> = stored.map(|attempt| attempt.what.as_str()).collect();
        let subject = format!("refused writes that {} shows", self.read.tool);
        expect_eq(subject, stored, [""; 0])?;
        target.run.refund_writes(attempts.len());
        Ok(())
    }

    pub(crate) async fn keeps_concurrent_writes(&self, target: &Target, count: usize) -> Outcome {
        let markers: Vec<_> = (0..count).map(|_| target.marker()).collect();
        let writing = target.run.turns.write.lock().await;
        let answers = join_all(
            markers
                .iter()
                .map(async |marker| self.entry(marker).send_now(target).await),
        )
        .await;
        drop(writing);

        // A server may turn writes away under load. It may not lose one that it accepted.
        let outcomes: Vec<_> = answers
            .into_iter()
            .map(|answer| answer?.success().map(drop).prerequisite())
            .collect();
        let accepted = markers
            .into_iter()
            .zip(&outcomes)
            .filter(|(_, outcome)| outcome.is_ok());
        let accepted: Vec<_> = accepted.map(|(marker, _)| marker).collect();
        if accepted.len() < 2 {
            all(outcomes)?;
        }
        let listing = self.once_it_shows(target, &accepted).await;
        listing.map(drop).map_err(|stop| {
            stop.hint(
                "A likely cause: each write reads a shared list, adds to it and writes it back.",
            )
        })
    }

    pub(crate) async fn once_it_shows(
        &self,
        target: &Target,
        markers: &[String],
    ) -> Outcome<String> {
        let subject = format!("acknowledged writes that {} shows", self.read.tool);
        let shows_all = async |_| {
            let listing = (self.view)(&self.read.send(target).await?).prerequisite()?;
            let shown = markers
                .iter()
                .filter(|marker| listing.contains(*marker))
                .count();
            expect(shown == markers.len(), &subject, markers.len(), shown)?;
            Ok(listing)
        };
        target.settle(shows_all).await
    }
}
