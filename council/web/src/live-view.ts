// Draws the council that is on show.

import type { Council } from "./council.ts";
import { hideCue, showCue } from "./cue.ts";
import { element, make, setText } from "./dom.ts";
import { fitQuestion, showLink } from "./petition.ts";
import { nameOf } from "./roster.ts";

const BROKE_OFF = "The connection broke before the council had finished.";
const NOT_STORED = "Part of this council could not be stored, so its share page is incomplete.";

/** The markup of each card on show. */
let drawn: string[] = [];

export function begin(council: Council): void {
  for (const id of ["cards", "remarks", "trouble", "progress"]) element(id).replaceChildren();
  drawn = [];
  hideCue();
  element<HTMLDetailsElement>("whole").open = false;
  element("asked").textContent = council.question;
  element("asked").removeAttribute("data-layout");
  element("asked").focus({ preventScroll: true });
  showLink(council.path);
  scrollTo(0, 0);
  update(council);
}

export function update(council: Council): void {
  if (element("asked").dataset.layout !== council.layout) {
    element("asked").dataset.layout = council.layout;
    fitQuestion();
  }
  showCards([...council.cards.values()]);
  for (const textContent of council.remarks.slice(element("remarks").childElementCount)) {
    element("remarks").append(make("p", { textContent }));
  }
  showSpeaker(council);
  setText("trouble", troubleOf(council));
  element("carry-on").hidden = !council.canCarryOn;
  element("dismiss").hidden = council.state !== "sitting";
  element("again").hidden = council.state === "sitting";
}

/** A card changes only if it could not be stored, and its wizard was asked again. */
function showCards(all: string[]): void {
  const firstNew = all.findIndex((html, at) => html !== drawn[at]);
  if (firstNew < 0) return;
  const cards = element("cards");
  for (const stale of [...cards.children].slice(firstNew)) stale.remove();
  // The Worker rendered and escaped these.
  cards.insertAdjacentHTML("beforeend", all.slice(firstNew).join(""));
  drawn = all;
  // Screen readers get each card's gist as it arrives, and can read the rest by its heading.
  const gist = cards.querySelectorAll(
    ".card:last-child :is(h2, .standing, .summary, .excuse, .cause)",
  );
  setText("progress", [...gist].map((part) => part.textContent).join(". "));
  showCue();
}

function showSpeaker({ speaker, isSlow, state, ending }: Council): void {
  const name = nameOf(speaker);
  const doing = isSlow ? "taking longer than usual" : name ? "thinking" : "writing the verdict";
  const [portrait, src] = [element("next-portrait"), `/portraits/${name ? speaker : "clerk"}.svg`];
  if (portrait.getAttribute("src") !== src) portrait.setAttribute("src", src);
  setText("next-name", `${name ?? "The Clerk"} is ${doing}`);
  element("waiting").hidden = state !== "sitting" || ending !== undefined;
}

function troubleOf({ state, isStored, refusal }: Council): string {
  if (refusal) return refusal.message;
  if (state === "silent" || state === "broken") return BROKE_OFF;
  if (state === "dismissed") return "You dismissed this council.";
  return isStored ? "" : NOT_STORED;
}
