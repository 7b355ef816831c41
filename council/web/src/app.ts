// The asker's page. The address decides what is on show: the form, or a council that it runs.

import { Council } from "./council.ts";
import { element, wasReloaded } from "./dom.ts";
import { field, readForm, saveDraft, say, showOngoing, typedQuestion, watchForm } from "./form.ts";
import { begin, update } from "./live-view.ts";
import * as memory from "./memory.ts";
import { watchPetition } from "./petition.ts";
import { showRecent, watchRecent } from "./recent.ts";
import { guardTaps } from "./taps.ts";

const NO_ANSWER =
  "The connection broke before the tower answered. Try again: it will not count twice.";

/** By address, which is that of the share page. */
const councils = new Map<string, Council>();
/** Those whose end the visitor has yet to see. */
const ongoing = new Set<Council>();
/** Asked for, and still without its first frame. */
let pending: Council | undefined;
/** The question of a council that was dismissed unheard, on its way back. It may be the last. */
let refund: Promise<void> | undefined;

/** A council that an earlier page left is the Worker's to show, until it is carried on. */
function councilAt(address: string): Council | undefined {
  const council = councils.get(address);
  return council?.state === "left" ? undefined : council;
}

const onShow = () => councilAt(location.pathname + location.hash);

function ask(): void {
  const asked = pending?.state === "sitting" ? undefined : readForm();
  if (!asked) return;
  const isSame = ({ question, wizardIds }: Council) =>
    question === asked.question && String(wizardIds) === String(asked.wizardIds);
  const same = [...ongoing].find(isSame);
  if (same) {
    returnTo(same);
    return;
  }
  // The draft was cleared if this question has been answered before.
  saveDraft();
  pending?.dismiss();
  pending = new Council(asked.question, asked.wizardIds, memory.nextKey());
  void sit(pending);
}

async function sit(council: Council): Promise<void> {
  await council.sit(() => (council === pending ? showPending(council) : changed(council)), refund);
  // A question that has had its verdict need not be in the form after a reload.
  if (council.ending === "verdict" && council.question === typedQuestion()) saveDraft("");
  showRecent();
}

function showPending(council: Council): void {
  const { path, question, wizardIds, key, state, cards, refusal } = council;
  // If the first frame was unreadable, the cards are still worth showing.
  const address = path ?? (cards.size > 0 ? `/#${councils.size}` : undefined);
  say(refusal?.message ?? (state === "sitting" ? "" : NO_ANSWER));
  element("convene").ariaDisabled = state === "sitting" && !address ? "true" : null;
  if (!address) return;
  pending = undefined;
  memory.useUpKey();
  councils.set(address, council);
  const date = new Date().toISOString();
  if (path) memory.keepRecent([{ path, question, wizardIds, date, key }, ...memory.recent()]);
  go(address);
}

function changed(council: Council): void {
  const { path, state, ending, isStored, refusal } = council;
  const isOver = state === "done" || state === "dismissed" || refusal?.isFinal === true;
  if (path) {
    memory.markUnfinished(path, !isOver);
    if (state === "done" && isStored) memory.updateRecent(path, { ending, key: undefined });
    if (!isOver) ongoing.add(council);
  }
  if (state === "dismissed" || (isOver && council === onShow())) ongoing.delete(council);
  if (council === onShow()) update(council);
  showOngoing([...ongoing].at(-1));
}

/** A council that this browser has the key to. */
function recall(path: string): Council | undefined {
  const kept = memory.recentAt(path);
  if (!councils.has(path) && kept?.key) {
    const council = new Council(kept.question, kept.wizardIds ?? [], kept.key);
    councils.set(path, Object.assign(council, { path }));
  }
  return councils.get(path);
}

function returnTo(council: Council | undefined): void {
  if (!council?.path) return;
  if (council.canCarryOn) void sit(council);
  go(council.path);
}

function go(address: string): void {
  if (address !== location.pathname + location.hash) history.pushState(null, "", address);
  route();
}

function route(): void {
  const council = onShow();
  if (!council && location.pathname.startsWith("/c/")) {
    // A council from before a reload, which the Worker has a page for.
    location.reload();
    return;
  }
  guardTaps();
  element("ask").hidden = council !== undefined;
  element("session").hidden = !council;
  document.title = council ? `${council.question} · Wizards of Odd` : "Wizards of Odd";
  if (council) {
    begin(council);
    changed(council);
  } else showRecent();
}

function askAnother(): void {
  go("/");
  field().focus();
  field().select();
}

/** Links between the form and this page's councils keep the page, and so keep them running. */
function followLink(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link || link.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.pathname !== "/" && !councilAt(link.pathname)) return;
  event.preventDefault();
  if (link.href !== location.href) go(link.pathname);
}

async function showNotice(): Promise<void> {
  const { notice } = await (await fetch("/api/notice")).json();
  element("notice").textContent = notice;
  element("notice").hidden = !notice;
}

function watchSession(): void {
  // Or another tab that follows the council would take it up the moment that this one let go.
  const dismissals = new BroadcastChannel("woo-dismissed");
  dismissals.onmessage = ({ data: path }) => {
    if (councils.get(path)?.isOpen) councils.get(path)?.dismiss();
  };
  element("dismiss").onclick = () => {
    const council = onShow();
    dismissals.postMessage(council?.path);
    council?.dismiss();
    if (council && !council.hasReply) refund = council.stopped();
    askAnother();
  };
  element("carry-on").onclick = () => {
    const council = onShow();
    guardTaps();
    element("asked").focus({ preventScroll: true });
    if (council) void sit(council);
  };
  element("again").onclick = askAnother;
  watchPetition();
}

export function start(): void {
  watchForm(ask);
  watchRecent((path) => returnTo(recall(path)));
  watchSession();
  element("return").onclick = () => returnTo([...ongoing].at(-1));
  document.addEventListener("click", followLink);
  // This replaces the handler of a share page that we have taken over.
  window.onpopstate = route;
  addEventListener("beforeunload", (event) => {
    const isAnyOpen = [...councils.values()].some((council) => council.isOpen);
    if (isAnyOpen || pending?.state === "sitting") event.preventDefault();
  });
  for (const council of memory.unfinished().map(recall)) {
    if (council && wasReloaded()) void sit(council);
    else if (council) changed(council);
  }
  // The page works without its notice.
  showNotice().catch(() => undefined);
}

/** Takes over from the share page of `path`, starting with what that showed. */
export function carryOn(path: string, cards: HTMLElement[], layout = "title"): void {
  const council = recall(path);
  for (const card of cards) council?.cards.set(card.dataset.wizard ?? "clerk", card.outerHTML);
  if (council) council.layout = layout;
  start();
  history.replaceState(null, "", path);
  returnTo(council);
}
