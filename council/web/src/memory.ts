// What this browser keeps: the latest councils, and a few things for the life of the tab.

export interface Draft {
  question: string;
  wizardIds: string[];
}

export type Ending = "verdict" | "fallback";

/** An entry from an earlier release has only `path` and `question`. */
export interface Recent {
  path: string;
  question: string;
  wizardIds?: string[];
  date?: string;
  ending?: Ending;
  /** What carries the council on. It is dropped once there is no use for it. */
  key?: string;
}

type Store = "localStorage" | "sessionStorage";

const MAX_RECENT = 20;

export function draft(): Draft | undefined {
  const kept = read<Draft>("sessionStorage", "woo-draft");
  return typeof kept?.question === "string" && Array.isArray(kept.wizardIds) ? kept : undefined;
}

export function keepDraft(draft: Draft): void {
  write("sessionStorage", "woo-draft", draft);
}

let unusedKey = read<string>("sessionStorage", "woo-key");

/** The same until a council has begun with it, so that a second try is the same council. */
export function nextKey(): string {
  const hex = (byte: number) => byte.toString(16).padStart(2, "0");
  unusedKey ||= Array.from(crypto.getRandomValues(new Uint8Array(16)), hex).join("");
  write("sessionStorage", "woo-key", unusedKey);
  return unusedKey;
}

export function useUpKey(): void {
  unusedKey = "";
  write("sessionStorage", "woo-key", unusedKey);
}

export function recent(): Recent[] {
  const kept = read<Recent[]>("localStorage", "woo-recent");
  return Array.isArray(kept) ? kept.filter((it) => /^\/c\/\w+$/.test(it?.path)) : [];
}

export function recentAt(path: string): Recent | undefined {
  return recent().find((it) => it.path === path);
}

/** Of two entries for one council, the first is kept. */
export function keepRecent(councils: Recent[]): void {
  const isFirst = ({ path }: Recent, at: number) =>
    councils.findIndex((it) => it.path === path) === at;
  write("localStorage", "woo-recent", councils.filter(isFirst).slice(0, MAX_RECENT));
}

/** A council that has been forgotten stays forgotten. */
export function updateRecent(path: string, news: Partial<Recent>): void {
  keepRecent(recent().map((it) => (it.path === path ? { ...it, ...news } : it)));
}

/** The councils that this tab has run, and has neither finished nor dismissed. */
export function unfinished(): string[] {
  const kept = read<string[]>("sessionStorage", "woo-unfinished");
  return Array.isArray(kept) ? kept : [];
}

export function markUnfinished(path: string, isUnfinished: boolean): void {
  const others = unfinished().filter((it) => it !== path);
  write("sessionStorage", "woo-unfinished", isUnfinished ? [...others, path] : others);
}

/** When a tap last left one of our pages, in Unix milliseconds. */
export function lastTap(): number {
  return read<number>("sessionStorage", "woo-tap") ?? 0;
}

export function keepTap(): void {
  write("sessionStorage", "woo-tap", Date.now());
}

// A browser may forbid storage, and the page works without it.
function read<T>(store: Store, key: string): T | undefined {
  try {
    return JSON.parse(window[store].getItem(key) ?? "");
  } catch {
    return undefined;
  }
}

function write(store: Store, key: string, value: unknown): void {
  try {
    window[store].setItem(key, JSON.stringify(value));
  } catch {
    // As above.
  }
}
