//! Orders the cases that write, which all start at once.
//!
//! Those of `[write]` tables run side by side. Each later case waits for all that were declared
//! before it, so the entities get the writes that are left, and nothing else writes meanwhile.

use std::sync::Arc;

use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

use crate::engine::Target;

#[derive(Default)]
struct Turns(Arc<RwLock<()>>);

pub(super) async fn side_by_side(target: &Target) -> OwnedRwLockReadGuard<()> {
    Arc::clone(&target.run.state::<Turns>().0)
        .read_owned()
        .await
}

pub(super) async fn alone(target: &Target) -> OwnedRwLockWriteGuard<()> {
    Arc::clone(&target.run.state::<Turns>().0)
        .write_owned()
        .await
}
