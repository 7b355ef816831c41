import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, afterEach, test } from "node:test";
import {
  auth,
  Client,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import type { Page, Route } from "playwright-core";
import {
  App,
  call,
  launchBrowser,
  MCP_URL,
  postToken,
  READ_TOKEN,
  refresh,
  WRITE_TOKEN,
} from "./support.ts";

// The client's callback, and the pages that forge and frame. It differs from the kernel by port
// alone, so the browser sends it SameSite cookies, as it would for a sibling subdomain.
const neighbour = createServer((request, response) => {
  const html = new URL(request.url ?? "", "http://127.0.0.1").searchParams.get("html");
  response.writeHead(200, { "content-type": "text/html" }).end(html ?? "Connected");
}).listen(0, "127.0.0.1");
await once(neighbour, "listening");
const NEIGHBOUR = `http://127.0.0.1:${(neighbour.address() as AddressInfo).port}`;
const CALLBACK = `${NEIGHBOUR}/callback`;

const browser = await launchBrowser();
const profile = await browser.newContext();
profile.setDefaultTimeout(120_000);
afterEach(() => Promise.all(profile.pages().map((page) => page.close())));
after(async () => {
  await browser.close();
  neighbour.close();
});

async function register(name = "Test App"): Promise<App> {
  const app = new App(name, CALLBACK);
  assert.equal(await auth(app, { serverUrl: MCP_URL }), "REDIRECT");
  return app;
}

function registration(metadata: object): Promise<Response> {
  const body = JSON.stringify(metadata);
  return fetch(new URL("/oauth/register", MCP_URL), { method: "POST", body });
}

async function open(url: string): Promise<Page> {
  const page = await profile.newPage();
  await page.goto(url);
  return page;
}

const neighbourPage = (html: string) => open(`${NEIGHBOUR}/?html=${encodeURIComponent(html)}`);

async function press(page: Page, button: string, typed?: string): Promise<URL> {
  if (typed) await page.getByLabel("Read token").fill(typed);
  const loaded = page.waitForEvent("load");
  await page.getByRole("button", { name: button }).click();
  await loaded;
  return new URL(page.url());
}

async function resultOf(response: Promise<Response>) {
  return (await (await response).json()).result;
}

test("the official client signs in, reads the context and is refused the journal", async () => {
  const app = new App("Test App", CALLBACK);
  const transport = () => new StreamableHTTPClientTransport(MCP_URL, { authProvider: app });
  const info = { name: "test", version: "1.0.0" };
  const first = transport();
  await assert.rejects(new Client(info).connect(first), UnauthorizedError);

  const page = await open(app.consentUrl);
  assert.equal(await page.locator("#client").innerText(), "Test App");
  assert.equal(await page.locator("#destination").innerText(), "127.0.0.1");
  assert.ok(await page.locator("#loopback").isVisible());
  const callback = await press(page, "Allow", READ_TOKEN);
  assert.equal(callback.searchParams.get("state"), app.state());
  await first.finishAuth(callback.searchParams);

  const client = new Client(info, { versionNegotiation: { mode: "auto" } });
  await client.connect(transport());
  const context = await client.callTool({ name: "context_kernel_get_context" });
  assert.ok(!context.isError);
  assert.deepEqual(context.content, (await resultOf(call(READ_TOKEN, "get_context"))).content);

  const note = { server: "oauth-test", note: "must not be stored" };
  const append = await client.callTool({ name: "context_kernel_append_journal", arguments: note });
  assert.equal(append.isError, true);
  assert.equal((await client.callTool({ name: "context_kernel_list_journal" })).isError, true);
  await client.close();

  await call(WRITE_TOKEN, "append_journal", { ...note, note: "control" });
  const journal = (await resultOf(call(WRITE_TOKEN, "list_journal"))).content[0].text;
  assert.match(journal, /control/);
  assert.doesNotMatch(journal, /must not be stored/);

  const client_id = app.registration?.client_id ?? "";
  const renewed = await (await refresh(client_id, app.grant?.refresh_token ?? "")).json();
  assert.equal(renewed.scope, "context:read");
  assert.ok(!(await resultOf(call(renewed.access_token, "get_meta"))).isError);
});

test("only the read token approves, and a mistake can be corrected", async () => {
  const page = await open((await register()).consentUrl);
  assert.equal(await page.getByRole("alert").count(), 0);
  for (const wrong of [WRITE_TOKEN, READ_TOKEN.slice(0, -1), " "]) {
    assert.equal((await press(page, "Allow", wrong)).origin, MCP_URL.origin);
    assert.match(await page.getByRole("alert").innerText(), /not this kernel's READ_TOKEN/);
  }
  assert.ok((await press(page, "Allow", ` ${READ_TOKEN} `)).searchParams.has("code"));
});

test("approving on a second device leaves the first signed in", async () => {
  const first = await register();
  const second = new App("Test App", CALLBACK);
  second.registration = first.registration;
  assert.equal(await auth(second, { serverUrl: MCP_URL }), "REDIRECT");
  for (const app of [first, second]) {
    const { searchParams } = await press(await open(app.consentUrl), "Allow", READ_TOKEN);
    const transport = new StreamableHTTPClientTransport(MCP_URL, { authProvider: app });
    await transport.finishAuth(searchParams);
  }
  assert.equal(second.registration?.client_id, first.registration?.client_id);
  for (const { grant, registration } of [first, second]) {
    assert.equal((await call(grant?.access_token ?? "", "get_meta")).status, 200);
    const renewed = await refresh(registration?.client_id ?? "", grant?.refresh_token ?? "");
    assert.equal(renewed.status, 200);
  }
});

test("on a phone the page says where the token is, shows its error and survives Back", async () => {
  const page = await open((await register("W".repeat(60))).consentUrl);
  const screen = { width: 320, height: 480 };
  await page.setViewportSize(screen);
  assert.match(await page.locator("form").innerText(), /\.context-kernel\/production\/read-token/);
  for (const wrong of ["mistyped", "mistyped again"]) {
    await press(page, "Allow", wrong);
    const box = await page.getByRole("alert").boundingBox();
    assert.ok(box && box.y >= 0 && box.y + box.height <= screen.height, JSON.stringify(box));
    assert.ok(box.x + box.width <= screen.width);
  }
  const { searchParams } = await press(page, "Allow", READ_TOKEN);
  await page.goBack();
  await page.getByLabel("Read token").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
  const again = await press(page, "Allow", READ_TOKEN);
  assert.ok(again.searchParams.has("code"));
  assert.notEqual(again.searchParams.get("code"), searchParams.get("code"));
});

test("a double tap on Allow ends in a grant", async () => {
  const app = await register();
  const page = await open(app.consentUrl);
  await page.getByLabel("Read token").fill(READ_TOKEN);
  // The kernel gets both taps, and the browser drops the answer to the first, as on a slow link.
  const kernel = new EventEmitter();
  const answered = once(kernel, "answer");
  const dropAnswer = async (route: Route) => {
    const headers = await route.request().allHeaders();
    const body = route.request().postData();
    const sent = await fetch(app.consentUrl, { method: "POST", headers, body, redirect: "manual" });
    await route.abort("aborted");
    kernel.emit("answer", sent.status);
  };
  await page.route("**/authorize?*", dropAnswer, { times: 1 });
  await page.getByRole("button", { name: "Allow" }).click({ noWaitAfter: true });
  assert.deepEqual(await answered, [303]);

  const { searchParams } = await press(page, "Allow");
  await new StreamableHTTPClientTransport(MCP_URL, { authProvider: app }).finishAuth(searchParams);
  assert.equal((await call(app.grant?.access_token ?? "", "get_meta")).status, 200);
});

test("a caller with no token spends no write, and the owner can still connect", async () => {
  const spent = async () => Number((await fetch(MCP_URL)).headers.get("x-kv-changes"));
  const before = await spent();
  const app = await register();
  const client_id = app.registration?.client_id ?? "";
  const page = await open(app.consentUrl);
  await press(page, "Allow", "a guess");
  await press(page, "Deny");
  assert.equal((await refresh(client_id, "owner:a:b")).status, 400);
  assert.equal((await postToken({ client_id, token: "owner:a:b" })).status, 200);
  // More than a tenth of the free plan's writes for a day.
  const others = Array.from({ length: 101 }, () => registration({ redirect_uris: [CALLBACK] }));
  for (const response of await Promise.all(others)) assert.equal(response.status, 201);
  assert.equal(await spent(), before);

  await press(await open(app.consentUrl), "Allow", READ_TOKEN);
  assert.equal(await spent(), before + 1);
});

test("a client's id holds its registration, and a changed id gets none of its grants", async () => {
  const app = new App("Zoë's app", CALLBACK);
  app.clientMetadata.token_endpoint_auth_method = "client_secret_post";
  assert.equal(await auth(app, { serverUrl: MCP_URL }), "REDIRECT");
  const { searchParams } = await press(await open(app.consentUrl), "Allow", READ_TOKEN);
  await new StreamableHTTPClientTransport(MCP_URL, { authProvider: app }).finishAuth(searchParams);

  const { client_id = "", client_secret = "" } = app.registration ?? {};
  const form = { grant_type: "refresh_token", refresh_token: app.grant?.refresh_token ?? "" };
  const held = Buffer.from(client_id.slice(3), "base64url").toString();
  assert.ok(!held.includes(client_secret));
  const asPublic = `v1.${Buffer.from(held.replace("client_secret_post", "none")).toString("base64url")}`;
  const attempts: [Record<string, string>, number][] = [
    [{ client_id, client_secret: "wrong" }, 401],
    [{ client_id: client_id.slice(0, -2), client_secret }, 401],
    [{ client_id: asPublic }, 400],
    [{ client_id, client_secret }, 200],
  ];
  for (const [client, status] of attempts) {
    assert.equal((await postToken({ ...form, ...client })).status, status);
  }
  const tooLong = await registration({ redirect_uris: [`${CALLBACK}/${"x".repeat(2000)}`] });
  assert.equal((await tooLong.json()).error, "invalid_client_metadata");
});

test("a form that has run out is refused with a page that leads to a new one", async () => {
  const page = await open((await register()).consentUrl);
  await profile.clearCookies();
  await press(page, "Allow", READ_TOKEN);
  assert.equal(await page.getByRole("heading").innerText(), await page.title());
  assert.equal(await page.locator("form").count(), 0);
  await page.getByRole("link", { name: "Open the form again" }).click();
  await page.getByLabel("Read token").waitFor();
  await page.waitForLoadState();
  assert.ok((await press(page, "Allow", READ_TOKEN)).searchParams.has("code"));
});

test("denying needs no token and gives no code", async () => {
  const { searchParams } = await press(await open((await register()).consentUrl), "Deny");
  assert.equal(searchParams.get("error"), "access_denied");
  assert.equal(searchParams.get("code"), null);
});

test("a forged form is refused, even with the right token, handle and cookie", async () => {
  const { consentUrl } = await register();
  const real = await open(consentUrl);
  const handle = await real.locator("[name=handle]").inputValue();
  const forged = await neighbourPage(`<form method="post" action="${consentUrl}">
    <input name="handle" value="${handle}"><input name="token" value="${READ_TOKEN}">
    <button name="decision" value="allow">Allow</button></form>`);
  assert.equal((await press(forged, "Allow")).origin, MCP_URL.origin);
  assert.match(await forged.locator("body").innerText(), /sent from another site/);

  const fromAnotherBrowser = await fetch(consentUrl, {
    method: "POST",
    redirect: "manual",
    headers: { origin: MCP_URL.origin },
    body: new URLSearchParams({ handle, token: READ_TOKEN, decision: "allow" }),
  });
  assert.equal(fromAnotherBrowser.status, 400);

  // The same values work on the real page, so they were refused for where they came from.
  assert.ok((await press(real, "Allow", READ_TOKEN)).searchParams.has("code"));
});

test("the page cannot be framed", async () => {
  const { consentUrl } = await register();
  const control = new URL("/.well-known/oauth-authorization-server", MCP_URL);
  const page = await neighbourPage(
    `<iframe src="${consentUrl}"></iframe><iframe src="${control}"></iframe>`,
  );
  const [framed, allowed] = page.mainFrame().childFrames();
  assert.equal(allowed.url(), control.href);
  assert.equal(framed.url(), "chrome-error://chromewebdata/");
});

test("a client's name stays short, plain text", async () => {
  const markup = `</bdi><img src=x><script>document.title="x"</script>&amp;`;
  const names = [
    [markup, markup],
    ["Safe\u202e ia.edualc\u200b\n\napp", "Safe ia.edualc app"],
    ["W".repeat(2000), `${"W".repeat(60)}…`],
    ["\u200b\u2066", "an unnamed app"],
  ];
  for (const [name, shown] of names) {
    const page = await open((await register(name)).consentUrl);
    assert.equal(await page.locator("#client").textContent(), shown);
    assert.equal(await page.locator("img, script").count(), 0);
    await page.close();
  }
});

test("a bad authorization request is explained, never redirected", async () => {
  const { consentUrl } = await register();
  const faults = [
    ["redirect_uri", `${NEIGHBOUR}/elsewhere`],
    ["client_id", "unknown"],
    ["client_id", "x".repeat(600)],
    ["code_challenge", ""],
    ["code_challenge_method", "plain"],
    ["resource", `${NEIGHBOUR}/mcp`],
  ];
  for (const [name, value] of faults) {
    const url = new URL(consentUrl);
    url.searchParams.set(name, value);
    const response = await fetch(url, { redirect: "manual" });
    assert.equal(response.status, 400, name);
    assert.match(response.headers.get("content-type") ?? "", /^text\/html/);
    const html = await response.text();
    assert.match(html, /<h1>Nothing was granted/);
    assert.doesNotMatch(html, /<form|<a /);
  }
});

test("the token endpoint refuses over-long ids and codes, with no server error", async () => {
  const client_id = (await register()).registration?.client_id ?? "";
  const long = `owner:${"é".repeat(300)}:b`;
  const requests: [Record<string, string>, number][] = [
    [{ grant_type: "refresh_token", client_id: long, refresh_token: "a:b:c" }, 401],
    [{ grant_type: "refresh_token", client_id, refresh_token: long }, 400],
    [{ grant_type: "authorization_code", client_id, code: long }, 400],
    [{ client_id, token: long }, 200],
  ];
  for (const [form, status] of requests) {
    const response = await postToken(form);
    assert.equal(response.status, status, await response.text());
  }
});

test("a token that only looks like a grant's gets the challenge", async () => {
  for (const forged of ["owner:a:b", "::", `owner:${"a".repeat(600)}:b`]) {
    const response = await call(forged, "get_context");
    assert.equal(response.status, 401);
    assert.match(
      response.headers.get("www-authenticate") ?? "",
      /resource_metadata=.*invalid_token/,
    );
  }
});
