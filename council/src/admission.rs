//! Whether a request gets a council: a new one, or its asker's own once more.

use crate::archive::Denied;
use crate::fault::Fault;
use crate::key::Key;
use crate::limits::{Blocked, Charge};
use crate::model::Council;
use crate::platform::Platform;
use crate::question::Question;
use crate::record::{Record, Status};
use crate::session::{Session, new_lease};
use crate::settings::{self, Settings};
use crate::sitting::Sitting;
use crate::visitor::Visitor;

pub(crate) enum Refusal {
    Blocked(Blocked),
    Unavailable(Fault),
    NoSuchCouncil,
    NotTheAsker,
    TooManySittings,
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::Unavailable(fault)
    }
}

pub(crate) async fn ask<P: Platform>(
    platform: &P,
    visitor: &Visitor,
    question: Question,
    key: Option<Key>,
) -> Result<Session<P>, Refusal> {
    let (settings, now) = (read_settings(platform)?, platform.now());
    let key = key.map_or_else(|| Key::random(platform), Ok)?;
    let wizard_ids: Vec<String> = question.wizards.iter().map(|it| it.id.into()).collect();
    let lease = new_lease(platform, &key.slug(&question.text, &wizard_ids))?;
    let record = Record {
        council: Council {
            id: lease.slug.clone(),
            question: question.text,
            wizard_ids,
            created_at: format!("{now:.0}"),
            ruling: None,
        },
        turns: Vec::new(),
        search: None,
        sources: Vec::new(),
        alive_until: lease.until,
        key_hash: Some(key.hash(&lease.slug)),
        sittings: 1,
        refunded: false,
    };
    let charge = Charge::new(&settings.caps, visitor, now);
    let Err(denied) = charge.open(platform, &record, &lease).await? else {
        let sitting = Sitting::new(platform.clone(), settings, record, lease, Some(charge));
        return Ok(Session::running(sitting, key));
    };
    // A repeat may find a cap full because its own first try has filled it.
    if key.was_sent
        && let Some(first) = platform.find(&lease.slug).await?
    {
        return take_up(platform, visitor, first, key).await;
    }
    Err(match denied {
        Denied::Full(cap) => Refusal::Blocked(cap.into()),
        Denied::Taken => Fault::new("a new slug was in use").into(),
    })
}

pub(crate) async fn carry_on<P: Platform>(
    platform: &P,
    visitor: &Visitor,
    slug: &str,
    key: Option<Key>,
) -> Result<Session<P>, Refusal> {
    let record = platform.find(slug).await?.ok_or(Refusal::NoSuchCouncil)?;
    take_up(platform, visitor, record, key.ok_or(Refusal::NotTheAsker)?).await
}

/// Runs a council only if it has stopped. Any other is told as far as it has got.
async fn take_up<P: Platform>(
    platform: &P,
    visitor: &Visitor,
    record: Record,
    key: Key,
) -> Result<Session<P>, Refusal> {
    if record.key_hash != Some(key.hash(&record.council.id)) {
        return Err(Refusal::NotTheAsker);
    }
    if record.status(platform.now()) != Status::Stopped {
        return Ok(Session::replay(&record, &key));
    }
    if !record.is_resumable() {
        return Err(Refusal::TooManySittings);
    }
    let settings = read_settings(platform)?;
    let charge = Charge::new(&settings.caps, visitor, platform.now());
    let lease = new_lease(platform, &record.council.id)?;
    match charge.reopen(platform, &record, &lease).await? {
        Ok(()) => {
            let charge = record.refunded.then_some(charge);
            let sitting = Sitting::new(platform.clone(), settings, record, lease, charge);
            Ok(Session::running(sitting, key))
        }
        Err(Denied::Taken) => Ok(Session::replay(&record, &key)),
        Err(Denied::Full(cap)) => Err(Refusal::Blocked(cap.into())),
    }
}

fn read_settings(platform: &impl Platform) -> Result<Settings, Refusal> {
    if settings::kill_switch_is_on(platform) {
        return Err(Refusal::Blocked(Blocked::KillSwitch));
    }
    Ok(Settings::read(platform).map_err(Fault::new)?)
}
