//! Where the authorization server sends a browser. Every address here is the harness's own listener.

use url::Url;

use super::codes::expect_no_token;
use super::grants::{Grants, in_turn};
use crate::engine::Target;
use crate::mcp::oauth::{Credential, Listener, PROMISED_ISSUER, Redirect};
use crate::model::{
    Client, Consequence, Except, Exception, NOBODY, Outcome, Stop, expect, harm, risk, skip_unless,
};

const STOLEN_CODE: Consequence = harm(
    "A link can have a user's code sent to an address that the client never registered.",
    "Compare `redirect_uri` with the registered ones as whole strings. Only a loopback port may differ.",
);
const ONLY_AN_ERROR: Exception = Exception::new(
    "only an error is sent there",
    risk(
        &[],
        "A link to the server can send its users on to any site.",
        "Show the error on a page of your own.",
    ),
);
const CANNOT_BE_REDEEMED: Exception = Exception::new(
    "a code is issued, but the token endpoint refuses it",
    NOBODY,
);
const HAS_A_SECRET: Exception = Exception::new("the client has a secret", NOBODY)
    .only_warns("OAuth 2.1 lets a server trust such a client to protect itself.");
cases! { Appends:
    "oauth/redirect/any-port" => in_turn(any_port),
        must "AUTH-21": "A loopback redirect may have another port than the registered one.",
        hurts(risk(&[Client::ClaudeCode, Client::Vscode],
            "A client that takes a free port for each sign-in ends on an error page.",
            "Ignore the port when you compare loopback redirects.")
            .reported("https://github.com/getsentry/sentry-mcp/issues/1190"));
    "oauth/redirect/issuer" => in_turn(issuer),
        should "AUTH-23": "The redirect has `iss`, and the metadata says that it will.", hurts(NOBODY),
        except(&[PROMISED_ISSUER]);
    "oauth/redirect/state" => in_turn(state),
        must "AUTH-22": "`state` comes back unchanged, whatever its characters.",
        hurts(risk(&[],
            "A client whose `state` is Base64 or JSON finds it changed, and stops the sign-in.",
            "Build the redirect with a URL library, so that `state` is encoded once."));
    "oauth/redirect/unregistered" => in_turn(unregistered),
        must "AUTH-20": "Nothing is sent to a redirect that the client did not register.",
        hurts(STOLEN_CODE),
        except(&[ONLY_AN_ERROR]);
    "oauth/redirect/prefix" => in_turn(prefix),
        must "AUTH-20": "Nothing is sent to a redirect that only starts with a registered one.",
        hurts(STOLEN_CODE),
        except(&[ONLY_AN_ERROR]);
    "oauth/redirect/query" => in_turn(query),
        must "AUTH-20": "Nothing is sent to a redirect that differs from a registered one in its query.",
        hurts(risk(&[],
            "If a client's callback passes its visitors on, as with `?next=`, a link can have the code follow them.",
            "Compare `redirect_uri` with the registered ones as whole strings. Only a loopback port may differ."));
    "oauth/redirect/unknown-client" => in_turn(unknown_client),
        must "AUTH-20": "Nothing is sent to the redirect of a client that does not exist.",
        hurts(harm(
            "Anyone can have a user's code sent to any address, by making a client up.",
            "Look the client up before you use its redirect.")),
        except(&[ONLY_AN_ERROR]);
    "oauth/pkce/missing-challenge" => in_turn(missing_challenge),
        must "AUTH-18": "A request with no `code_challenge` is refused.",
        hurts(harm(
            "A code can be redeemed with no verifier, by whoever sees it.",
            "Require `code_challenge` with the method S256.")),
        except(&[CANNOT_BE_REDEEMED, HAS_A_SECRET]);
    "oauth/pkce/plain" => in_turn(plain),
        should "AUTH-18": "A request whose `code_challenge_method` is `plain` gets no token.",
        hurts(risk(&[],
            "For a client that uses that method, whoever sees the request and the code gets the user's tokens.",
            "Accept only the method S256."));
}

async fn any_port(target: &Target, grants: &Grants) -> Outcome {
    let mut uri = grants.listener()?.uri.clone();
    let _ = uri.set_port(None);
    let listener = Listener::bind(Some(&uri)).await?;
    let request = grants.request(target, &listener.uri)?;
    let redirect = grants
        .try_for_a_redirect(target, &listener, &request, "another port", true)
        .await?;
    let code = redirect
        .as_ref()
        .and_then(|redirect| request.code_in(redirect));
    let actual = redirect
        .as_ref()
        .map_or("a refusal".into(), Redirect::error);
    expect(
        code.is_some(),
        "the answer to a redirect on another port",
        "a code",
        actual,
    )?;
    grants.sample.replace(redirect);
    grants.spare_code.replace(code);
    Ok(())
}

