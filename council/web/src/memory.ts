// What this browser keeps: the form, for the life of the tab, and the latest councils.

export interface Draft {
  question: string;
  wizardIds: string[];
}

export interface Recent {
  path: string;
  question: string;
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

export function recent(): Recent[] {
  const kept = read<Recent[]>("localStorage", "woo-recent");
  return Array.isArray(kept) ? kept.filter((it) => /^\/c\/\w+$/.test(it?.path)) : [];
}

export function keepRecent(councils: Recent[]): void {
  write("localStorage", "woo-recent", councils.slice(0, MAX_RECENT));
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
