//! Waiting until an address is answered by the Worker that was just uploaded.
//!
//! Until then a smoke test would judge the old Worker, or give up on a name that DNS lacks.

use std::hash::{BuildHasher, RandomState};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use context_kernel::Endpoint;

use crate::signals;

/// A new version reaches Cloudflare's machines one by one, so one answer proves little.
const ANSWERS_IN_A_ROW: u32 = 3;
const PAUSE: Duration = Duration::from_secs(1);

/// A value for the Worker's `DEPLOY_ID` that no other deploy has.
pub fn new_id() -> String {
    format!("{:016x}", RandomState::new().hash_one(SystemTime::now()))
}

/// New secrets go up in the same version as the id, so they work from then on too.
pub fn wait_for(endpoint: &Endpoint, id: &str, patience: Duration) -> Result<()> {
    let deadline = Instant::now() + patience;
    let (mut answers, mut last_obstacle) = (0, String::new());
    while answers < ANSWERS_IN_A_ROW {
        ensure!(signals::caught().is_none(), "interrupted");
        let obstacle = match endpoint.deploy_id() {
            Ok(Some(served)) if served == id => {
                answers += 1;
                continue;
            }
            Ok(Some(_)) => "another deploy of the Worker is answering".to_owned(),
            Ok(None) => "an older Worker or some other page is answering".to_owned(),
            Err(error) => format!("it cannot be reached ({})", error.root_cause()),
        };
        ensure!(
            Instant::now() < deadline,
            "{} did not serve the new Worker within {patience:?}: {obstacle}\n\
             Check the address, or allow longer with --wait. Behind Cloudflare Access, set \
             CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET.",
            endpoint.url()
        );
        if obstacle != last_obstacle {
            eprintln!("Waiting up to {patience:?} for the new Worker: {obstacle}");
        }
        (answers, last_obstacle) = (0, obstacle);
        thread::sleep(PAUSE);
    }
    Ok(())
}
