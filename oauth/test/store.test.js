// The provider makes these writes only for an app on a public HTTPS host, which no test has.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Store } from "../store.ts";

test("what the provider keeps of an app waits for a grant or a token", async () => {
  const changed = [];
  const change = async (key) => void changed.push(key);
  const store = new Store({ put: change, delete: change });
  await store.put("cimd:a", "{}");
  await store.delete("cimd:b");
  await store.put("client-assertion-jti:c", "1");
  assert.deepEqual(changed, []);

  await store.put("grant:owner:d", "{}");
  await store.put("cimd:e", "{}");
  assert.deepEqual(changed, [
    "cimd:a",
    "cimd:b",
    "client-assertion-jti:c",
    "grant:owner:d",
    "cimd:e",
  ]);
});
