//! The suite's own client and grants. A person may have to approve each, so what one case leaves
//! unspent goes to the next, and the cases take turns in the order of their tables.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use url::Url;

use crate::config::{GrantType, Progress};
use crate::engine::Target;
use crate::mcp::oauth::{
    Authorization, Code, Credential, FirstAnswer, Listener, OAuthClient, Provider, Redirect,
    TokenReply, Tokens, ask_for_consent, settings,
};
use crate::model::{Outcome, Prerequisite, Stop, skip_unless};
use crate::suites::mcp::gate::{Gate, refusal};
use crate::transport::{Reply, Request};

/// If the server spends a code on each refusal, and ends a grant on each replay.
const MOST_APPROVALS: usize = 9;

pub(super) struct Grants {
    pub(super) provider: Rc<Provider>,
    pub(super) client: OAuthClient,
    /// `None` with client credentials.
    listener: Option<Listener>,
    pub(super) spare_code: RefCell<Option<Code>>,
    /// A code that was redeemed, and the answer to that.
    pub(super) redeemed: RefCell<Option<(Option<Code>, TokenReply)>>,
    pub(super) spare_tokens: RefCell<Option<Tokens>>,
    /// A redirect that brought a code.
    pub(super) sample: RefCell<Option<Redirect>>,
    approvals: Cell<usize>,
}

/// The body of every case that spends grants.
pub(super) async fn in_turn(
    target: &Target,
    case: impl AsyncFnOnce(&Target, &Grants) -> Outcome,
) -> Outcome {
    let _turn = target.run.turns.grants.lock().await;
    let grants = target
        .quietly(async |target| target.once(Grants::new).await)
        .await;
    case(target, &*grants.prerequisite()?).await
}

impl Grants {
    async fn new(target: &Target) -> Outcome<Self> {
        let (settings, provider) = (settings(target)?, Provider::of(target).await?);
        let listener = match settings.grant {
            GrantType::AuthorizationCode => {
                Some(Listener::bind(settings.redirect_uri.as_ref()).await?)
            }
            GrantType::ClientCredentials => None,
        };
        let client =
            OAuthClient::for_the_run(target, &provider, listener.as_ref().map(|it| &it.uri))
                .await?;

        if !settings.is_automatic() {
            notify(
                target,
                format!("The oauth suite will ask you for at most {MOST_APPROVALS} approvals."),
            );
        }
        let (spare_code, redeemed, spare_tokens, sample, approvals) = Default::default();
        Ok(Self {
            provider,
            client,
            listener,
            spare_code,
            redeemed,
            spare_tokens,
            sample,
            approvals,
        })
    }

    pub(super) fn listener(&self) -> Outcome<&Listener> {
        self.listener
            .as_ref()
            .ok_or_else(|| Stop::skip("client credentials have no codes and no redirects"))
    }

    pub(super) fn request(&self, target: &Target, redirect_uri: &Url) -> Outcome<Authorization> {
        Authorization::new(target, &self.provider, &self.client, redirect_uri).prerequisite()
    }

    /// A second client, with the same redirect.
    pub(super) async fn other_client(&self, target: &Target) -> Outcome<Rc<OAuthClient>> {
        skip_unless(
            self.provider.offers("registration_endpoint"),
            "a second client cannot register itself",
        )?;
        let register = async |target: &Target| {
            OAuthClient::register(target, &self.provider, &self.listener()?.uri).await
        };
        target
            .once(register)
            .await
            .map_err(|stop| Stop::skip(stop.reason()))
    }

    pub(super) async fn consent(
        &self,
        target: &Target,
        listener: &Listener,
        request: &Authorization,
        remark: &str,
    ) -> Outcome<Result<Redirect, String>> {
        self.approvals.update(|count| count + 1);
        if !settings(target)?.is_automatic() {
            notify(
                target,
                format!(
                    "Approval {} of at most {MOST_APPROVALS}: {remark}.",
                    self.approvals.get()
                ),
            );
        }
        let result = ask_for_consent(target, listener, request, remark).await?;
        if let Ok(redirect) = &result {
            skip_unless(
                redirect.get("error").as_deref() != Some("access_denied")
                    || settings(target)?.is_automatic(),
                "you refused it",
            )?;
            self.sample
                .borrow_mut()
                .get_or_insert_with(|| redirect.clone());
        }
        Ok(result)
    }

