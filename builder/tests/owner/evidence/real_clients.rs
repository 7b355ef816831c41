//! What `connect` prints, in the real Claude Code and Codex, against the real Worker.
//!
//! Each has a home of its own, and a stand-in for its model. The stand-in is also their proxy, so
//! nothing that they send leaves this machine.

use std::process::Command;

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};
use xtask::{Kernel, output_of, root, setup};

use crate::workdir::{BINARY, Workdir};

const TOOL: &str = "context_kernel_get_context";
const TOKEN_FILE: &str = ".context-kernel/dev/read-token";

struct Machine {
    workdir: Workdir,
    model: MockServer,
    runtime: Runtime,
}

impl Machine {
    fn new(kernel: &Kernel) -> Self {
        setup("ai-clients").unwrap();
        let workdir = Workdir::new();
        workdir.write(".context-kernel/dev/url", &kernel.url);
        workdir.write(TOKEN_FILE, "from-before-a-rotation");
        let runtime = Runtime::new().unwrap();
        let model = runtime.block_on(MockServer::builder().start());
        runtime.block_on(Mock::given(any()).respond_with(play_model).mount(&model));
        Self {
            workdir,
            model,
            runtime,
        }
    }

    fn shell(&self, script: &str) -> Command {
        let programs = root().join(".tools/ai-clients/node_modules/.bin");
        let mut shell = self.workdir.command("sh");
        shell.args(["-ec", &format!("PATH=\"$CLIENTS:$PATH\"\n{script}")]);
        shell.env("CLIENTS", programs).env("KERNEL", BINARY);
        shell.env("HOME", self.workdir.path(""));
        for name in ["ANTHROPIC_BASE_URL", "HTTP_PROXY", "HTTPS_PROXY"] {
            shell.env(name, self.model.uri());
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

    /// Whether a request to the model has had all of `text`.
    fn model_has_read(&self, text: &str) -> bool {
        let quoted = json!(text).to_string();
        let requests = self.runtime.block_on(self.model.received_requests());
        let bodies = requests.unwrap().into_iter();
        let mut bodies = bodies.filter_map(|it| it.body_json::<Value>().ok());
        bodies.any(|body| body.to_string().contains(quoted.trim_matches('"')))
    }
}

/// Calls the tool if it is on offer and has not been called, and otherwise ends the turn.
fn play_model(request: &Request) -> ResponseTemplate {
    let body: Value = request.body_json().unwrap_or_default();
    let events = match request.url.path() {
        "/v1/messages" => anthropic_events(&body),
        "/v1/responses" => openai_events(&body),
        _ => return ResponseTemplate::new(404),
    };
    let event = |it: &Value| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap());
    let stream = String::from_iter(events.iter().map(event));
    ResponseTemplate::new(200).set_body_raw(stream, "text/event-stream")
}

fn offered(tools: &Value) -> Option<&Value> {
    let is_ours = |tool: &&Value| tool["name"].as_str().is_some_and(|it| it.ends_with(TOOL));
    tools.as_array()?.iter().find(is_ours)
}

fn anthropic_events(body: &Value) -> Vec<Value> {
    let is_called = body["messages"].to_string().contains("\"tool_result\"");
    let (block, stop_reason) = match offered(&body["tools"]).filter(|_| !is_called) {
        Some(tool) => (
            json!({"type": "tool_use", "id": "toolu_1", "name": tool["name"], "input": {}}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": "Done."}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("msg_{is_called}"), "type": "message", "role": "assistant",
        "model": body["model"], "content": [], "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn openai_events(body: &Value) -> Vec<Value> {
    let is_called = body["input"]
        .to_string()
        .contains("\"function_call_output\"");
    let mut namespaces = body["tools"].as_array().into_iter().flatten();
    let namespace = namespaces.find(|it| offered(&it["tools"]).is_some());
    let item = match namespace.filter(|_| !is_called) {
        Some(namespace) => json!({
            "type": "function_call", "call_id": "call_1",
            "namespace": namespace["name"], "name": TOOL, "arguments": "{}",
        }),
        None => json!({
            "type": "message", "role": "assistant",
            "content": [{"type": "output_text", "text": "Done."}],
        }),
    };
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "resp_1"}}),
    ]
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
    let machine = Machine::new(kernel);
    let connect = r#""$KERNEL" connect claude-code --name mine | sh"#;
    machine.run(connect);
    machine.workdir.write(TOKEN_FILE, &kernel.read_token);
    machine.run(connect);

    let printed = machine.run("claude --print Hello --allowedTools mcp__mine");
    assert!(machine.model_has_read(text), "{printed}");
}

fn codex_gets_both_ends(kernel: &Kernel) {
    let machine = Machine::new(kernel);
    let config = format!(
        "model = 'stand-in'\nmodel_provider = 'stand-in'\nanalytics.enabled = false\n\
         model_providers.stand-in = {{ name = 'stand-in', base_url = '{}/v1' }}\n",
        machine.model.uri()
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
    let read = ["line 0.", "line 2000.", "line 3999."].map(|it| machine.model_has_read(it));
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
