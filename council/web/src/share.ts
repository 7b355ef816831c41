// What script adds to a share page: it follows the council, and lets its asker carry it on.

import { carryOn } from "./app.ts";
import { showCue } from "./cue.ts";
import { element, pause, setText, wasReloaded } from "./dom.ts";
import { recentAt, unfinished } from "./memory.ts";
import { fitQuestion, showLink, watchPetition } from "./petition.ts";
import { guardTapsAcrossPages } from "./taps.ts";

const POLL_MS = 2000;
const SLOWEST_POLL_MS = 60_000;
const PATIENCE_MS = 6000;
const OUT_OF_REACH =
  "This page cannot reach the tower, so it may be behind the council. It keeps trying.";
const GONE = "The Clerk no longer has a record of this council.";

const address = location.pathname;
const path = address.replace(/\/$/, "");
/** Once the asker's page has taken this one's place, nothing here may touch it. */
let isReplaced = false;

const isSitting = () => document.querySelector("#status .sitting") !== null;
const isResumable = () => document.querySelector("#status .resumable") !== null;

/** `undefined` for a page that does not exist. */
async function load(url: string): Promise<Document | undefined> {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 404) return undefined;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // A captive portal answers 200 too.
  if (!response.ok || !page.getElementById("cards")) throw new Error(`${url} did not load`);
  return page;
}

/** Adds only what is new, so the reader keeps their place and their open details. */
function catchUp(fresh: Document | undefined): void {
  for (const id of ["remarks", "cards"]) {
    const all = [...(fresh?.getElementById(id)?.children ?? [])];
    element(id).append(...all.slice(element(id).childElementCount));
  }
  const latest = fresh?.getElementById("status");
  if (element("status").textContent !== latest?.textContent) {
    element("status").replaceChildren(...(latest?.childNodes ?? []));
  }
  showState(fresh ? "" : GONE);
}

/** With `trouble`, the status is not known to be true, so it is not shown. */
function showState(trouble: string): void {
  setText("trouble", trouble);
  element("status").hidden = trouble !== "";
  element("carry-on").hidden = !isResumable() || !recentAt(path)?.key;
  showCue();
}

/** A stopped council may never sit again, so the longer it lies, the less often we look. */
async function follow(): Promise<void> {
  let lastSat = Date.now();
  while (isSitting() || isResumable()) {
    if (isSitting()) lastSat = Date.now();
    await pause(Math.min(Math.max(POLL_MS, (Date.now() - lastSat) / 20), SLOWEST_POLL_MS));
    const show = await load(path).then(
      (fresh) => () => catchUp(fresh),
      () => () => showState(OUT_OF_REACH),
    );
    if (isReplaced) return;
    show();
  }
}

/** Becomes the asker's page without a navigation, so that Back still keeps the council running. */
async function takeOver(): Promise<void> {
  const app = await load("/").catch(() => undefined);
  if (isReplaced) return;
  if (!app) return showState(OUT_OF_REACH);
  isReplaced = true;
  const cards = [...document.querySelectorAll<HTMLElement>(".card")];
  const [{ layout }, place] = [element("asked").dataset, scrollY];
  // Out of a parser that runs no script, it would be shown.
  app.querySelector("noscript")?.remove();
  document.body = app.body;
  carryOn(path, cards, layout);
  scrollTo(0, place);
}

guardTapsAcrossPages();
// After a reload of the asker's page, this one inherits its history, in which Back loads nothing.
window.onpopstate = () => {
  if (location.pathname !== address) location.reload();
};
// A page that only says what went wrong has no council.
if (document.getElementById("cards")) {
  watchPetition();
  showLink(path);
  fitQuestion();
  showState("");
  element("carry-on").onclick = takeOver;
  const wasRunning = wasReloaded() && unfinished().includes(path) && recentAt(path)?.key;
  if (wasRunning && (isSitting() || isResumable())) void takeOver();
  void follow();
}
