//! Has an authorization approved: by the user's command, or by a person in a browser.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::{Authorization, Listener, Redirect, settings};
use crate::config::Progress;
use crate::engine::Target;
use crate::launch::{Command, LastOutput, Process};
use crate::model::{Exchange, Outcome, Stop};

/// A consent takes a few pages, so its command gets this many times `--timeout`.
const REQUESTS_IN_A_CONSENT: u32 = 3;
const FOR_A_PERSON: Duration = Duration::from_secs(300);
/// Between the redirect and the end of the command, in either order.
const GRACE: Duration = Duration::from_millis(500);

/// The inner error says why no redirect came, which may be the right outcome of a bad request.
pub(crate) async fn ask_for_consent(
    target: &Target,
    listener: &Listener,
    authorization: &Authorization,
    remark: &str,
) -> Outcome<Result<Redirect, String>> {
    let result = match &settings(target)?.consent {
        Some(command) => run_command(target, listener, authorization, command).await?,
        None => ask_a_person(target, listener, authorization).await?,
    };
    let line = |text: &str| target.run.scrubber.line(text);
    target.record([Exchange {
        request: line(&format!(
            "consent at {} ({remark})",
            authorization.url.path()
        )),
        response: line(
            &result
                .as_ref()
                .map_or("no redirect".into(), Redirect::summary),
        ),
    }]);
    Ok(result)
}

async fn run_command(
    target: &Target,
    listener: &Listener,
    authorization: &Authorization,
    command: &str,
) -> Outcome<Result<Redirect, String>> {
    let command = Command::shell(command).set("MCP_AUTHORIZE_URL", authorization.url.as_str());
    let process = Process::start(&command, &target.run.scrubber);
    let mut process = process.map_err(|error| {
        Stop::inconclusive(format!("cannot start the --consent command: {error}"))
    })?;
    let limit =
        (target.config().timeout * REQUESTS_IN_A_CONSENT).min(target.config().spawn_timeout);
    let ended = async {
        let status = process.exited().await;
        sleep(GRACE).await;
        status
    };
    let result = tokio::select! {
        redirect = listener.next(target) => Ok(redirect),
        status = ended => Err(format!("ended ({status}) without reaching the redirect")),
        () = sleep(limit) => Err(format!("did not reach the redirect within {limit:?}. If it is only slow, raise --timeout")),
    };
    if result.is_ok() {
        let _ = timeout(4 * GRACE, process.exited()).await;
    }
    // A query may hold a code that the harness never saw, and so cannot take out.
    let without_queries = |line: &String| {
        Vec::from_iter(line.split(' ').filter_map(|word| word.split('?').next())).join(" ")
    };
    let output = LastOutput(process.stop().await.0.iter().map(without_queries).collect());
    Ok(result.map_err(|why| format!("the --consent command {why}{output}")))
}

async fn ask_a_person(
    target: &Target,
    listener: &Listener,
    authorization: &Authorization,
) -> Outcome<Result<Redirect, String>> {
    let address = authorization.url.to_string();
    (target.config().on_progress)(Progress::Notice(format!(
        "Approve mcp-conform in your browser. If none opens, go to:\n  {address}"
    )));
    let (sender, has_opened) = oneshot::channel();
    // A text browser returns only once it is closed.
    std::thread::spawn(move || sender.send(webbrowser::open(&address).is_ok()));
    let is_attended = settings(target)?.is_attended;
    tokio::select! {
        redirect = listener.next(target) => Ok(Ok(redirect)),
        Ok(false) = has_opened, if !is_attended => Err(Stop::inconclusive(
            "no browser could be opened. Pass --consent COMMAND or --grant client-credentials, or use `login` at a desk first",
        )),
        () = sleep(FOR_A_PERSON) => Ok(Err(format!("nobody approved it within {} minutes", FOR_A_PERSON.as_secs() / 60))),
    }
}
