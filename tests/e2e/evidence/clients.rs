//! The official clients against the real Worker.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use xtask::{Kernel, output_of};

#[test]
fn the_official_clients_list_the_tools_and_read_the_context() -> Result<()> {
    let content = tempfile::tempdir()?;
    let (goals, profile) = (
        "# Goals\n\nA \"café\" in 東京 🚀\n",
        "# Profile\n\nMade up.\n",
    );
    fs::write(content.path().join("goals.md"), goals)?;
    fs::write(content.path().join("profile.md"), profile)?;
    let kernel = Kernel::builder().content(content.path()).start()?;

    let typescript = || sdk_servers::node("clients/typescript.ts");
    let python = || sdk_servers::python("clients/python.py");
    for (mut client, mode, revision) in [
        (typescript()?, "v1", "2025-11-25"),
        (typescript()?, "legacy", "2025-11-25"),
        (typescript()?, "auto", "2026-07-28"),
        (python()?, "legacy", "2025-11-25"),
        (python()?, "auto", "2026-07-28"),
    ] {
        client
            .args([&kernel.url, mode])
            .env("MCP_TOKEN", &kernel.read_token);
        let seen: Value = serde_json::from_str(&output_of(&mut client)?)?;
        let expected = json!({
            "revision": revision,
            "tools": [
                "context_kernel_get_context",
                "context_kernel_list_sections",
                "context_kernel_get_meta",
            ],
            "context": format!("{goals}\n\n{profile}"),
            "first_resource": goals,
        });
        assert_eq!(seen, expected, "{:?}", client.get_args());
    }
    Ok(())
}