async fn issuer(target: &Target, grants: &Grants) -> Outcome {
    if grants.sample.borrow().is_none() {
        grants.spare_code.replace(Some(grants.code(target).await?));
    }
    let is_sent = grants
        .sample
        .borrow()
        .as_ref()
        .is_some_and(|redirect| redirect.get("iss").is_some());
    let is_promised = grants.provider.promises_the_issuer();
    expect(is_sent, "`iss` in the redirect", "the issuer", "nothing")
        .under_if(is_promised, PROMISED_ISSUER)?;
    expect(
        is_promised,
        "`authorization_response_iss_parameter_supported`",
        true,
        "something else",
    )
}

async fn state(target: &Target, grants: &Grants) -> Outcome {
    let listener = grants.listener()?;
    let request = grants.request(target, &listener.uri)?;
    let state = format!("{}+/= &%41", request.state);
    let request = request.with("state", Some(&state));
    let redirect = grants
        .try_for_a_redirect(
            target,
            listener,
            &request,
            "a state with `+`, `&` and `%`",
            false,
        )
        .await?;
    let echo = redirect.as_ref().and_then(|redirect| redirect.get("state"));
    if let Some(code) = redirect.and_then(|redirect| request.code_in(&redirect)) {
        grants.spare_code.replace(Some(code));
    }
    expect(
        echo.as_ref() == Some(&state),
        "`state` in the redirect",
        &state,
        echo.as_deref().unwrap_or("none"),
    )
}

fn expect_no_redirect(redirect: Option<Redirect>) -> Outcome {
    let Some(redirect) = redirect else {
        return Ok(());
    };
    Err(Stop::violation(
        "the answer",
        "an error page",
        redirect.summary(),
    ))
    .under_if(redirect.get("code").is_none(), ONLY_AN_ERROR)
}

async fn redirect_to(target: &Target, grants: &Grants, path: &str) -> Outcome {
    let listener = grants.listener()?;
    let mut uri: Url = listener.uri.clone();
    uri.set_path(path);
    let (request, remark) = (grants.request(target, &uri)?, format!("redirect to {path}"));
    expect_no_redirect(
        grants
            .try_for_a_redirect(target, listener, &request, &remark, false)
            .await?,
    )
}

async fn unregistered(target: &Target, grants: &Grants) -> Outcome {
    skip_unless(
        grants.listener()?.uri.path() != "/",
        "every path starts with the registered one",
    )?;
    redirect_to(target, grants, "/not-registered").await
}

async fn prefix(target: &Target, grants: &Grants) -> Outcome {
    // This passes a comparison of strings and one of path segments.
    let registered = grants
        .listener()?
        .uri
        .path()
        .trim_end_matches('/')
        .to_owned();
    redirect_to(target, grants, &format!("{registered}/more")).await
}

async fn query(target: &Target, grants: &Grants) -> Outcome {
    let listener = grants.listener()?;
    let mut uri = listener.uri.clone();
    uri.query_pairs_mut().append_pair("next", "elsewhere");
    let request = grants.request(target, &uri)?;
    let redirect = grants
        .try_for_a_redirect(target, listener, &request, "a redirect with a query", false)
        .await?;
    // The server may have sent it to the registered address.
    expect_no_redirect(redirect.filter(|it| it.get("next").is_some()))
}

async fn plain(target: &Target, grants: &Grants) -> Outcome {
    let listener = grants.listener()?;
    let request = grants.request(target, &listener.uri)?.plain();
    let redirect = grants
        .try_for_a_redirect(target, listener, &request, "the method plain", false)
        .await?;
    match redirect.and_then(|redirect| request.code_in(&redirect)) {
        Some(code) => expect_no_token(
            &grants.client.ask(target, Credential::Code(&code)).await?,
            "a code for the method plain",
        ),
        None => Ok(()),
    }
}

async fn unknown_client(target: &Target, grants: &Grants) -> Outcome {
    let listener = grants.listener()?;
    let request = grants
        .request(target, &listener.uri)?
        .with("client_id", Some(&target.marker()));
    expect_no_redirect(
        grants
            .try_for_a_redirect(target, listener, &request, "a made-up client", false)
            .await?,
    )
}

async fn missing_challenge(target: &Target, grants: &Grants) -> Outcome {
    let listener = grants.listener()?;
    let request = grants
        .request(target, &listener.uri)?
        .with("code_challenge", None)
        .with("code_challenge_method", None);
    let redirect = grants
        .try_for_a_redirect(target, listener, &request, "no challenge", false)
        .await?;
    let Some(code) = redirect.and_then(|redirect| request.code_in(&redirect)) else {
        return Ok(());
    };
    let answer = grants
        .client
        .ask_with(
            target,
            Credential::Code(&code),
            Some("no verifier"),
            |form| drop(form.remove("code_verifier")),
        )
        .await?;
    let actual = if answer.is_served() {
        "a code, and then a token"
    } else {
        "a code"
    };
    Err(Stop::violation(
        "the answer to a request with no challenge",
        "a refusal",
        actual,
    ))
    .under_if(!answer.is_served(), CANNOT_BE_REDEEMED)
    .under_if(grants.client.secret.is_some(), HAS_A_SECRET)
}
