//! `./just conform`.

use std::fs;

use serde_json::Value;

use crate::checkout::Checkout;
use crate::cloudflare::Cloudflare;

#[test]
fn conform_passes_with_every_kernel_case_run_and_leaves_nothing() {
    let cloudflare = Cloudflare::start();
    let checkout = Checkout::new(&cloudflare);
    fs::create_dir(checkout.path("tmp")).unwrap();
    let mut conform = checkout.just("conform --strict --report json=report.json");
    checkout.check(conform.env("TMPDIR", checkout.path("tmp")), 0, &[]);

    let report: Value =
        serde_json::from_slice(&fs::read(checkout.path("report.json")).unwrap()).unwrap();
    let cases = report["cases"].as_array().unwrap().iter();
    let kernel: Vec<_> = cases
        .filter(|it| it["id"].as_str().unwrap().starts_with("kernel/"))
        .collect();
    assert!(kernel.len() >= 40);
    for case in kernel {
        assert_eq!(case["outcome"], "pass", "{case}");
    }
    assert_eq!(fs::read_dir(checkout.path("tmp")).unwrap().count(), 0);
}
