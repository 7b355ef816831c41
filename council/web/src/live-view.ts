// Draws the council that is on show.

import type { Council } from "./council.ts";
import { element } from "./dom.ts";

const BROKE_OFF = "The connection broke before the council had finished. ";
const NOT_STORED = "Part of this council could not be stored, so its share page is incomplete.";
/** A second tap on Convene must not land on what has taken its place. */
const SECOND_TAP_MS = 1000;

const link = element<HTMLAnchorElement>("link");
const cards = element("cards");
const cue = element("cue");
let tapGuard: ReturnType<typeof setTimeout> | undefined;

/** The cue points at a verdict until the reader has got there. */
const verdictWatcher = new IntersectionObserver(
  (entries) => {
    cue.hidden = entries.some(({ isIntersecting }) => isIntersecting);
    if (cue.hidden) verdictWatcher.disconnect();
  },
  { rootMargin: "100000px 0px -120px 0px" },
);

export function begin(council: Council): void {
  for (const id of ["cards", "remarks", "trouble", "progress"]) element(id).replaceChildren();
  verdictWatcher.disconnect();
  cue.hidden = true;
  element("copy").textContent = "Copy link";
  element<HTMLDetailsElement>("whole").open = false;
  element("petition").classList.toggle("long", isLong(council.question));
  element("asked").textContent = council.question;
  element("asked").focus({ preventScroll: true });
  link.href = council.path ?? "/";
  link.textContent = link.host + link.pathname;
  link.hidden = element("copy").hidden = !council.path;
  scrollTo(0, 0);

  const { style } = element("session");
  style.pointerEvents = "none";
  clearTimeout(tapGuard);
  tapGuard = setTimeout(() => style.removeProperty("pointer-events"), SECOND_TAP_MS);
  update(council);
}

export function update(council: Council): void {
  const newCards = council.cards.slice(cards.childElementCount);
  // The Worker rendered and escaped these. They are the only markup that the page inserts.
  cards.insertAdjacentHTML("beforeend", newCards.join(""));
  if (newCards.length > 0 && cards.lastElementChild) announce(cards.lastElementChild, council);
  for (const textContent of council.remarks.slice(element("remarks").childElementCount)) {
    element("remarks").append(Object.assign(document.createElement("p"), { textContent }));
  }
  showSpeaker(council);
  showTrouble(council);
  element("dismiss").hidden = council.state !== "sitting";
  element("again").hidden = council.state === "sitting";
}

/** Long enough to crowd a phone's screen. `src/view/pages.rs` has the same rule. */
function isLong(question: string): boolean {
  return new Blob([question]).size > 160 || question.split("\n").length > 4;
}

/** Screen readers get each card's gist as it arrives, and can read the rest by its heading. */
function announce(card: Element, { ending }: Council): void {
  const parts = card.querySelectorAll("h2, .standing, .summary, .excuse, .cause");
  element("progress").textContent = [...parts].map((part) => part.textContent).join(". ");
  if (!ending) return;
  cue.textContent = ending === "verdict" ? "The verdict is in ↓" : "No verdict: see why ↓";
  verdictWatcher.observe(card);
}

function showSpeaker({ speaker, isSlow, state, ending }: Council): void {
  const doing = isSlow ? "taking longer than usual" : speaker ? "thinking" : "writing the verdict";
  element<HTMLImageElement>("next-portrait").src = `/portraits/${speaker?.id ?? "clerk"}.svg`;
  element("next-name").textContent = `${speaker?.name ?? "The Clerk"} is ${doing}`;
  element("waiting").hidden = state !== "sitting" || ending !== undefined;
}

function showTrouble({ state, isStored, path }: Council): void {
  const trouble = element("trouble");
  if (state !== "silent" && state !== "broken") {
    const dismissed = state === "dismissed" ? "You dismissed this council." : "";
    trouble.textContent = isStored ? dismissed : NOT_STORED;
  } else if (!trouble.hasChildNodes()) {
    // In a new tab, since leaving this one would stop the council if it still sits.
    const offer = { href: link.href, target: "_blank", textContent: "Open its share page" };
    const anchor = Object.assign(document.createElement("a"), offer);
    trouble.append(BROKE_OFF, ...(path ? [anchor, " to see how far it has got."] : []));
  }
}

async function copyLink(): Promise<void> {
  try {
    await navigator.clipboard.writeText(link.href);
    element("copy").textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(link);
    element("copy").textContent = "Selected: copy it by hand";
  }
}

element("copy").addEventListener("click", copyLink);
cue.addEventListener("click", () => {
  const verdict = cards.lastElementChild;
  if (!(verdict instanceof HTMLElement)) return;
  verdict.scrollIntoView();
  verdict.tabIndex = -1;
  verdict.focus({ preventScroll: true });
});
