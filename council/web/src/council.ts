// One council that this page asked for. It goes on whether or not it is on show.

import { type Frame, frames } from "./frames.ts";
import type { Wizard } from "./roster.ts";

/** The Worker sends something every second. */
const SILENCE_MS = 6000;
const SLOW_MS = 20_000;

/** A council that has gone `silent` may yet come back. One that is `broken` cannot. */
export type State = "sitting" | "silent" | "broken" | "dismissed" | "done";

export class Council {
  readonly question: string;
  readonly cards: string[] = [];
  /** The share page, once the first frame has come. */
  path: string | undefined;
  state: State = "sitting";
  remarks: string[] = [];
  /** Who is speaking. After the last wizard, it is the Clerk. */
  speaker: Wizard | undefined;
  isSlow = false;
  ending: "verdict" | "fallback" | undefined;
  isStored = true;

  readonly #wizards: Wizard[];
  readonly #request = new AbortController();

  constructor(question: string, wizards: Wizard[]) {
    this.question = question;
    this.#wizards = wizards;
    this.speaker = wizards[0];
  }

  get isOpen(): boolean {
    return this.state === "sitting" || this.state === "silent";
  }

  dismiss(): void {
    this.state = "dismissed";
    this.#request.abort();
  }

  /** Asks, and follows the stream to its end. Returns the Worker's refusal, if it gave one. */
  async sit(changed: () => void): Promise<string | undefined> {
    // Silence does not close the connection: that would stop a council that may be running well.
    const silence = watchdog(SILENCE_MS, (isLate) => {
      if (this.isOpen) this.state = isLate ? "silent" : "sitting";
      changed();
    });
    const slowness = watchdog(SLOW_MS, (isLate) => {
      this.isSlow = isLate;
      changed();
    });
    try {
      const response = await this.#ask();
      if (!response.ok || !response.body) return await messageOf(response);
      for await (const frame of frames(response.body, silence.reset)) {
        slowness.reset();
        this.#read(frame);
        changed();
      }
    } catch {
      // A dropped connection is one more way of ending without `done`.
    } finally {
      silence.stop();
      slowness.stop();
      if (this.isOpen) this.state = "broken";
      changed();
    }
  }

  #ask(): Promise<Response> {
    const wizardIds = this.#wizards.map(({ id }) => id);
    return fetch("/api/council", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ question: this.question, wizardIds }),
      signal: this.#request.signal,
    });
  }

  #read({ event, data }: Frame): void {
    if (event === "council" && typeof data.id === "string") {
      this.path = `/c/${encodeURIComponent(data.id)}`;
    } else if (event === "done") {
      this.state = "done";
      this.isStored = data.ok !== false;
    } else if (typeof data.html === "string") {
      this.cards.push(data.html);
      if (Array.isArray(data.remarks)) this.remarks = data.remarks.map(String);
      if (event === "verdict") this.ending = data.fallback ? "fallback" : "verdict";
      this.speaker = this.#wizards[this.#wizards.findIndex(({ id }) => id === data.wizardId) + 1];
    }
  }
}

/** Reports when `ms` pass without a reset, and again at the reset that ends the wait. */
function watchdog(ms: number, report: (isLate: boolean) => void) {
  let isLate = false;
  const set = (late: boolean): void => {
    if (late === isLate) return;
    isLate = late;
    report(late);
  };
  let timer = setTimeout(set, ms, true);
  const stop = (): void => clearTimeout(timer);
  const reset = (): void => {
    stop();
    timer = setTimeout(set, ms, true);
    set(false);
  };
  return { reset, stop };
}

async function messageOf(response: Response): Promise<string> {
  const body = await response.json().catch(() => undefined);
  return typeof body?.error === "string"
    ? body.error
    : `The tower answered with HTTP ${response.status}. Try again later.`;
}
