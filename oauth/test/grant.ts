// Gets a grant as a browser would, renews it once, and leaves it in GRANT_FILE.

import { writeFileSync } from "node:fs";
import { auth, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { App, GRANT_FILE, MCP_URL, READ_TOKEN, refresh } from "./support.ts";

const app = new App("Test App", new URL("/callback", MCP_URL).href);
await auth(app, { serverUrl: MCP_URL });
const page = await fetch(app.consentUrl);
const cookie = page.headers
  .getSetCookie()
  .map((line) => line.split(";")[0])
  .join("; ");
const handle = /name="handle" value="([^"]+)"/.exec(await page.text())?.[1] ?? "";
const { headers } = await fetch(app.consentUrl, {
  method: "POST",
  redirect: "manual",
  headers: { cookie, origin: MCP_URL.origin },
  body: new URLSearchParams({ handle, token: READ_TOKEN, decision: "allow" }),
});
const { searchParams } = new URL(headers.get("location") ?? "");
await new StreamableHTTPClientTransport(MCP_URL, { authProvider: app }).finishAuth(searchParams);

const client_id = app.registration?.client_id ?? "";
const renewed = await (await refresh(client_id, app.grant?.refresh_token ?? "")).json();
writeFileSync(GRANT_FILE, JSON.stringify({ client_id, ...renewed }));
