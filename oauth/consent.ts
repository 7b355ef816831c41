// The consent page, where the owner approves a client by entering the read token.

import { AuthorizationError, CimdFetchError } from "@cloudflare/workers-oauth-provider";
import template from "./consent.html";
import type { Grants } from "./grants";

const MAX_FORM_BYTES = 16 * 1024;
const MAX_NAME_CHARACTERS = 60;
/** In the page's query after a wrong token. */
const RETRY = "retry";

const PAGE_HEADERS = {
  "cache-control": "no-store",
  "content-security-policy":
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
  "content-type": "text/html; charset=utf-8",
  // `no-referrer` would also blank the form's Origin header, which `decide` checks.
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
};

// `setInnerContent` escapes, so nothing that a client chose is ever markup.
const text = (value: string) => ({ element: (e: Element) => void e.setInnerContent(value) });
const onlyIf = (shown: unknown) => ({ element: (e: Element) => void (shown || e.remove()) });

export async function authorize(request: Request, grants: Grants): Promise<Response> {
  try {
    if (request.method === "GET") return await showPage(request.url, grants);
    if (request.method === "POST") return await decide(request, grants);
    const refused = refusal(405, "This page is only for a browser");
    refused.headers.set("allow", "GET, POST");
    return refused;
  } catch (error) {
    // Anyone can register a client, so redirecting its errors would be an open redirect.
    if (error instanceof AuthorizationError) {
      // A form that has expired or was sent before only needs a new page.
      return refusal(400, error.description, request.method === "POST" ? request.url : undefined);
    }
    if (error instanceof CimdFetchError) {
      return refusal(400, "The app's metadata document could not be read");
    }
    console.error(error);
    return refusal(503, "The kernel could not use its storage, and may have spent a daily quota");
  }
}

async function decide(request: Request, grants: Grants): Promise<Response> {
  // The provider's cookie is SameSite, and a sibling subdomain counts as the same site.
  if (request.headers.get("origin") !== grants.issuer) {
    return refusal(403, "This form was sent from another site");
  }
  if (!(Number(request.headers.get("content-length") ?? Infinity) <= MAX_FORM_BYTES)) {
    return refusal(413, "This form is too large");
  }
  const form = new URLSearchParams(new TextDecoder().decode(await request.arrayBuffer()));
  const handle = form.get("handle") ?? "";
  if (form.get("decision") !== "allow") {
    const { headers } = await grants.oauth.denyConsent(request, handle);
    return new Response(null, { status: 303, headers });
  }
  if (!(await grants.isReadToken(form.get("token")?.trim() ?? ""))) {
    // A page that answered the POST itself would be an error on going Back to it.
    const again = new URL(request.url);
    again.searchParams.set(RETRY, "1");
    const headers = { "cache-control": "no-store", location: again.href };
    return new Response(null, { status: 303, headers });
  }
  const approved = await grants.oauth.approveConsent(request, handle);
  approved.headers.set("location", await grants.issue(approved.request));
  return new Response(null, { status: 303, headers: approved.headers });
}

async function showPage(url: string, grants: Grants): Promise<Response> {
  const { oauth } = grants;
  const asked = await oauth.parseAuthRequest(new Request(url));
  const client = await oauth.describeConsent(asked);
  const { handle, headers } = await oauth.beginConsent(asked);
  for (const [name, value] of Object.entries(PAGE_HEADERS)) headers.set(name, value);

  return new HTMLRewriter()
    .on("#refusal", onlyIf(false))
    .on("#client", text(displayName(client.clientName)))
    .on("#publisher", text(client.clientDomain ?? ""))
    .on("#destination", text(client.redirectHost))
    .on("#published", onlyIf(client.clientDomain))
    .on("#unverified", onlyIf(!client.clientDomain))
    .on("#loopback", onlyIf(client.redirectIsLoopback))
    .on("#retry", onlyIf(new URL(url).searchParams.has(RETRY)))
    .on("[name=handle]", { element: (e) => void e.setAttribute("value", handle) })
    .transform(new Response(template, { headers }));
}

/** A name that cannot reorder the text around it, nor push the destination out of sight. */
function displayName(name: string): string {
  const visible = name.replace(/\p{Cf}/gu, "").replace(/[\p{Cc}\s]+/gu, " ");
  const characters = [...visible.trim()];
  const kept = characters.slice(0, MAX_NAME_CHARACTERS).join("");
  return characters.length > MAX_NAME_CHARACTERS ? `${kept}…` : kept || "an unnamed app";
}

/** `again` is the address of a consent page that is worth opening anew. */
function refusal(status: number, cause: string, again?: string): Response {
  // HTMLRewriter leaves an attribute's `&` as it is.
  const href = again ? new URL(again).search.replaceAll("&", "&amp;") : "";
  return new HTMLRewriter()
    .on("title", text("Nothing was granted"))
    .on("#consent", onlyIf(false))
    .on("#cause", text(`${cause}.`))
    .on("#again", onlyIf(again))
    .on("#again a", { element: (e) => void e.setAttribute("href", href) })
    .transform(new Response(template, { status, headers: PAGE_HEADERS }));
}
