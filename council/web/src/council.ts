// One council that this browser asked for. It goes on whether or not it is on show.

import { pause } from "./dom.ts";
import { type Frame, frames } from "./frames.ts";
import type { Ending } from "./memory.ts";

/** The Worker sends something every second. */
const SILENCE_MS = 6000;
const SLOW_MS = 20_000;
/** How often to look in on a council that another request is running. */
const BUSY_MS = 1000;
const STOPPING_MS = 8000;

/** A `silent` connection may yet come back. A council that an earlier page ran was `left`. */
export type State = "sitting" | "silent" | "broken" | "dismissed" | "left" | "done";

export class Council {
  readonly question: string;
  readonly wizardIds: string[];
  readonly key: string;
  /** By wizard, in the order in which they came. The verdict is the Clerk's. */
  readonly cards = new Map<string, string>();
  /** The share page, once the first frame has come. */
  path: string | undefined;
  layout = "title";
  state: State = "left";
  remarks: string[] = [];
  hasReply = false;
  isSlow = false;
  ending: Ending | undefined;
  isStored = true;
  /** Why the Worker turned the last request down, and whether it always will. */
  refusal: { message: string; isFinal: boolean } | undefined;

  #request = new AbortController();

  constructor(question: string, wizardIds: string[], key: string) {
    this.question = question;
    this.wizardIds = wizardIds;
    this.key = key;
  }

  get isOpen(): boolean {
    return this.state === "sitting" || this.state === "silent";
  }

  get canCarryOn(): boolean {
    const hasHalted = this.state !== "sitting" && this.state !== "done";
    return hasHalted && this.path !== undefined && !this.refusal?.isFinal;
  }

  /** The id of whoever has the floor. After the last wizard, it is the Clerk. */
  get speaker(): string {
    return this.wizardIds[this.wizardIds.findLastIndex((id) => this.cards.has(id)) + 1] ?? "clerk";
  }

  dismiss(): void {
    this.state = "dismissed";
    this.#request.abort();
  }

  /** Waits, though not for long, until the Worker has seen that we left and made any refund. */
  async stopped(): Promise<void> {
    const signal = AbortSignal.timeout(STOPPING_MS);
    const stored = async () =>
      (await (await fetch(`${this.path}.json`, { signal })).json()).council;
    try {
      while ((await stored()).status === "sitting") await pause(BUSY_MS / 2);
    } catch {
      // Then the next question takes its chance.
    }
  }

  /** Asks, or carries on from where it halted, and follows the council to its end. */
  async sit(changed: () => void, after?: Promise<void>): Promise<void> {
    this.#request.abort();
    this.#request = new AbortController();
    const { signal } = this.#request;
    [this.state, this.refusal, this.isSlow] = ["sitting", undefined, false];
    changed();
    await after;
    // Silence does not close the connection: that would stop a council that may be running well.
    const heardByte = watchdog(SILENCE_MS, signal, (isLate) => {
      if (this.isOpen) this.state = isLate ? "silent" : "sitting";
      changed();
    });
    const heardCard = watchdog(SLOW_MS, signal, (isLate) => {
      this.isSlow = isLate;
      changed();
    });
    try {
      for await (const frame of this.#frames(signal, heardByte)) {
        const before = this.cards.size;
        this.#read(frame);
        if (this.cards.size > before) heardCard();
        changed();
      }
    } catch {
      // A dropped connection is one more way of ending without `done`.
    }
    // Otherwise it was dismissed, or a later request has taken over.
    if (!signal.aborted) {
      this.#request.abort();
      if (this.isOpen) this.state = "broken";
    }
    changed();
  }

  async *#frames(signal: AbortSignal, onChunk: () => void): AsyncGenerator<Frame> {
    for (;;) {
      const { question, wizardIds, key, path } = this;
      const response = await fetch(path?.replace("/c/", "/api/council/") ?? "/api/council", {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(path ? { key } : { question, wizardIds, key }),
        signal,
      });
      if (!response.ok || !response.body) {
        const isFinal = [403, 404, 409].includes(response.status);
        this.refusal = { message: await messageOf(response), isFinal };
        return;
      }
      let isBusy = false;
      for await (const frame of frames(response.body, onChunk)) {
        isBusy = frame.event === "busy";
        yield frame;
      }
      if (!isBusy) return;
      await pause(BUSY_MS);
    }
  }

  #read({ event, data }: Frame): void {
    if (Array.isArray(data.remarks)) this.remarks = data.remarks.map(String);
    if (event === "council" && typeof data.id === "string") {
      this.path = `/c/${encodeURIComponent(data.id)}`;
      this.layout = String(data.layout);
    } else if (event === "done") {
      this.state = "done";
      this.isStored = data.ok !== false;
    } else if (typeof data.html === "string") {
      this.cards.set(String(data.wizardId ?? "clerk"), data.html);
      this.hasReply ||= event === "wizard";
      if (event === "verdict") this.ending = data.fallback ? "fallback" : "verdict";
    }
  }
}

/** Returns a reset. Reports when `ms` pass without one, and again at the one that ends the wait. */
function watchdog(ms: number, until: AbortSignal, report: (isLate: boolean) => void): () => void {
  let isLate = false;
  const set = (late: boolean): void => {
    if (late === isLate || until.aborted) return;
    isLate = late;
    report(late);
  };
  let timer = setTimeout(set, ms, true);
  return () => {
    clearTimeout(timer);
    timer = setTimeout(set, ms, true);
    set(false);
  };
}

async function messageOf(response: Response): Promise<string> {
  const body = await response.json().catch(() => undefined);
  return typeof body?.error === "string"
    ? body.error
    : `The tower answered with HTTP ${response.status}. Try again later.`;
}
