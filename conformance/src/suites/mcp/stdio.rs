//! The rules of a server on standard input and output.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};

use super::probe::{control, ordinary, send_modified};
use crate::connection::Crash;
use crate::engine::Target;

use crate::model::severity;
use crate::model::{
    Client, Except, Exception, NOBODY, Outcome, Prerequisite, Stop, breaks, expect, harm, risk,
    worst,
};
use crate::suites::checks::regression::with_a_regression_test;
use crate::suites::contract::known_reads;
use crate::transport::{Conduct, Misframing, Request, TIME_TO_EXIT, Trouble};

const MAX_QUOTED_LINES: usize = 4;
/// A quicker call may be over before its cancellation arrives.
const SLOW_CALL: Duration = Duration::from_millis(500);
const BEFORE_CANCELLING: Duration = Duration::from_millis(50);
const LISTINGS: usize = 4;

const ON_A_MESSAGES_LINE: Exception = Exception::new(
    "the text has no line break after it, so it spoils the next message",
    breaks(
        "Clients lose that message, and hang or cannot connect.",
        "Write all else to standard error.",
    ),
);

const INVALID_INPUT: Exception = Exception::new(
    "it dies of a message that no working client sends",
    risk(
        &[],
        "Only its own client can send that, so the server dies only if that client has a bug.",
        "Answer with a JSON-RPC error, and go on reading.",
    ),
);
const BUSY: Exception = Exception::new(
    "it stops answering for a long time, given an extreme value",
    risk(
        &[],
        "One call with a very long text or a great number holds up the whole server.",
        "Give the argument a `maxLength` or a `maximum` that the tool can cope with.",
    ),
)
.only_warns("It may only be slow.");

cases! { Reads:
    "mcp/stdio/several-in-one-write" => several_in_one_write,
        advice "IO-03": "Several messages that arrive in one write are all read.", stdio(),
        hurts(breaks(
            "When a client sends two requests at once, it gets no answer to one of them.",
            "Keep a buffer, and split it at line breaks. One read is not one message."));
    "mcp/stdio/one-in-several-writes" => one_in_several_writes,
        advice "IO-03": "A message that arrives in several writes is read whole, also if the break is inside a character.", stdio(),
        hurts(risk(&[],
            "A long request, which a pipe delivers in pieces, is lost or has its text garbled.",
            "Keep a buffer of bytes, and decode a line only once it is whole."));
    "mcp/stdio/silent-after-cancellation" => silent_after_cancellation,
        must "IO-06" on MODERN: "Nothing more is sent for a request that the client has cancelled.", stdio(), hurts(NOBODY);

    Concludes:
    "mcp/stdio/only-messages" => only_messages,
        must "IO-01": "Standard output holds only MCP messages: no banner, and no log line, even in JSON.", stdio(),
        hurts(risk(&[Client::ClaudeAi],
            "Claude Desktop shows an error for each such line, and may disconnect.",
            "Write it to standard error: `console.error`, or `print(..., file=sys.stderr)`.")
            .reported("https://github.com/run-llama/mcp-server-llamacloud/issues/5")),
        except(&[ON_A_MESSAGES_LINE]);
    "mcp/stdio/one-line-each" => one_line_each,
        must "IO-02": "Each message is one line of UTF-8.", stdio(),
        hurts(breaks(
            "Clients cannot read the message, and hang or fail.",
            "Write each message as UTF-8 with no indentation, and then one line break."));
    "mcp/stdio/no-requests" => no_requests,
        must "IO-05" on MODERN: "The server writes no request of its own.", stdio(), hurts(NOBODY);
    "mcp/stdio/exits-when-input-closes" => exits_when_input_closes,
        should "IO-04": "The server exits promptly once its input is closed.", stdio(),
        hurts(risk(&[],
            "Each client that crashes or is killed leaves a process behind.",
            "When standard input ends, stop any timers and listeners, and exit."));
    "mcp/stdio/keeps-running" => keeps_running,
        must "FIELD-10": "The server goes on answering until its input is closed.", stdio(),
        hurts(harm(
            "The server dies, and its user has no tools until they restart the client.",
            "Catch the error for each request, and answer with a JSON-RPC error.")),
        except(&[INVALID_INPUT, BUSY]), for_each_tool();
}

