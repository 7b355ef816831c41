// A connection to the Worker that a test can hold up, as a bad network does, without closing it.

import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";

export interface Relay {
  url: string;
  /** Holds back the answer to each question from its headers, or from the first match, on. */
  hold(from: "headers" | RegExp): void;
  release(): void;
  close(): void;
}

export async function relay(target: string): Promise<Relay> {
  let holdFrom: "headers" | RegExp | undefined;
  let gate = Promise.resolve();
  let release = (): void => {};
  const server = createServer((incoming, outgoing) => {
    const { method, headers } = incoming;
    const from = method === "POST" ? holdFrom : undefined;
    const upstream = request(new URL(incoming.url ?? "", target), { method, headers });
    upstream.on("response", async (response) => {
      if (from === "headers") await gate;
      outgoing.writeHead(response.statusCode ?? 502, response.headers);
      try {
        for await (const chunk of response) {
          outgoing.write(chunk);
          if (from instanceof RegExp && from.test(String(chunk))) await gate;
        }
        outgoing.end();
      } catch {
        outgoing.destroy();
      }
    });
    upstream.on("error", () => outgoing.destroy());
    outgoing.on("close", () => upstream.destroy());
    incoming.pipe(upstream);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    hold(from) {
      holdFrom = from;
      gate = new Promise((resolve) => {
        release = resolve;
      });
    },
    release: () => release(),
    close: () => server.close().closeAllConnections(),
  };
}
