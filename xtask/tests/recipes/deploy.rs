//! `./just deploy` from CI. The whole life of a deployment is among the slow proofs.

use crate::checkout::Checkout;
use crate::cloudflare::Map;
use crate::push::{deployed, map};

#[test]
fn a_release_with_no_environment_and_no_address_leaves_oauth_on() {
    let cloudflare = deployed(Map::new());
    for worker in cloudflare.account().workers.values_mut() {
        worker.kv.extend(map([("OAUTH_KV", "grants")]));
        // CI lacks this token, so a deploy that got past the guard would still stop short of upload.
        worker.secrets = map([("READ_TOKEN", "made-up")]);
    }
    let refusal = ["is live with OAuth", "DEPLOY_ENV", "Nothing was deployed"];
    Checkout::new(&cloudflare).run("deploy -- --case kernel/auth/no-token", 1, &refusal);
    let log = cloudflare.account().log.clone();
    assert!(log.iter().all(|it| it.starts_with("GET")), "{log:?}");
}