fn conduct(target: &Target) -> Conduct {
    target.run.connection.conduct()
}

async fn several_in_one_write(target: &Target) -> Outcome {
    control(target).await?;
    let session = target.session().await?;
    let messages = [(); 3].map(|()| ordinary(&session).message().clone());
    let request = Request {
        is_pipelined: true,
        ..ordinary(&session).json(json!(messages))
    };
    let reply = target
        .send(request.remark("three lines in one write"))
        .await?;
    let answered = reply
        .responses()
        .filter(|response| response.get("result").is_some())
        .count();
    expect(
        answered == messages.len(),
        "requests answered",
        messages.len(),
        answered,
    )
}

async fn one_in_several_writes(target: &Target) -> Outcome {
    // The id is the one thing that every server has to send back.
    let id = json!(format!("{}-☃", target.marker()));
    let echo = async |change: fn(Request) -> Request| {
        let reply =
            send_modified(target, |request| change(request.id(id.clone()).unusual())).await?;
        reply.result()?;
        Outcome::Ok(
            reply
                .responses()
                .next()
                .map(|response| response["id"].clone()),
        )
    };
    let whole = echo(|request| request).await.prerequisite()?;
    let split = echo(|request| request.chunked().remark("in two writes")).await?;
    expect(
        split == whole,
        "the echoed id",
        "the same characters",
        "others",
    )
}

async fn silent_after_cancellation(target: &Target) -> Outcome {
    for call in known_reads(target) {
        let (session, started) = (call.session(target).await?, Instant::now());
        call.send(target).await?.success().prerequisite()?;
        let time = started.elapsed();
        let request = session.tool_request(&call.tool, call.arguments).await;
        let id = request.message()["id"].clone();
        if time < SLOW_CALL
            || target
                .send(
                    request
                        .listen_for(BEFORE_CANCELLING)
                        .remark("then cancelled"),
                )
                .await?
                .responses()
                .next()
                .is_some()
        {
            continue;
        }
        sleep(time + SLOW_CALL).await;
        return expect(
            !conduct(target).answered_late.contains(&id),
            "messages for the cancelled request",
            "none",
            "some",
        );
    }
    Err(Stop::skip(
        "needs a contract with a read tool that takes half a second",
    ))
}

/// A server may announce several changes as it starts, but not for one series of listings after another.
pub(super) async fn no_change_loop(target: &Target) -> Outcome {
    let session = target.session().await?;
    let announced = || {
        conduct(target)
            .tool_list_changes
            .get(&target.revision())
            .copied()
            .unwrap_or(0)
    };
    for _ in 0..2 {
        let before = announced();
        // The last listing's announcement may be on its way.
        for _ in 0..=LISTINGS {
            session.call("tools/list", json!({})).await.prerequisite()?;
        }
        if announced() - before < LISTINGS {
            return Ok(());
        }
    }
    Err(Stop::violation(
        "announcements of a change",
        "none",
        "one for each listing",
    ))
}

async fn only_messages(target: &Target) -> Outcome {
    let (mut lines, mut spoilers) = (Vec::new(), Vec::new());
    for flaw in conduct(target).flaws {
        match flaw {
            Misframing::StrayLine(line) if !lines.contains(&line) => lines.push(line),
            Misframing::TextBeforeMessage(text) => spoilers.push(text),
            _ => {}
        }
    }
    let quote = |texts: &[String]| {
        let Some((first, others)) = texts.split_first() else {
            return Ok(());
        };
        let stop = Stop::violation(
            "standard output",
            "only messages",
            format_args!("\"{first}\""),
        );
        let others = others
            .iter()
            .filter(|it| *it != first)
            .take(MAX_QUOTED_LINES);
        Err(others.fold(stop, |stop, line| {
            stop.hint(format!("It also wrote \"{line}\"."))
        }))
    };
    worst([quote(&spoilers).under(ON_A_MESSAGES_LINE), quote(&lines)])
}

