//! Bearer tokens. These skip unless a token was given, since authorization is optional.

use std::rc::Rc;
use std::time::Duration;

use http::Method;

use super::challenge::{Challenge, Gate, first_refusal, refusal, without_token};
use crate::engine::Target;
use crate::model::{Except, Exception, Outcome, Stop, expect, skip_unless};
use crate::transport::{Ending, Reply};

const OPEN_SERVER: Exception = Exception::warns(
    "every request that the harness may send is served without the token",
    "The server may guard single tools, none of which the harness may call.",
);
const MALFORMED_TOKEN: Exception = Exception::warns(
    "the answer is 400",
    "A server that takes only JWTs may find the token malformed, for which 400 is the answer.",
);
const OTHER_SCHEME: Exception = Exception::warns(
    "the challenge is not a Bearer one",
    "A server may have a scheme of its own.",
);

cases! { Reads:
    "mcp/auth/no-token" => no_token,
        must "AUTH-01": "A request that needs a token and has none gets 401.",
        except(&[OPEN_SERVER]);
    "mcp/auth/every-request" => every_request,
        must "AUTH-01": "The token is checked on every request. A session id does not stand in for it.";
    "mcp/auth/get-needs-token" => get_needs_token,
        must "AUTH-01" on LEGACY: "A server that needs a token opens no GET stream without one.";
    "mcp/auth/wrong-token" => wrong_token,
        must "AUTH-02": "A token that the server never issued gets 401 and no result.",
        except(&[MALFORMED_TOKEN]);
    "mcp/auth/challenge" => challenge,
        must "AUTH-03": "A 401 has a `WWW-Authenticate` challenge. Without it, clients offer no sign-in.",
        except(&[OTHER_SCHEME]);
    "mcp/auth/challenge-without-error" => challenge_without_error,
        should "AUTH-03": "The challenge to a request with no token names no error.";
    "mcp/auth/challenge-invalid-token" => challenge_invalid_token,
        should "AUTH-03": "The challenge to a wrong token says `error=\"invalid_token\"`.";
    "mcp/auth/scheme-any-case" => scheme_any_case,
        must "AUTH-04": "The word `Bearer` is recognised in any case.";
    "mcp/auth/token-in-query" => token_in_query,
        must "AUTH-05": "A token in the URL's query is ignored.";
}

fn token(target: &Target) -> &str {
    let config = target.config();
    config
        .secret(config.main_token())
        .map_or("", |secret| secret.expose())
}

fn expect_unauthorized(reply: &Reply) -> Outcome {
    reply.expect_status(401)?;
    expect(
        reply.result().is_err(),
        "the body of the 401",
        "no result",
        "a result",
    )
}

async fn no_token(target: &Target) -> Outcome {
    match &*first_refusal(target).await? {
        Some((_, reply)) => expect_unauthorized(reply),
        None => Err(Stop::violation(
            "requests with no token",
            "401",
            "the same answers as with it",
        )
        .hint("If the server is meant to be open, run without a token.")
        .under(OPEN_SERVER)),
    }
}

async fn skip_unless_handshake_is_guarded(target: &Target) -> Outcome {
    let (gate, reply) = target.quietly(async |target| refusal(target).await).await?;
    skip_unless(
        gate == Gate::Handshake && reply.status == 401,
        "the handshake does not get 401 without a token",
    )
}

async fn every_request(target: &Target) -> Outcome {
    skip_unless_handshake_is_guarded(target).await?;
    expect_unauthorized(&Gate::Later.send(target, without_token).await?)
}

async fn get_needs_token(target: &Target) -> Outcome {
    skip_unless_handshake_is_guarded(target).await?;
    let request = without_token(target.session().await?.bare(Method::GET));
    let reply = target
        .send(request.listen_for(Duration::ZERO).judge_any_status())
        .await?;
    skip_unless(
        reply.ending != Ending::Silent && reply.status != 429,
        "GET was not answered",
    )?;
    expect(
        !(reply.is_success() && reply.is_stream()),
        "the answer",
        "401 or 405",
        reply.summary(),
    )
}

async fn wrong_token_reply(target: &Target) -> Outcome<Rc<Reply>> {
    let (gate, _) = target.quietly(async |target| refusal(target).await).await?;
    let send = async |target: &Target| {
        gate.send(target, |request| {
            request
                .header("authorization", "Bearer mcp-conform-wrong-token")
                .remark("a wrong token")
        })
        .await
    };
    target.shared("wrong token", send).await
}

async fn wrong_token(target: &Target) -> Outcome {
    let reply = wrong_token_reply(target).await?;
    expect_unauthorized(&reply).under_if(reply.status == 400, MALFORMED_TOKEN)
}

async fn challenge(target: &Target) -> Outcome {
    let (_, reply) = refusal(target).await?;
    skip_unless(reply.status == 401, "the server sent no 401")?;
    let subject = "WWW-Authenticate";
    expect(
        reply.headers.contains_key(subject),
        subject,
        "a Bearer challenge",
        "no such header",
    )?;
    let actual = "another scheme, or one that cannot be parsed";
    expect(
        Challenge::of(&reply).is_some(),
        subject,
        "a Bearer challenge",
        actual,
    )
    .under(OTHER_SCHEME)
}

fn bearer_challenge(reply: &Reply) -> Outcome<Challenge> {
    let challenge = Challenge::of(reply).filter(|_| reply.status == 401);
    challenge.ok_or_else(|| Stop::skip("the server sent no Bearer challenge"))
}

async fn challenge_without_error(target: &Target) -> Outcome {
    let challenge = bearer_challenge(&refusal(target).await?.1)?;
    let error = challenge.get("error");
    expect(
        error.is_none(),
        "`error` in the challenge",
        "none",
        error.unwrap_or_default(),
    )
}

async fn challenge_invalid_token(target: &Target) -> Outcome {
    let challenge = bearer_challenge(&*wrong_token_reply(target).await?)?;
    let error = challenge.get("error").unwrap_or("none");
    expect(
        error == "invalid_token",
        "`error` in the challenge",
        "invalid_token",
        error,
    )
}

async fn scheme_any_case(target: &Target) -> Outcome {
    let (gate, _) = target.quietly(async |target| refusal(target).await).await?;
    let credentials = format!("bEARER {}", token(target));
    let reply = gate
        .send(target, |request| {
            request
                .header("authorization", credentials)
                .remark("bEARER")
        })
        .await?;
    if gate.refused(&reply) && gate == Gate::Later {
        let as_usual = gate.send(target, |request| request).await?;
        skip_unless(
            !gate.refused(&as_usual),
            "the token may not make this request",
        )?;
    }
    expect(
        !gate.refused(&reply),
        "the answer",
        "the same as with `Bearer`",
        reply.summary(),
    )
}

async fn token_in_query(target: &Target) -> Outcome {
    let (gate, _) = target.quietly(async |target| refusal(target).await).await?;
    skip_unless(
        target.config().is_loopback(),
        "URLs are logged, so the token goes in one only on loopback",
    )?;
    let mut url = target.config().url.clone();
    url.query_pairs_mut()
        .append_pair("access_token", token(target));
    let reply = gate
        .send(target, |request| {
            request
                .without("authorization")
                .to(url)
                .remark("the token in ?access_token=")
        })
        .await?;
    // Refusing it outright, as with 400, keeps the token out of use just as well.
    expect(
        gate.refused(&reply) || reply.status == 400,
        "the answer",
        "401",
        reply.summary(),
    )
}
