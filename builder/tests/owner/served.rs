//! `push --local` and `status`, against the real Worker.

use xtask::{Kernel, Process, free_port, root};

use crate::workdir::{BINARY, Workdir};

#[test]
fn two_pushes_take_turns_and_status_follows_them() {
    let kernel = Kernel::builder().unseeded().start().unwrap();
    let first = Workdir::with(&[
        ("kept.md", b"kept"),
        ("edited.md", b"old"),
        ("r\u{e9}sum\u{e9}.md", b"hush"),
    ]);
    let workdir = Workdir::with(&[
        ("kept.md", b"kept"),
        ("edited.md", b"new"),
        ("added.md", b"added"),
        ("r\u{e9}sum\u{e9}.md", b"---\nprivate: true\n---\nhush"),
    ]);
    for checkout in [&first, &workdir] {
        checkout.write(".context-kernel/dev/url", &kernel.url);
        checkout.write(".context-kernel/dev/read-token", &kernel.read_token);
    }
    let config = format!("--config={}", root().join("wrangler.toml").display());
    let state = format!("--persist-to={}", kernel.state.display());
    let push = ["push", "--local", &config, &state];
    workdir.run(&["status"]).exits(3).says(&["push"]);

    let mut running = Process::spawn(first.command(BINARY).args(push)).unwrap();
    running.wait_for_text("Built 3 sections").unwrap();
    // The second names the place as `./just dev` takes it.
    let second = workdir.run_with(&push[..3], &[("STATE_DIR", kernel.state.to_str().unwrap())]);
    second.exits(0).says(&[
        "Waiting for another push",
        "résumé.md is left out",
        "Saved the published text of edited, résumé in",
        "Removed résumé.",
    ]);
    let published = "Published 3 sections to the local KV, not to Cloudflare";
    running.wait_for_text(published).unwrap();
    let ran = workdir.run(&["status", &kernel.server.url("")]).exits(0);
    ran.says(&["It matches content: 3 sections"]);

    let dry_run = first.run(&[&push[..], &["--dry-run"]].concat()).exits(0);
    dry_run.says(&["would delete section:added:md"]);
    let differences = [
        "not published   résumé",
        "changed         edited",
        "only on server  added",
    ];
    let ran = first.run(&["status", &kernel.url]).exits(1);
    ran.says(&differences).never_says("kept");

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
