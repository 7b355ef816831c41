//! What `check` finds in real servers over stdio.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use conformance::report::Verdict;
use conformance::{Config, Contract, Policy, suites};
use sdk_servers::{as_shell, node, pinned, python};

use crate::real_servers::findings;

#[tokio::main(flavor = "current_thread")]
async fn assert_passes(name: &str, command: &Command) -> Result<()> {
    let mut config = Config::over_stdio(&as_shell(command))?;
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    config.timeout = Duration::from_secs(60);
    let mut report = conformance::run(&config, suites::ALL).await?;
    let text = report.to_text();
    assert_eq!(
        (report.gate(), report.summary.inconclusive),
        (0, 0),
        "{text}"
    );
    assert!(text.lines().count() <= 25, "{text}");
    // On a busy machine, even a prompt exit can take seconds.
    report
        .cases
        .retain(|case| case.id != "mcp/stdio/exits-when-input-closes");
    insta::assert_snapshot!(name, findings(&report));
    Ok(())
}

#[test]
fn a_server_on_the_rust_sdk_passes() -> Result<()> {
    assert_passes(
        "rmcp",
        Command::new(xtask::binary("rmcp-server")?).arg("--stdio"),
    )
}

mod evidence {
    use super::*;

    #[test]
    fn the_reference_servers_pass() -> Result<()> {
        assert_passes("everything", &pinned::npm_program("mcp-server-everything")?)?;
        assert_passes("memory", &pinned::npm_program("mcp-server-memory")?)?;
        assert_passes("time", &pinned::time()?)
    }

    #[tokio::test]
    async fn one_client_is_not_blamed_for_the_ids_of_several() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let mut server = pinned::npm_program("mcp-server-memory")?;
        let mut config = Config::over_stdio(&as_shell(
            server.env("MEMORY_FILE_PATH", folder.path().join("memory.jsonl")),
        ))?;
        config.contract = Some(Contract::load(
            &xtask::root().join("fixtures/contracts/memory.toml"),
        )?);
        (config.suites, config.allow_writes, config.settle) =
            (vec!["contract".into()], true, Duration::ZERO);
        config.timeout = Duration::from_secs(60);
        let report = conformance::run(&config, suites::ALL).await?;
        let answers = report
            .cases
            .iter()
            .find(|case| case.id == "contract/entity/own-answers")
            .unwrap();
        assert_eq!(answers.outcome, Verdict::Pass, "{}", report.to_text());
        Ok(())
    }

    #[test]
    fn servers_on_the_other_sdks_pass() -> Result<()> {
        assert_passes("typescript", node("typescript-v2.ts")?.arg("--stdio"))?;
        assert_passes("python", python("python_sdk.py")?.arg("--stdio"))
    }
}
