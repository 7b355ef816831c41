// The head of a council, on the asker's page and the share page: its question and its link.

import { element } from "./dom.ts";

/** Cut to the four that the stylesheet leaves, fewer than this would hide next to nothing. */
const MANY_LINES = 6;

/** On a small screen, cuts a question that would crowd the cards out, and offers the whole. */
export function fitQuestion(): void {
  const question = element("asked");
  const lines = question.scrollHeight / Number.parseFloat(getComputedStyle(question).lineHeight);
  element("whole").hidden = question.dataset.layout === "title" || Math.round(lines) < MANY_LINES;
}

export function showLink(path: string | undefined): void {
  const link = element<HTMLAnchorElement>("link");
  link.href = path ?? "/";
  link.textContent = link.host + link.pathname;
  link.hidden = element("copy").hidden = !path;
  element("copy").textContent = "Copy link";
}

async function copyLink(): Promise<void> {
  const link = element<HTMLAnchorElement>("link");
  try {
    await navigator.clipboard.writeText(link.href);
    element("copy").textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(link);
    element("copy").textContent = "Selected: copy it by hand";
  }
}

export function watchPetition(): void {
  element("copy").addEventListener("click", copyLink);
  addEventListener("resize", fitQuestion);
}
