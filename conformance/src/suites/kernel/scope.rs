//! Each token has its own tools, and no agent can change the context.

use std::rc::Rc;

use super::calls::{
    Appended, GET_CONTEXT, GET_META, JOURNAL_TOOLS, LIST_SECTIONS, PREFIX, READ_TOOLS, READER,
    WRITER, expect_no_kv_operation, journal, kv_operations, listed_tools, read,
};

use super::served::Served;
use crate::engine::Target;
use crate::model::{Outcome, Prerequisite, Stop, expect_eq};
use crate::secret::Token;
use crate::suites::checks::consequences::{BAD_WRITE, LET_IN, WRONG_CALLER};
use crate::suites::checks::{Call, RefusedWrite, expect_denied};
use crate::transport::Reply;

cases! {
    Reads:
    "kernel/auth/reader-lists-journal" => denied(journal().read.by(READER)),
        must "A3": "The read token cannot list the journal.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/writer-gets-context" => denied(read(GET_CONTEXT).by(WRITER)),
        should "A4": "The write token cannot read the context.";
    "kernel/auth/writer-lists-sections" => denied(read(LIST_SECTIONS).by(WRITER)),
        should "A4": "The write token cannot list the sections.";
    "kernel/auth/writer-gets-meta" => denied(read(GET_META).by(WRITER)),
        should "A4": "The write token cannot read the build's metadata.";
    "kernel/auth/no-further-tool" => no_further_tool,
        should "A6": "There is no sixth `context_kernel_` tool, which might write curated keys.";

    Appends:
    "kernel/auth/reader-appends" => readers_append_is_refused,
        must "A3": "The read token cannot append.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/reader-append-not-stored" => readers_append_not_stored,
        must "A3": "An append that is refused for its token leaves the journal unchanged.",
        hurts(BAD_WRITE);
    "kernel/auth/reader-append-no-kv" => readers_append_no_kv,
        must "V2": "An append that is refused for its token causes no KV operation.";
    "kernel/auth/append-keeps-context" => append_keeps_context,
        must "A5": "An append changes no context, section or metadata.";
}

async fn denied(target: &Target, call: Call) -> Outcome {
    expect_denied(target, &call).await.map(drop)
}

async fn readers_append(target: &Target) -> Outcome<Rc<(RefusedWrite, Reply)>> {
    let attempt = async |target: &Target| {
        let marker = target.marker();
        let answer = expect_denied(target, &journal().entry(&marker).by(READER)).await?;
        Ok((
            RefusedWrite {
                what: "the read token".into(),
                marker,
            },
            answer.reply,
        ))
    };
    target.once(attempt).await
}

async fn readers_append_is_refused(target: &Target) -> Outcome {
    readers_append(target).await.map(drop)
}

async fn readers_append_not_stored(target: &Target) -> Outcome {
    let (attempt, _) = &*readers_append(target).await.prerequisite()?;
    journal()
        .leaves_no_trace(target, std::slice::from_ref(attempt))
        .await
}

async fn readers_append_no_kv(target: &Target) -> Outcome {
    let (_, refusal) = &*readers_append(target).await.prerequisite()?;
    kv_operations(refusal)?;
    let controls = Appended::three(target).await.prerequisite()?;
    controls.iter().try_for_each(|control| {
        expect_no_kv_operation(refusal, &control.answer.reply, "the refused append")
    })
}

async fn append_keeps_context(target: &Target) -> Outcome {
    target.session_as(Token::Write).await?;
    let changes_round_an_append = async || {
        let before = target.quietly(Served::read).await?;
        journal().write_and_await(target).await.prerequisite()?;
        before.differences(&target.quietly(Served::read).await?)
    };
    if changes_round_an_append().await?.is_empty() {
        return Ok(());
    }
    // A publish may have reached this location just then. A second one is too much of a chance.
    expect_eq(
        "what changed with an append",
        changes_round_an_append().await?,
        [""; 0],
    )?;
    Err(Stop::inconclusive(
        "the context changed during one append but not the next. Was it being published?",
    ))
}

async fn no_further_tool(target: &Target) -> Outcome {
    let mut names = Vec::new();
    for token in [Token::Read, Token::Write] {
        match listed_tools(target, token).await {
            Err(Stop::Skip(_)) => {}
            listed => names.extend(listed.prerequisite()?),
        }
    }
    names.retain(|name| {
        name.starts_with(PREFIX)
            && !READ_TOOLS
                .iter()
                .chain(JOURNAL_TOOLS)
                .any(|known| known == name)
    });
    names.sort();
    names.dedup();
    expect_eq("further tools", names, [""; 0])
}
