//! Waits for the server, runs the work, and stops the server whatever happens.

use std::time::Duration;

use http::Method;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::cli::halt::Halt;
use crate::cli::output::note;
use crate::cli::signals::interruption;
use crate::config::Config;
use crate::engine::Run;
use crate::history::Asker;
use crate::launch::{Command, Process};
use crate::transport::{Request, Trouble};

const POLL: Duration = Duration::from_millis(50);
const LINES_SHOWN: usize = 40;

pub(super) async fn supervise<T>(
    command: &str,
    config: &Config,
    work: impl Future<Output = T>,
) -> Result<T, Halt> {
    if is_listening(config).await {
        return Err(Halt::NoServer(format!(
            "something already listens on {}, and would be judged in place of the --spawn command. Stop it, or use another port",
            address(config)
        )));
    }
    let cannot_start = |error| Halt::NoServer(format!("cannot start the --spawn command: {error}"));
    let signalled = interruption(config).map_err(cannot_start)?;
    let scrubber = config.scrubber();
    let command = config
        .spawned
        .clone()
        .unwrap_or_else(|| Command::shell(command));
    let mut server = Process::start(&command, &scrubber).map_err(cannot_start)?;

    let outcome = tokio::select! {
        code = signalled => Err(Halt::Signal(code)),
        outcome = async {
            wait_until_ready(&mut server, config.spawn_timeout, config).await?;
            Ok(work.await)
        } => outcome,
    };

    let ended_early = server.exit_status().filter(|_| outcome.is_ok());
    let output = server.stop().await.0;
    if let Some(status) = ended_early {
        note(format_args!(
            "The --spawn command ended during the run ({status})."
        ));
    }
    let is_at_fault = ended_early.is_some() || matches!(outcome, Err(Halt::NoServer(_)));
    if is_at_fault && !output.is_empty() {
        note("The server's last output:");
        for line in &output[output.len().saturating_sub(LINES_SHOWN)..] {
            note(format_args!("  | {}", scrubber.line(line)));
        }
    }
    outcome
}

async fn wait_until_ready(
    server: &mut Process,
    limit: Duration,
    config: &Config,
) -> Result<(), Halt> {
    let mut obstacle = format!("nothing listens on {}", address(config));
    let answered = async {
        // An open port is not enough: a proxy or Docker opens it before the server is up.
        loop {
            if is_listening(config).await {
                let probe = Request::new(Method::OPTIONS)
                    .listen_for(Duration::ZERO)
                    .once();
                let sent = Run::new(config)?.connection.send(probe, Asker::Run).await;
                match &sent.last.trouble {
                    Some(trouble)
                        if trouble.may_pass()
                            && !matches!(trouble, Trouble::ServerError { .. }) =>
                    {
                        obstacle = trouble.to_string();
                    }
                    _ => return Ok(()),
                }
            }
            sleep(POLL).await;
        }
    };
    let why = tokio::select! {
        answered = timeout(limit, answered) => match answered {
            Ok(outcome) => return outcome,
            Err(_) => format!("the server was not ready after {limit:?}: {obstacle}. Check the URL, or raise --spawn-timeout"),
        },
        status = server.exited() => format!(
            "the --spawn command ended ({status}) before the server answered{}",
            if status.success() { ". It has to stay in the foreground" } else { "" }
        ),
    };
    Err(Halt::NoServer(why))
}

fn address(config: &Config) -> String {
    let (host, port) = (config.url.host_str(), config.url.port_or_known_default());
    format!("{}:{}", host.unwrap_or_default(), port.unwrap_or_default())
}

async fn is_listening(config: &Config) -> bool {
    let connection = timeout(config.timeout, TcpStream::connect(address(config)));
    matches!(connection.await, Ok(Ok(_)))
}
