//! The steps of the run's own sign-in. They send nothing more, so they need no `--allow-writes`.

use crate::engine::Target;
use crate::mcp::audit::observed;
use crate::mcp::oauth::PROMISED_ISSUER;
use crate::model::{Consequence, Except, Exception, Outcome, breaks};

pub(super) const SIGNED_OUT: Consequence = breaks(
    "Once the access token runs out, Claude and ChatGPT ask their users to connect again.",
    "Accept `grant_type=refresh_token`, with `client_id` and `resource`, for the refresh tokens that you issue.",
);
pub(super) const NO_REFRESH: Exception =
    Exception::new("a refresh token that was never used is refused", SIGNED_OUT)
        .reported_by("oauth/sign-in/refresh");

cases! { Concludes:
    "oauth/sign-in/discovery" => went,
        must "AUTH-07": "From the 401, a client finds the resource metadata, and from that the authorization server's.",
        hurts(breaks(
            "A user of Claude or ChatGPT who adds the server is told that it cannot connect, and never sees a sign-in page.",
            "Serve the document shown, with the endpoint's public URL in `resource`."));
    "oauth/sign-in/registration" => went,
        must "AUTH-27": "Where registration is offered, a client that registers gets a `client_id`.",
        hurts(breaks(
            "A user of Claude or ChatGPT who presses Connect gets an error, before any sign-in page.",
            "Accept a public client with a loopback redirect, and ignore members that you do not know."));
    "oauth/sign-in/registration-shape" => went,
        must "AUTH-27": "The answer to a registration repeats `redirect_uris`, and each other member has its type or is left out.",
        hurts(breaks(
            "Clients on the TypeScript SDK refuse the answer, so their users never see a sign-in page.",
            "Answer with all that was registered, and leave out members that are null or empty."));
    "oauth/sign-in/authorization" => went,
        must "AUTH-22": "An approved request comes back with a code, the client's `state`, and no `iss` but the issuer's.",
        hurts(breaks(
            "A user of Claude or ChatGPT sees an error page, or approves and is then told that the sign-in failed.",
            "Accept `resource` and the scopes that you advertise, and copy `state` into the redirect.")),
        except(&[PROMISED_ISSUER]);
    "oauth/sign-in/token" => went,
        must "AUTH-24": "The token endpoint takes a form, and answers with JSON that has `access_token` and `token_type`.",
        hurts(breaks(
            "A user of Claude or ChatGPT approves, and is then told that the sign-in failed.",
            "Read the body as `application/x-www-form-urlencoded`, and answer in JSON."));
    "oauth/sign-in/token-shape" => went,
        must "AUTH-24": "In an answer with tokens, `scope`, `refresh_token` and `id_token` are strings or are left out.",
        hurts(breaks(
            "Clients on the TypeScript SDK refuse the answer, so their users approve and are then told that it failed.",
            "Leave the member out, as with `exclude_none` in Pydantic or `omitempty` in Go."));
    "oauth/sign-in/token-accepted" => went,
        must "AUTH-13": "The server accepts a token that was just issued for it.",
        hurts(breaks(
            "A user of Claude or ChatGPT signs in, and is asked to sign in again, for ever.",
            "Check the issuer, the audience and the scope that the server expects against those in the token."));
    "oauth/sign-in/refresh" => refreshed,
        must "AUTH-24": "When the access token runs out during the run, the refresh token gets another.",
        hurts(SIGNED_OUT),
        except(&[NO_REFRESH]);
}

async fn went(target: &Target) -> Outcome {
    observed(target, None)
}

async fn refreshed(target: &Target) -> Outcome {
    observed(target, None).under(NO_REFRESH)
}
