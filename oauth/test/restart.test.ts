// Runs after grant.ts, on the same state, with the two secrets equal.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { call, everyRequest, GRANT_FILE, refresh } from "./support.ts";

const grant = JSON.parse(readFileSync(GRANT_FILE, "utf8"));

test("a grant outlives a restart, and stays read-only when the secrets are equal", async () => {
  const { result: read } = await (await call(grant.access_token, "get_context")).json();
  assert.ok(!read.isError);
  const { result: journal } = await (await call(grant.access_token, "list_journal")).json();
  assert.equal(journal.isError, true);
});

test("changing the read token ends a grant", async () => {
  everyRequest["x-read-token"] = "a-rotated-read-token";
  assert.equal((await call("a-rotated-read-token", "get_context")).status, 200);
  assert.equal((await call(grant.access_token, "get_context")).status, 401);
  const refused = await refresh(grant.client_id, grant.refresh_token);
  assert.equal(refused.status, 400);
  assert.deepEqual(await refused.json(), {
    error: "invalid_grant",
    error_description: "The read token has changed",
  });
});
