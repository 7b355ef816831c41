// The consent page, where the owner approves a client by entering the read token.
//
// It stores nothing. The request is in the page's address, to which the form is sent, so the same
// form can be sent twice, as by a double tap.

import {
  AuthorizationError,
  authorizationErrorRedirect,
  CimdFetchError,
} from "@cloudflare/workers-oauth-provider";
import template from "./consent.html";
import type { Grants } from "./grants";

const MAX_FORM_BYTES = 16 * 1024;
const MAX_NAME_CHARACTERS = 60;
const FORM_SECONDS = 600;
/** A random value that the form has to repeat. */
const HANDLE = "__Host-consent";
/** "mistyped" until a page has said so. In the address, Back would show that again. */
const NOTICE = "__Host-consent-notice";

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
    if (request.method === "GET") return await showPage(request, grants);
    if (request.method === "POST") return await decide(request, grants);
    const refused = refusal(405, "This page is only for a browser");
    refused.headers.set("allow", "GET, POST");
    return refused;
  } catch (error) {
    // Anyone can register a client, so redirecting its errors would be an open redirect.
    if (error instanceof AuthorizationError) return refusal(400, error.description);
    if (error instanceof CimdFetchError) {
      return refusal(400, "The app's metadata document could not be read");
    }
    console.error(error);
    return refusal(503, "The kernel could not use its storage, and may have spent a daily quota");
  }
}

async function decide(request: Request, grants: Grants): Promise<Response> {
  // The cookie is SameSite, and a sibling subdomain counts as the same site.
  if (request.headers.get("origin") !== grants.issuer) {
    return refusal(403, "This form was sent from another site");
  }
  if (!(Number(request.headers.get("content-length") ?? Infinity) <= MAX_FORM_BYTES)) {
    return refusal(413, "This form is too large");
  }
  const form = new URLSearchParams(new TextDecoder().decode(await request.arrayBuffer()));
  const handle = cookieOf(request, HANDLE);
  if (!handle || form.get("handle") !== handle) {
    return refusal(400, "This form has run out, or was opened in another browser", request.url);
  }
  const asked = await grants.oauth.parseAuthRequest(new Request(request.url));
  if (form.get("decision") !== "allow") {
    return redirect(authorizationErrorRedirect(asked, "access_denied"), "denied");
  }
  if (!(await grants.isReadToken(form.get("token")?.trim() ?? ""))) {
    // A page that answered the POST itself would be an error on going Back to it.
    return redirect(request.url, "mistyped");
  }
  return redirect(await grants.issue(asked), "allowed");
}

/** The changed cookie also keeps a browser from showing its copy of the page on going Back. */
function redirect(location: string, notice: string): Response {
  const headers = { "cache-control": "no-store", location, "set-cookie": cookie(NOTICE, notice) };
  return new Response(null, { status: 303, headers });
}

function cookie(name: string, value: string): string {
  return `${name}=${value}; Max-Age=${FORM_SECONDS}; Path=/; Secure; HttpOnly; SameSite=Lax`;
}

function cookieOf(request: Request, name: string): string | undefined {
  return new RegExp(`(?:^|; *)${name}=([\\w-]+)`).exec(request.headers.get("cookie") ?? "")?.[1];
}

async function showPage(request: Request, grants: Grants): Promise<Response> {
  const client = await grants.oauth.describeConsent(await grants.oauth.parseAuthRequest(request));
  // The provider gives a client with no name its id for one.
  const name = client.clientName === client.clientId ? "" : client.clientName;
  // Pages that are open side by side share one.
  const handle = cookieOf(request, HANDLE) ?? crypto.randomUUID();
  const headers = new Headers(PAGE_HEADERS);
  headers.append("set-cookie", cookie(HANDLE, handle));
  headers.append("set-cookie", cookie(NOTICE, "none"));

  return new HTMLRewriter()
    .on("#refusal", onlyIf(false))
    .on("#client", text(displayName(name)))
    .on("#publisher", text(client.clientDomain ?? ""))
    .on("#destination", text(client.redirectHost))
    .on("#published", onlyIf(client.clientDomain))
    .on("#unverified", onlyIf(!client.clientDomain))
    .on("#loopback", onlyIf(client.redirectIsLoopback))
    .on("#retry", onlyIf(cookieOf(request, NOTICE) === "mistyped"))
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
