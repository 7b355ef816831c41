// What stands between two parties in a test: a bad network, or a model that takes its time.

import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** The body of a request, before it is passed on; its answer's headers; or a chunk of that answer. */
type Moment = "request" | "headers" | "chunk";

const PIXEL = Buffer.from("R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=", "base64");

export interface Relay {
  url: string;
  /** The body of each POST so far. */
  posts: string[];
  /** Holds each exchange up once it matches. A chunk that matches is the last to get through. */
  hold(moment: Moment, pattern: RegExp): void;
  /** Lets what is held go on, and holds nothing more. */
  release(): void;
  /** Answers requests for pictures itself, with one pixel. */
  blankPictures: boolean;
  /** Breaks every open connection. */
  cut(): void;
  close(): void;
}

export async function relay(target: string): Promise<Relay> {
  let held: { moment: Moment; pattern: RegExp; gate: Promise<void> } | undefined;
  let open = (): void => {};
  const pass = (moment: Moment, seen: string) =>
    held?.moment === moment && held.pattern.test(seen) ? held.gate : undefined;
  const posts: string[] = [];
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers, url = "" } = incoming;
    if (self.blankPictures && url.endsWith(".svg")) {
      outgoing.writeHead(200, { "content-type": "image/gif", "cache-control": "max-age=600" });
      outgoing.end(PIXEL);
      return;
    }
    try {
      const body = await text(incoming);
      if (method === "POST") posts.push(body);
      await pass("request", `${url} ${body}`);
      const upstream = request(new URL(url, target), { method, headers, agent: false }).end(body);
      upstream.on("error", () => outgoing.destroy());
      outgoing.on("close", () => upstream.destroy());
      const [response] = await once(upstream, "response");
      await pass("headers", url);
      outgoing.writeHead(response.statusCode, response.headers);
      for await (const chunk of response) {
        outgoing.write(chunk);
        await pass("chunk", String(chunk));
      }
      outgoing.end();
    } catch {
      outgoing.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const self: Relay = {
    blankPictures: false,
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    posts,
    hold(moment, pattern) {
      const gate = new Promise<void>((resolve) => {
        open = resolve;
      });
      held = { moment, pattern, gate };
    },
    release() {
      held = undefined;
      open();
    },
    cut: () => server.closeAllConnections(),
    close: () => server.close().closeAllConnections(),
  };
  return self;
}
