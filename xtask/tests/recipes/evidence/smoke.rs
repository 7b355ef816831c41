//! `./just smoke`, against each way in which production can differ from the build.

use std::fs;

use xtask::{Kernel, output_of, wrangler};

use crate::checkout::Checkout;
use crate::cloudflare::Cloudflare;

#[test]
fn it_fails_and_names_the_section_unless_the_build_is_served() {
    let cloudflare = Cloudflare::start();
    let checkout = Checkout::new(&cloudflare);
    for name in ["goals", "profile", "resume"] {
        checkout.write_section(name, &format!("Private {name}.\n"));
    }
    let production = Kernel::builder()
        .content(checkout.path("content"))
        .start()
        .unwrap();
    let smoke = |flags: &str, code, phrases: &[&str]| {
        let mut smoke = checkout.just(&format!("smoke {} {flags}", production.url));
        let printed = checkout.check(
            smoke.env("MCP_TOKEN", &production.read_token),
            code,
            phrases,
        );
        assert!(!printed.contains(&production.read_token) && !printed.contains("Private"));
        printed
    };
    let fails_naming = |section: &str, cause: &str| {
        smoke("--settle 1s --suite kernel", 1, &[section, cause]);
    };

    smoke("--allow-writes", 2, &["read-only"]);
    smoke("--settle 1s", 3, &["kernel build"]);
    checkout.run("kernel build", 0, &[]);
    smoke("--settle 1s", 0, &[]);

    // Built, and never pushed.
    checkout.write_section("goals", "Private and new.\n");
    checkout.run("kernel build", 0, &[]);
    fails_naming("other text: goals\n", "never ran");
    checkout.write_section("goals", "Private goals.\n");

    // Pushed, but to the KV of this checkout.
    checkout.write_section("skills", "Private skills.\n");
    checkout.run("kernel push --local", 0, &["Published"]);
    fails_naming("not served: skills\n", "only to local KV");

    // Published by a bare bulk put, which removes nothing.
    checkout.remove_section("resume");
    checkout.run("kernel build", 0, &[]);
    let mut put = wrangler().unwrap();
    put.args(["kv", "bulk", "put"])
        .arg(checkout.path("artifacts/kv-bulk.json"));
    put.args([
        "--binding",
        kernel_worker::keys::BINDING,
        "--local",
        "--persist-to",
    ]);
    output_of(put.arg(&production.state)).unwrap();
    fails_naming("not in the build: resume\n", "was deleted");

    let push = format!(
        "kernel push --local --persist-to {}",
        production.state.display()
    );
    checkout.run(&push, 0, &["Removed resume."]);
    smoke("--suite kernel", 0, &[]);

    for folder in ["content", "artifacts"] {
        fs::remove_dir_all(checkout.path(folder)).unwrap();
    }
    smoke("--suite kernel", 0, &["not compared with a build"]);
}
