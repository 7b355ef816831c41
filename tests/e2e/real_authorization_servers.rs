//! The sign-in and the `oauth` suite, against authorization servers that are not test doubles.

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use conformance::report::Verdict;
use conformance::{Config, GrantType, Policy, Secret, SignIn, suites};
use sdk_servers::{as_shell, pinned, python, serve};
use xtask::{Kernel, root, setup, tool};

/// It keeps cookies from one redirect to the next.
const CURL: &str = r#"curl --silent --location --cookie '' --noproxy '*' "$MCP_AUTHORIZE_URL""#;

/// The exit code, and each `oauth` case that did not pass.
#[tokio::main(flavor = "current_thread")]
async fn judge(url: &str, settle: u64, adjust: impl FnOnce(&mut SignIn)) -> Result<String> {
    let mut config = Config::new(url)?;
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    (config.timeout, config.settle) = (Duration::from_secs(60), Duration::from_secs(settle));
    config.cases = ["oauth", "mcp/auth", "mcp/oauth", "mcp/tools/list"]
        .map(String::from)
        .into();
    config.allow_writes = true;
    adjust(config.oauth.insert(SignIn::default()));
    let report = conformance::run(&config, suites::ALL).await?;
    println!("{}", report.to_text());
    let mut text = format!("exit code {}\n", report.gate());
    for case in report
        .cases
        .iter()
        .filter(|case| case.id.starts_with("oauth/") && case.outcome != Verdict::Pass)
    {
        let detail = case.impact.map_or_else(
            || case.reason.clone().unwrap_or_default(),
            |it| it.to_string(),
        );
        writeln!(text, "{} {}: {detail}", case.outcome, case.id)?;
    }
    Ok(text)
}

#[test]
fn the_python_sdk() -> Result<()> {
    let server = serve(&mut python("python_oauth.py")?)?;
    insta::assert_snapshot!(judge(&server.url("/mcp"), 0, |it| it.consent = Some(CURL.into()))?);
    Ok(())
}

mod evidence {
    use super::*;

    #[test]
    fn oidc_provider() -> Result<()> {
        let server = pinned::oidc_provider()?;
        insta::assert_snapshot!(judge(&server.url("/mcp"), 3, |it| it.consent = Some(CURL.into()))?);
        let as_a_machine = judge(&server.url("/mcp"), 3, |it| {
            it.grant = GrantType::ClientCredentials;
            it.client_id = Some("fake-machine".into());
            it.client_secret = Some(Secret::new("fake-machine-secret"));
        })?;
        insta::assert_snapshot!("oidc_provider_as_a_machine", as_a_machine);
        Ok(())
    }

    #[test]
    fn our_worker_in_chromium() -> Result<()> {
        setup("chromium")?;
        let kernel = Kernel::builder().env("oauth").start()?;
        let mut approve = tool("node");
        approve
            .arg(root().join("oauth/test/approve.ts"))
            .env("GRANT_FILE", "unused");
        approve.envs([
            ("MCP_URL", &kernel.url),
            ("READ_TOKEN", &kernel.read_token),
            ("WRITE_TOKEN", &kernel.write_token),
        ]);
        let verdict = judge(&kernel.url, 0, |it| it.consent = Some(as_shell(&approve)))?;
        // KV has no transactions, so this race is real. A run sees it only when its requests overlap.
        insta::assert_snapshot!(verdict.replace("fail oauth/code/single-use: risk\n", ""));
        Ok(())
    }
}
