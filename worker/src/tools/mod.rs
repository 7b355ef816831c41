//! The five tools. Each checks its scope, then its arguments, and only then touches the store.

mod arguments;
mod catalog;

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use self::arguments::Arguments;
pub(crate) use self::catalog::Tool;
use crate::Store;
use crate::access::Access;
use crate::context::{Context, Lookup};
use crate::journal::{Journal, Note, Page, Query};
use crate::json::{self, Answer, Object};
use crate::refusal::{Refusal, refuse};

type Outcome = Result<Answer, Refusal>;

/// The tools that the caller's token may call.
pub(crate) fn list<S>(access: &Access<'_, S>) -> Vec<rmcp::model::Tool> {
    let may_call = |tool: &Tool| match tool.is_journal() {
        true => access.journal.is_some(),
        false => access.context.is_some(),
    };
    let tools = Tool::ALL.into_iter().filter(may_call);
    tools.map(Tool::definition).collect()
}

pub(crate) async fn call<S: Store>(
    access: &Access<'_, S>,
    tool: Tool,
    arguments: Object<'_>,
) -> Answer {
    let outcome = run(access, tool, arguments).await;
    let refused = |why: Refusal| CallToolResult::error(vec![ContentBlock::text(why.0)]);
    outcome.unwrap_or_else(|refusal| json::to_value(refused(refusal)).into())
}

async fn run<S: Store>(access: &Access<'_, S>, tool: Tool, given: Object<'_>) -> Outcome {
    let arguments = Arguments::new(tool, given);
    match (tool, &access.context, &access.journal) {
        (Tool::GetContext, Some(context), _) => get_context(context, &arguments?).await,
        (Tool::ListSections, Some(context), _) => {
            arguments?;
            list_sections(context).await
        }
        (Tool::GetMeta, Some(context), _) => {
            arguments?;
            get_meta(context).await
        }
        (Tool::AppendJournal, _, Some(journal)) => append_journal(journal, &arguments?).await,
        (Tool::ListJournal, _, Some(journal)) => list_journal(journal, &arguments?).await,
        _ => refuse!(
            "This token may not call {}. Connect with the Worker's {} to use it.",
            tool.name(),
            if tool.is_journal() {
                "WRITE_TOKEN"
            } else {
                "READ_TOKEN"
            }
        ),
    }
}

/// Text alone: given structured content too, some clients show the model only that.
async fn get_context(context: &Context<'_, impl Store>, arguments: &Arguments<'_>) -> Outcome {
    let text = match arguments.string("section")? {
        None => context.full().await?,
        Some(name) => match context.section(&name).await? {
            Lookup::Found(text) => text,
            Lookup::Unknown(refusal) => return Err(refusal),
        },
    };
    Ok(success(vec![text], None))
}

async fn list_sections(context: &Context<'_, impl Store>) -> Outcome {
    #[derive(Serialize)]
    struct Structured<'a> {
        sections: &'a RawValue,
    }
    let sections = &*json::to_raw(&context.section_hashes().await?);
    let structured = json::to_raw(&Structured { sections });
    Ok(success(vec![sections.get().into()], Some(structured)))
}

async fn get_meta(context: &Context<'_, impl Store>) -> Outcome {
    let text = context.meta().await?;
    match serde_json::from_str::<crate::keys::Meta>(&text) {
        Ok(_) => Ok(success(
            vec![text.clone()],
            RawValue::from_string(text).ok(),
        )),
        Err(error) => refuse!(
            "meta:json is damaged ({error}). The owner should run `context-kernel push` again."
        ),
    }
}

async fn append_journal(journal: &Journal<'_, impl Store>, arguments: &Arguments<'_>) -> Outcome {
    let note = Note::new(
        arguments.required_string("server")?,
        arguments.required_string("note")?,
        arguments.strings("tags")?,
    )?;
    let receipt = json!({ "id": journal.append(note).await?.to_string() });
    let receipt = json::to_raw(&receipt);
    Ok(success(vec![receipt.get().into()], Some(receipt)))
}

async fn list_journal(journal: &Journal<'_, impl Store>, arguments: &Arguments<'_>) -> Outcome {
    /// The text is the bare array. Structured content must be an object, so there it has a name.
    #[derive(Serialize)]
    struct Structured<'a> {
        entries: &'a RawValue,
        #[serde(skip_serializing_if = "Option::is_none")]
        next_before: Option<String>,
    }
    let query = Query {
        since_ms: arguments.instant_ms("since")?,
        before: arguments.entry_id("before")?,
        limit: arguments.count("limit")?,
    };
    let Page {
        entries,
        next_before,
    } = journal.list(&query).await?;
    let listed = json::to_raw(&entries);
    let next_before = next_before.map(|id| id.to_string());
    let advice = next_before.as_ref().map(|id| {
        format!(
            "These are the newest {} entries, and older ones did not fit in this reply. To get \
             them, call {} again with the same `since` and with \"before\": \"{id}\".",
            entries.len(),
            Tool::ListJournal.name()
        )
    });
    let structured = json::to_raw(&Structured {
        entries: &listed,
        next_before,
    });
    let mut texts = vec![Box::<str>::from(listed).into()];
    texts.extend(advice);
    Ok(success(texts, Some(structured)))
}

fn success(texts: Vec<String>, structured: Option<Box<RawValue>>) -> Answer {
    let blocks = texts.into_iter().map(ContentBlock::text).collect();
    let fields = json::to_value(CallToolResult::success(blocks));
    Answer { fields, structured }
}
