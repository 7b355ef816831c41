// A test-only entry round the real one. Never deploy it. Every response says, in `x-kv-changes`,
// how many writes, deletes and lists there have been, which are what the free plan has few of.
// The header `x-read-token` stands in for a rotation of that secret.
import worker from "../index.ts";

let changes = 0;

const counted = (kv) =>
  new Proxy(kv, {
    get:
      (_, name) =>
      (...args) => {
        if (name !== "get") changes += 1;
        return kv[name](...args);
      },
  });

export default {
  async fetch(request, env, ctx) {
    const READ_TOKEN = request.headers.get("x-read-token") ?? env.READ_TOKEN;
    const [CONTEXT_KV, OAUTH_KV] = [env.CONTEXT_KV, env.OAUTH_KV].map(counted);
    const reply = await worker.fetch(request, { ...env, READ_TOKEN, CONTEXT_KV, OAUTH_KV }, ctx);
    const response = new Response(reply.body, reply);
    response.headers.set("x-kv-changes", String(changes));
    return response;
  },
};
