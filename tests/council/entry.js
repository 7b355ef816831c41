// The real Worker, wrapped from outside so that one `wrangler dev` can serve many checks.
//
// - A request's `x-settings` header is JSON that overrides the Worker's settings.
// - `POST /api/test/sql` runs SQL on its database.
// - `POST /api/test/tomorrow` moves its clock to noon of the next day.
// - After `POST /api/test/hurry`, and until `DELETE`, an upstream's answer with an `x-takes-seconds`
//   header takes that long on the Worker's clock, which runs fast meanwhile.

import Council from "../../council/build/index.js";

const DAY_MS = 86_400_000;
const TICK_MS = 20;
const real = {
  now: Date.now,
  setTimeout: setTimeout.bind(globalThis),
  fetch: fetch.bind(globalThis),
};
let skew = 0;

Date.now = () => real.now() + skew;

const hurried = {
  setTimeout(run, ms) {
    const due = Date.now() + ms;
    const timer = setInterval(() => {
      if (Date.now() < due) return;
      clearInterval(timer);
      run();
    }, TICK_MS);
    return timer;
  },
  async fetch(request, init) {
    const response = await real.fetch(request, init);
    const takes = Number(response.headers.get("x-takes-seconds"));
    for (let second = 0; second < takes && !init.signal.aborted; second++) {
      skew += 1000 - TICK_MS;
      await new Promise((resolve) => real.setTimeout(resolve, TICK_MS));
    }
    return response;
  },
};

export default {
  async fetch(request, env, context) {
    switch (new URL(request.url).pathname) {
      case "/api/test/sql":
        return Response.json((await env.DB.prepare(await request.text()).all()).results);
      case "/api/test/tomorrow":
        skew += 1.5 * DAY_MS - (Date.now() % DAY_MS);
        return Response.json([]);
      case "/api/test/hurry": {
        const { setTimeout, fetch } = request.method === "POST" ? hurried : real;
        Object.assign(globalThis, { setTimeout, fetch });
        return Response.json([]);
      }
      default: {
        const settings = JSON.parse(request.headers.get("x-settings") ?? "{}");
        return new Council(context, { ...env, ...settings }).fetch(request);
      }
    }
  },
};
