//! `push --local` and `status`, against the real Worker.

use xtask::{Kernel, free_port, root};

use crate::workdir::Workdir;

#[test]
fn status_follows_edits_and_a_push_settles_them() {
    let kernel = Kernel::builder().unseeded().start().unwrap();
    let workdir = Workdir::with(&[
        ("kept.md", b"kept"),
        ("edited.md", b"old"),
        ("r\u{e9}sum\u{e9}.md", b"private"),
    ]);
    workdir.write(".context-kernel/dev/url", &kernel.url);
    workdir.write(".context-kernel/dev/read-token", &kernel.read_token);
    let config = format!("--config={}", root().join("wrangler.toml").display());
    let push = ["push", "--local", &config];
    // As `./just dev` was given it.
    let state = [("STATE_DIR", kernel.state.to_str().unwrap())];

    workdir.run(&["status"]).exits(3).says(&["push"]);
    workdir
        .run_with(&push, &state)
        .exits(0)
        .says(&["Published 3 sections to the local KV, not to Cloudflare"]);
    workdir
        .run(&["status"])
        .exits(0)
        .says(&["It matches content: 3 sections"]);

    workdir.write("content/edited.md", "new");
    workdir.write("content/added.md", "added");
    workdir.write("content/résumé.md", "---\nprivate: true\n---\nprivate");
    let dry_run = workdir
        .run_with(&[&push[..], &["--dry-run"]].concat(), &state)
        .exits(0);
    dry_run.says(&["would delete section:résumé:md"]);
    let differences = [
        "not published   added",
        "changed         edited",
        "only on server  résumé",
    ];
    workdir
        .run(&["status", &kernel.url])
        .exits(1)
        .says(&differences)
        .never_says("kept");

    workdir
        .run_with(&push, &state)
        .exits(0)
        .says(&["Removed résumé."]);
    workdir.run(&["status", &kernel.server.url("")]).exits(0);

    let status = |url: &str, token| {
        workdir
            .run_with(&["status", url], &[("MCP_TOKEN", token)])
            .exits(3)
    };
    status(&kernel.url, "mistyped")
        .says(&["rejected the token in MCP_TOKEN"])
        .never_says("mistyped");
    status(&kernel.url, &kernel.write_token).says(&["refused"]);
    status(&kernel.url, "Bearer x").says(&["the token alone"]);
    status(&kernel.server.url("/other"), "x").says(&["ends in /mcp"]);
    let nobody = format!("http://127.0.0.1:{}/mcp", free_port().unwrap());
    status(&nobody, "x").says(&["cannot connect", "is running"]);
    status(&nobody, "").says(&["no token is saved", "set MCP_TOKEN"]);
}
