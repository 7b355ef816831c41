// The kernel, with each request's use of KV in `x-kv-usage`, in the units that Cloudflare bills.
import Kernel from "../../worker/build/index.js";

export default {
  async fetch(request, env, ctx) {
    const usage = { operations: 0, reads: 0, writes: 0, lists: 0 };
    const metered =
      (method, quota) =>
      (first, ...rest) => {
        usage.operations += 1;
        // A bulk get is one operation of the request's 1,000, but one read for each key.
        usage[quota] += Array.isArray(first) ? first.length : 1;
        return env.CONTEXT_KV[method](first, ...rest);
      };
    const quotas = { get: "reads", getWithMetadata: "reads", put: "writes", list: "lists" };
    const CONTEXT_KV = new Proxy(env.CONTEXT_KV, {
      get: (kv, name) => (Object.hasOwn(quotas, name) ? metered(name, quotas[name]) : kv[name]),
    });
    const { body, status } = await new Kernel(ctx, { ...env, CONTEXT_KV }).fetch(request);
    return new Response(body, { status, headers: { "x-kv-usage": JSON.stringify(usage) } });
  },
};