    /// The redirect that a request gets, if any, where a refusal would be no surprise. It is asked
    /// with no cookie first, since most servers refuse at once and need trouble nobody.
    pub(super) async fn try_for_a_redirect(
        &self,
        target: &Target,
        listener: &Listener,
        request: &Authorization,
        remark: &str,
        is_worth_a_person: bool,
    ) -> Outcome<Option<Redirect>> {
        match request.first_answer(target, remark).await? {
            FirstAnswer::Redirects(redirect) => return Ok(Some(redirect)),
            FirstAnswer::Refuses { .. } if self.is_open_to_strangers(target).await? => {
                return Ok(None);
            }
            _ => {}
        }
        skip_unless(
            is_worth_a_person || settings(target)?.is_automatic(),
            "the server checks this only after a sign-in, so it needs --consent",
        )?;
        let redirect = self.consent(target, listener, request, remark).await?.ok();
        if redirect.is_none() {
            // No redirect is a refusal only if a correct request still gets one.
            self.spare_code.replace(Some(self.new_code(target).await?));
        }
        Ok(redirect)
    }

    /// Whether a correct request with no cookie gets further than an error.
    async fn is_open_to_strangers(&self, target: &Target) -> Outcome<bool> {
        let ask = async |target: &Target| {
            let answer = self
                .request(target, &self.listener()?.uri)?
                .first_answer(target, "a correct request")
                .await?;
            Ok(!matches!(answer, FirstAnswer::Refuses { .. }))
        };
        Ok(*target.once(ask).await?)
    }

    /// One that was never presented.
    pub(super) async fn code(&self, target: &Target) -> Outcome<Code> {
        match self.spare_code.take() {
            Some(code) => Ok(code),
            None => self.new_code(target).await,
        }
    }

    async fn new_code(&self, target: &Target) -> Outcome<Code> {
        let listener = self.listener()?;
        let request = self.request(target, &listener.uri)?;
        let redirect = self
            .consent(target, listener, &request, "a correct request")
            .await?
            .map_err(Stop::inconclusive)?;
        request.accept(&redirect, &self.provider).prerequisite()
    }

    /// An honest request for tokens, which is made once: any code that it spent, and its answer.
    pub(super) async fn redemption(&self, target: &Target) -> Outcome<(Option<Code>, TokenReply)> {
        let known = self.redeemed.borrow().clone();
        match known {
            Some(known) => Ok(known),
            None => self.redeem_anew(target).await,
        }
    }

    async fn redeem_anew(&self, target: &Target) -> Outcome<(Option<Code>, TokenReply)> {
        let code = match self.listener {
            Some(_) => Some(self.code(target).await?),
            None => None,
        };
        let answer = self.redeem(target, code.clone()).await?;
        answer.tokens().prerequisite()?;
        Ok((code, answer))
    }

    /// Keeps what it gets for later cases.
    pub(super) async fn redeem(&self, target: &Target, code: Option<Code>) -> Outcome<TokenReply> {
        let credential = code.as_ref().map_or(
            Credential::Own(self.provider.scope.as_deref()),
            Credential::Code,
        );
        let answer = self.client.ask(target, credential).await?;
        if let Ok(tokens) = answer.tokens() {
            self.spare_tokens.replace(Some(tokens));
            self.redeemed.replace(Some((code, answer.clone())));
        }
        Ok(answer)
    }

    /// The tokens of a grant that is known to be alive. Put them back in `spare_tokens` if it still is.
    pub(super) async fn tokens(&self, target: &Target) -> Outcome<Tokens> {
        let spare = self.spare_tokens.take().and_then(|tokens| tokens.refresh);
        if let Some(token) = spare
            && let Ok(tokens) = self
                .client
                .ask(target, Credential::RefreshToken(&token))
                .await?
                .tokens()
        {
            return Ok(tokens);
        }
        let tokens = self.redeem_anew(target).await?.1.tokens();
        self.spare_tokens.take();
        tokens
    }
}

fn notify(target: &Target, sentence: String) {
    (target.config().on_progress)(Progress::Notice(sentence));
}

/// Shows a bearer to the MCP server, on a request that needs one.
pub(super) async fn present(target: &Target, token: &str, remark: &str) -> Outcome<(Gate, Reply)> {
    let (gate, _) = target.quietly(async |target| refusal(target).await).await?;
    let change = |request: Request| {
        request
            .header("authorization", format!("Bearer {token}"))
            .remark(remark)
    };
    Ok((gate, gate.send(target, change).await?))
}

/// Whether the MCP server lets this bearer in.
pub(super) async fn admits(target: &Target, token: &str, remark: &str) -> Outcome<bool> {
    let (gate, reply) = present(target, token, remark).await?;
    if reply.status >= 500 {
        return Err(Stop::inconclusive(format!(
            "the server answered {}",
            reply.summary()
        )));
    }
    Ok(!gate.refused(&reply))
}
