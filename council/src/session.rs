//! One stream to an asker, and the watch that is kept on it.
//!
//! A council runs only while its asker reads. When they leave, the session gives its lease up, so
//! that the share page tells the truth and the council can be carried on. In case the Worker
//! dies first, the lease also runs out unless it is renewed.

use std::time::Duration;

use futures::channel::mpsc::{self, Sender};
use futures::{FutureExt, SinkExt, Stream, StreamExt, select_biased, stream};

use crate::archive::{Change, Lease};
use crate::fault::Fault;
use crate::frames;
use crate::key::Key;
use crate::platform::{Platform, within};
use crate::record::Record;
use crate::sitting::{Interruption, Sitting};

/// A closed connection shows only when a write to it fails, and each proxy on the way needs a
/// write of its own. Left to the frames, finding out would cost two more paid calls.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A runtime may stop reading a stream without closing it.
const UNREAD_LIMIT: Duration = Duration::from_secs(3);
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);

pub struct Session<P> {
    /// What was on record when the request came.
    opening: Vec<String>,
    sitting: Option<(Sitting<P>, Key)>,
}

impl<P: Platform> Session<P> {
    pub(crate) fn running(sitting: Sitting<P>, key: Key) -> Self {
        Self {
            opening: frames::so_far(&sitting.record, &key),
            sitting: Some((sitting, key)),
        }
    }

    /// For a council that is finished, or that another request is running.
    pub(crate) fn replay(record: &Record, key: &Key) -> Self {
        let mut opening = frames::so_far(record, key);
        match &record.council.ruling {
            Some(ruling) => opening.extend([
                frames::verdict(record, ruling),
                frames::done(record.lost_turns().is_empty()),
            ]),
            None => opening.push(frames::busy()),
        }
        Self {
            opening,
            sitting: None,
        }
    }

    /// Returns the events, and the work that makes them. The work has to be run to its end, which
    /// comes a few seconds at most after the events are dropped.
    pub fn start(self) -> (impl Stream<Item = String>, impl Future<Output = ()>) {
        // With no room in it, a send ends only when its frame has been read.
        let (out, later) = mpsc::channel(0);
        let work = async move {
            if let Some((sitting, key)) = self.sitting {
                watch(sitting, &key, out).await;
            }
        };
        (stream::iter(self.opening).chain(later), work)
    }
}

async fn watch<P: Platform>(mut sitting: Sitting<P>, key: &Key, mut out: Sender<String>) {
    let (platform, lease) = (sitting.platform.clone(), sitting.lease.clone());
    let pulse = out.clone();
    let outcome = select_biased! {
        outcome = sitting.run(key, &mut out).fuse() => outcome,
        () = beat_while_read(&platform, pulse).fuse() => Err(Interruption::Left),
        () = renew_while_held(&platform, &lease).fuse() => Err(Interruption::Replaced),
    };
    let last = match outcome {
        Ok(()) => frames::done(sitting.all_stored),
        Err(Interruption::Replaced) => frames::busy(),
        Err(Interruption::Left) => return sitting.stop().await,
    };
    // The channel keeps a place for each sender, so this does not wait for a reader.
    let _ = out.clone().try_send(last);
}

async fn beat_while_read(platform: &impl Platform, mut out: Sender<String>) {
    loop {
        platform.sleep(HEARTBEAT).await;
        let sent = within(platform, UNREAD_LIMIT, out.send(frames::HEARTBEAT.into())).await;
        if !matches!(sent, Some(Ok(()))) {
            return;
        }
    }
}

async fn renew_while_held(platform: &impl Platform, lease: &Lease) {
    let mut age = Duration::ZERO;
    loop {
        platform.sleep(pause(age)).await;
        age += pause(age);
        let renewal = Change::AliveUntil(lease_end(platform, age));
        match platform.write(lease, renewal).await {
            Ok(true) => {}
            Ok(false) => return,
            Err(fault) => {
                let slug = &lease.slug;
                platform.log(&format!("council {slug} was not marked as alive: {fault}"));
            }
        }
    }
}

pub(crate) fn new_lease(platform: &impl Platform, slug: &str) -> Result<Lease, Fault> {
    Ok(Lease {
        slug: slug.into(),
        holder: hex::encode(platform.random()?),
        until: lease_end(platform, Duration::ZERO),
    })
}

/// How long a session of this age waits before it renews its lease. The pauses grow so that the
/// slowest council stays within the free plan's 50 queries a request.
fn pause(age: Duration) -> Duration {
    SHORTEST_PAUSE.max(age / 5)
}

/// It outlasts one failed write.
fn lease_end(platform: &impl Platform, age: Duration) -> i64 {
    let length = pause(age) * 2 + SHORTEST_PAUSE;
    platform.now().as_second() + length.as_secs().cast_signed()
}
