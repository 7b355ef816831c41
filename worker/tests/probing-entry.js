// A test-only entry for worker/wasm/. On top of the count of KV operations it reports Wasm
// memory and whether the body was read, and it fills the namespace. Never deploy it.
// biome-ignore-all assist/source/organizeImports: the watcher must run before the Worker loads
import { instances } from "./watch-memory.js";
import counting from "../../xtask/counting-entry.js";

export default {
  async fetch(request, env, ctx) {
    if (new URL(request.url).pathname === "/seed") {
      const pairs = await request.json();
      await Promise.all(pairs.map(([key, value]) => env.CONTEXT_KV.put(key, value)));
      return new Response();
    }
    const response = await counting.fetch(request, env, ctx);
    response.headers.set("x-body-used", request.bodyUsed);
    // Wasm memory never shrinks, so this is the peak. A second instance would mean a crash.
    response.headers.set("x-wasm-bytes", instances.at(-1).exports.memory.buffer.byteLength);
    response.headers.set("x-wasm-instances", instances.length);
    return response;
  },
};
