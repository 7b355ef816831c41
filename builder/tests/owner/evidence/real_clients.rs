//! What `connect` prints, in the real Claude Code and Codex, against the real Worker.
//!
//! Each has a home of its own, and a stand-in for its model. The stand-in is also their proxy, so
//! nothing that they send leaves this machine.

use std::process::Command;

use conformance::RealClient::{self, ClaudeCode, Codex};
use conformance::suites::StandIn;
use serde_json::json;
use tokio::runtime::Runtime;
use xtask::{Kernel, output_of, root, setup};

use crate::workdir::{BINARY, Workdir};

const TOOL: &str = "context_kernel_get_context";
const TOKEN_FILE: &str = ".context-kernel/dev/read-token";

struct Machine {
    workdir: Workdir,
    model: StandIn,
    _runtime: Runtime,
}

impl Machine {
    fn new(kernel: &Kernel, client: RealClient, server: &str) -> Self {
        setup("ai-clients").unwrap();
        let workdir = Workdir::new();
        workdir.write(".context-kernel/dev/url", &kernel.url);
        workdir.write(TOKEN_FILE, "from-before-a-rotation");
        let runtime = Runtime::new().unwrap();
        let calls = vec![(TOOL.to_owned(), json!({}))];
        let model = runtime
            .block_on(StandIn::start(client, server, calls))
            .unwrap();
        Self {
            workdir,
            model,
            _runtime: runtime,
        }
    }

    fn shell(&self, script: &str) -> Command {
        let programs = root().join(".tools/ai-clients/node_modules/.bin");
        let mut shell = self.workdir.command("sh");
        shell.args(["-ec", &format!("PATH=\"$CLIENTS:$PATH\"\n{script}")]);
        shell.env("CLIENTS", programs).env("KERNEL", BINARY);
        shell.env("HOME", self.workdir.path(""));
        for name in ["ANTHROPIC_BASE_URL", "HTTP_PROXY", "HTTPS_PROXY"] {
            shell.env(name, &self.model.url);
        }
        shell.envs([
            ("NO_PROXY", "127.0.0.1"),
            ("ANTHROPIC_API_KEY", "made-up"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("MCP_TIMEOUT", "120000"),
        ]);
        shell
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        output_of(&mut self.shell(script)).unwrap()
    }
}

#[test]
fn the_set_up_can_be_run_twice_and_the_context_reaches_the_model() {
    let lines = (0..4000).map(|number| format!("Made-up line {number}.\n"));
    let long = String::from_iter(lines);
    assert!(long.len() > 70_000);
    let kernel = Kernel::builder().section("long", &long).start().unwrap();

    claude_code_gets_it_whole(&kernel, long.trim_end());
    codex_gets_both_ends(&kernel);
}

fn claude_code_gets_it_whole(kernel: &Kernel, text: &str) {
    let machine = Machine::new(kernel, ClaudeCode, "mine");
    let connect = r#""$KERNEL" connect claude-code --name mine | sh"#;
    machine.run(connect);
    machine.workdir.write(TOKEN_FILE, &kernel.read_token);
    machine.run(connect);

    let printed = machine.run("claude --print Hello --allowedTools mcp__mine");
    assert!(machine.model.results().contains(text), "{printed}");
}

fn codex_gets_both_ends(kernel: &Kernel) {
    let machine = Machine::new(kernel, Codex, "context-kernel");
    let config = format!(
        "model = 'stand-in'\nmodel_provider = 'stand-in'\nanalytics.enabled = false\n\
         model_providers.stand-in = {{ name = 'stand-in', base_url = '{}/v1' }}\n",
        machine.model.url
    );
    machine.workdir.write(".codex/config.toml", config);
    let connect = r#""$KERNEL" connect codex >> ~/.codex/config.toml 2> advice"#;
    machine.run(connect);
    machine.workdir.write(TOKEN_FILE, &kernel.read_token);
    machine.run(connect);

    let printed = machine.run(
        r#"eval "$(grep export advice)"
        codex exec --skip-git-repo-check Hello 2>&1 -c mcp_servers.context-kernel.required=true \
            -c mcp_servers.context-kernel.startup_timeout_sec=120"#,
    );
    let read =
        ["line 0.", "line 2000.", "line 3999."].map(|it| machine.model.results().contains(it));
    // It cuts the middle, as `build` warns.
    assert_eq!(read, [true, false, true], "{printed}");

    // For another address under the same name, the cure that it prints works.
    let moved = machine.run(
        r#"! "$KERNEL" connect codex http://127.0.0.1:1/mcp >> ~/.codex/config.toml 2> advice
        eval "$(grep 'codex mcp add' advice)"
        codex mcp get context-kernel"#,
    );
    assert!(moved.contains("http://127.0.0.1:1/mcp"), "{moved}");
}