async fn one_line_each(target: &Target) -> Outcome {
    let actual = conduct(target)
        .flaws
        .into_iter()
        .find_map(|flaw| match flaw {
            Misframing::SeveralLines => Some("JSON that is indented over several lines"),
            Misframing::NoLineBreak => Some("no line break after it"),
            Misframing::NotUtf8 => Some("bytes that are not UTF-8"),
            Misframing::StrayLine(_) | Misframing::TextBeforeMessage(_) => None,
        });
    expect(
        actual.is_none(),
        "a message",
        "one line of UTF-8",
        actual.unwrap_or_default(),
    )
}

async fn no_requests(target: &Target) -> Outcome {
    let method = conduct(target).requests.remove(&target.revision());
    expect(
        method.is_none(),
        "requests from the server",
        "none",
        method.as_deref().unwrap_or_default(),
    )
}

async fn exits_when_input_closes(target: &Target) -> Outcome {
    expect(
        !conduct(target).has_lingered,
        "the process, once its input was closed",
        "its exit",
        format_args!("still running after {TIME_TO_EXIT:?}"),
    )
}

async fn keeps_running(target: &Target) -> Outcome {
    let mut crashes = target.run.connection.crashes();
    // Nobody else restarts this process, so a second exit confirms the first, whatever its cause.
    if let [crash] = Vec::from_iter(crashes.iter().filter(|it| !it.is_explained))[..] {
        let (request, exit) = (&crash.entry.lines.request, &crash.exit);
        target
            .run
            .note(format!("At {request}, {exit}. That did not happen again."));
        crashes.retain(|it| it.is_explained);
    }
    let is_a_call =
        |it: &Crash| it.entry.request.rpc_method() == "tools/call" && !it.entry.request.is_invalid;
    let mut outcomes = Vec::new();
    for crash in &crashes {
        let request = &crash.entry.request;
        let call = &request.message()["params"];
        let tool = call["name"].as_str().filter(|_| is_a_call(crash));
        let report = async |target: &Target| {
            let stop = died(target, crash);
            Err(match tool {
                Some(tool) => {
                    with_a_regression_test(stop, tool, &call["arguments"], false, request.is_write)
                }
                None => stop,
            })
        };
        let (quiet, subject) = (target.unrecorded(), tool.unwrap_or(request.rpc_method()));
        // Each tool that kills it is a finding of its own, which a baseline can name.
        outcomes.push(match crashes.iter().any(is_a_call) {
            true => (target.about(subject, report).await, Vec::new()),
            false => (report(&quiet).await, quiet.shown.take()),
        });
    }
    // The first of the worst.
    let Some((outcome, exchanges)) = outcomes
        .into_iter()
        .rev()
        .max_by_key(|(it, _)| severity(it))
    else {
        return Ok(());
    };
    target.record(exchanges);
    outcome
}

fn died(target: &Target, crash: &Crash) -> Stop {
    let Trouble::Exited { how, output } = &crash.exit else {
        return crash.exit.clone().into();
    };
    target.record(
        [&crash.entry.lines]
            .into_iter()
            .chain(&crash.proof)
            .cloned(),
    );
    let subject = format!("the server's process, after {}", crash.entry.lines.request);
    let mut stop = Stop::violation(subject, "to go on", format_args!("it {how}"));
    let lines = output.telling();
    if !lines.is_empty() {
        stop = stop.hint("From its standard error:");
    }
    let stop = lines
        .iter()
        .fold(stop, |stop, line| stop.hint(format!("| {line}")));
    match crash.is_explained && crash.entry.request.is_invalid {
        true => stop.under(INVALID_INPUT),
        false if crash.has_hung && crash.entry.request.is_extreme => stop.under(BUSY),
        false => stop,
    }
}
