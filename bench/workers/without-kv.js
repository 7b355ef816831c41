// The kernel, with each answer of KV kept after its first call, so that only its own work is left.
import Kernel from "../../worker/build/index.js";

const answers = new Map();

export default {
  fetch(request, env, ctx) {
    const kept =
      (method) =>
      async (...parameters) => {
        const call = JSON.stringify([method, parameters]);
        if (!answers.has(call)) answers.set(call, await env.CONTEXT_KV[method](...parameters));
        return answers.get(call);
      };
    const CONTEXT_KV = { get: kept("get"), list: kept("list") };
    return new Kernel(ctx, { ...env, CONTEXT_KV }).fetch(request);
  },
};
