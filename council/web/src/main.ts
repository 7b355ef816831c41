// The address decides what is on show: the form, or a council that this page asked for.

import type { Council } from "./council.ts";
import { element } from "./dom.ts";
import { form, question, readForm, saveDraft, say, showRecent, watchForm } from "./form.ts";
import { begin, update } from "./live-view.ts";
import { keepRecent, recent } from "./memory.ts";

const NO_ANSWER =
  "The connection broke before the tower answered. Your question is still here, so try again.";

/** By address, which is that of the share page. */
const councils = new Map<string, Council>();
/** Asked for, and still without its first frame. */
let pending: Council | undefined;

async function ask(): Promise<void> {
  const council = pending?.state === "sitting" ? undefined : readForm();
  if (!council) return;
  // The draft was cleared if this question has been answered before.
  saveDraft();
  pending?.dismiss();
  pending = council;
  showPending(council);
  const refusal = await council.sit(() => changed(council));
  if (refusal && council === pending) say(refusal);
  // A question that has had its verdict need not be in the form after a reload.
  if (council.ending === "verdict" && council.question === question.value.trim()) saveDraft("");
}

const onShow = () => councils.get(location.pathname + location.hash);

function changed(council: Council): void {
  if (council === pending) showPending(council);
  else if (council === onShow()) update(council);
}

function showPending(council: Council): void {
  const { path, state, cards } = council;
  // If the first frame was unreadable, the cards are still worth showing.
  const address = path ?? (cards.length > 0 ? `/#${councils.size}` : undefined);
  say(state === "sitting" ? "" : NO_ANSWER);
  element("convene").ariaDisabled = state === "sitting" && !address ? "true" : null;
  if (!address) return;
  pending = undefined;
  councils.set(address, council);
  if (path) keepRecent([{ path, question: council.question }, ...recent()]);
  go(address);
}

function go(path: string): void {
  history.pushState(null, "", path);
  route();
}

function route(): void {
  const council = onShow();
  if (!council && location.pathname.startsWith("/c/")) {
    // A council from before a reload, which the Worker has a page for.
    location.reload();
    return;
  }
  form.hidden = council !== undefined;
  element("session").hidden = !council;
  document.title = council ? `${council.question} · Wizards of Odd` : "Wizards of Odd";
  if (council) begin(council);
  else showRecent();
}

function askAnother(): void {
  go("/");
  question.focus();
  question.select();
}

/** Links between the form and this page's councils keep the page, and so keep them running. */
function followLink(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link || link.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.pathname !== "/" && !councils.has(link.pathname)) return;
  event.preventDefault();
  if (link.href !== location.href) go(link.pathname);
}

async function showNotice(): Promise<void> {
  const { notice } = await (await fetch("/api/notice")).json();
  element("notice").textContent = notice;
  element("notice").hidden = !notice;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  void ask();
});
element("again").addEventListener("click", askAnother);
element("dismiss").addEventListener("click", () => {
  onShow()?.dismiss();
  askAnother();
});
addEventListener("click", followLink);
addEventListener("popstate", route);
addEventListener("beforeunload", (event) => {
  const isAnyOpen = [...councils.values()].some((council) => council.isOpen);
  if (isAnyOpen || pending?.state === "sitting") event.preventDefault();
});

watchForm();
// The page works without its notice.
showNotice().catch(() => undefined);
