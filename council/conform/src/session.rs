//! The two councils that the cases share, since each one costs money.

use std::rc::Rc;
use std::time::Duration;

use conformance::{Ending, Outcome, Prerequisite, Reply, Request, Stop, Target};
use serde_json::{Value, json};

/// A share page that escapes nothing would hold this as it is.
pub(crate) const MARKUP: &str = "<blink>";
const MALFORMED_ID: &str = "not-a-uuid";
/// Six model calls in a row take far longer than any one `--timeout`.
const CALLS_PER_COUNCIL: u32 = 6;
const CALL_LIMIT: Duration = Duration::from_secs(60);

pub(crate) struct Frame {
    pub event: String,
    pub data: Value,
}

pub(crate) struct Session {
    pub reply: Rc<Reply>,
    pub frames: Vec<Frame>,
}

pub(crate) fn post(target: &Target, path: &str, body: impl ToString) -> Outcome<Request> {
    let request = Request::post(target.url(path)?);
    let request = request.header("content-type", "application/json");
    Ok(request.raw(body.to_string()).writes())
}

/// The answer, whatever its status, to a newcomer who chooses no wizards.
pub(crate) async fn first_reply(target: &Target) -> Outcome<Rc<Reply>> {
    let body = json!({"question": format!("Should the {MARKUP} element come back?")});
    ask_once(target, "first", body, MALFORMED_ID).await
}

pub(crate) async fn first(target: &Target) -> Outcome<Session> {
    Session::read(first_reply(target).await?)
}

/// The same visitor returns, sends a key, and chooses the last two wizards in reverse.
pub(crate) async fn second(target: &Target) -> Outcome<(Session, Vec<String>)> {
    let first = first(target).await?;
    let chosen: Vec<String> = first.speakers().into_iter().rev().take(2).collect();
    let body = second_question(&first, &chosen)?;
    let id = visitor_id(&first.reply).prerequisite()?;
    let reply = ask_once(target, "second", body, id).await?;
    Ok((Session::read(reply)?, chosen))
}

/// Its key comes of the first council's slug, and so is new in each run.
pub(crate) fn second_question(first: &Session, wizards: &[String]) -> Outcome<Value> {
    let slug = first.slug().prerequisite()?.bytes();
    let key: String = slug.take(48).map(|byte| format!("{byte:02x}")).collect();
    let key = format!("council-conform-{key}");
    Ok(json!({"question": "Is it worth asking twice?", "wizardIds": wizards, "key": key}))
}

/// A request that may run a whole council.
pub(crate) fn council_request(
    target: &Target,
    path: &str,
    body: &Value,
    visitor: &str,
) -> Outcome<Request> {
    Ok(post(target, path, body)?
        .header("cookie", format!("woo_vid={visitor}"))
        .timeout(target.config().timeout.max(CALL_LIMIT) * CALLS_PER_COUNCIL)
        .read_to_end())
}

async fn ask_once(target: &Target, name: &str, body: Value, visitor: &str) -> Outcome<Rc<Reply>> {
    let request = council_request(target, "/api/council", &body, visitor)?.judge_any_status();
    target
        .shared(name, async |target| target.send(request).await)
        .await
}

/// The `woo_vid` cookie, less its name.
pub(crate) fn cookie(reply: &Reply) -> Outcome<&str> {
    let mut cookies = reply.headers.get_all("set-cookie").iter();
    let ours = cookies.find_map(|cookie| cookie.to_str().ok()?.strip_prefix("woo_vid="));
    ours.ok_or_else(|| Stop::violation("Set-Cookie", "woo_vid", "no such cookie"))
}

pub(crate) fn visitor_id(reply: &Reply) -> Outcome<&str> {
    Ok(cookie(reply)?.split(';').next().unwrap_or_default())
}

impl Session {
    pub fn read(reply: Rc<Reply>) -> Outcome<Self> {
        match (reply.status, reply.ending) {
            (_, Ending::Silent | Ending::TimedOut) => {
                return Err(Stop::inconclusive("the council did not end in time"));
            }
            (429, _) => {
                let reason = "the council is closed by its kill switch or a daily cap (429)";
                return Err(Stop::inconclusive(reason));
            }
            (502..=504, _) => reply.expect_status(200).prerequisite()?,
            _ => reply.expect_status(200)?,
        }
        let frames = reply.events.iter().map(|event| Frame {
            event: event.name.clone().unwrap_or_default(),
            data: serde_json::from_str(&event.data).unwrap_or_default(),
        });
        let frames = frames.collect();
        Ok(Self { reply, frames })
    }

    /// The data of the frames with one of these names. With none, nothing can be judged.
    pub fn data(&self, events: &[&str]) -> Outcome<Vec<&Value>> {
        let frames = self
            .frames
            .iter()
            .filter(|frame| events.contains(&&*frame.event));
        let data: Vec<&Value> = frames.map(|frame| &frame.data).collect();
        if data.is_empty() {
            let events = events.join(" or ");
            return Err(Stop::inconclusive(format!("no {events} frame came")));
        }
        Ok(data)
    }

    pub fn speakers(&self) -> Vec<String> {
        let ids = self
            .frames
            .iter()
            .filter_map(|frame| frame.data["wizardId"].as_str());
        ids.map(str::to_owned).collect()
    }

    pub fn slug(&self) -> Outcome<&str> {
        let slug = self.data(&["council"])?[0]["id"].as_str();
        slug.ok_or_else(|| Stop::violation("the council frame", "an id", "none"))
    }
}
