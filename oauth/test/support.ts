// What the tests share. tests/e2e starts the deployment and names it in the environment.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type {
  OAuthClientInformationMixed,
  OAuthClientMetadata,
  OAuthClientProvider,
  OAuthTokens,
} from "@modelcontextprotocol/client";
import { type Browser, chromium } from "playwright-core";

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. tests/e2e/oauth.rs runs these tests.`);
  return value;
}

export const MCP_URL = new URL(setting("MCP_URL"));
export const READ_TOKEN = setting("READ_TOKEN");
export const WRITE_TOKEN = setting("WRITE_TOKEN");
/** Carries a grant over a restart of the deployment. */
export const GRANT_FILE = setting("GRANT_FILE");

export function launchBrowser(): Promise<Browser> {
  const onPath = [
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
  ].flatMap((name) =>
    (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)),
  );
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
    args: ["--disable-background-networking", "--disable-component-update", "--disable-quic"],
  });
}

/** An OAuth client's storage, in memory. */
export class App implements OAuthClientProvider {
  readonly redirectUrl: string;
  readonly clientMetadata: OAuthClientMetadata;
  registration?: OAuthClientInformationMixed;
  grant?: OAuthTokens;
  consentUrl = "";
  verifier = "";

  constructor(name: string, redirectUrl: string) {
    this.redirectUrl = redirectUrl;
    this.clientMetadata = {
      client_name: name,
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    };
  }

  state = () => "state-of-the-app";
  clientInformation = () => this.registration;
  tokens = () => this.grant;
  codeVerifier = () => this.verifier;

  saveClientInformation(registration: OAuthClientInformationMixed): void {
    this.registration = registration;
  }
  saveTokens(grant: OAuthTokens): void {
    this.grant = grant;
  }
  saveCodeVerifier(verifier: string): void {
    this.verifier = verifier;
  }
  redirectToAuthorization(url: URL): void {
    this.consentUrl = url.href;
  }
}

/** Headers for watching-entry.js. */
export const everyRequest: Record<string, string> = {};

/** One stateless call of a kernel tool. */
export function call(token: string, tool: string, input: object = {}): Promise<Response> {
  const params = { name: `context_kernel_${tool}`, arguments: input };
  return fetch(MCP_URL, {
    method: "POST",
    headers: {
      ...everyRequest,
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
  });
}

export function postToken(form: Record<string, string>): Promise<Response> {
  const body = new URLSearchParams(form);
  return fetch(new URL("/oauth/token", MCP_URL), { method: "POST", headers: everyRequest, body });
}

export function refresh(client_id: string, refresh_token: string): Promise<Response> {
  return postToken({ grant_type: "refresh_token", client_id, refresh_token });
}
