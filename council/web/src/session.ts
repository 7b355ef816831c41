// The live view of one council.

import { element } from "./dom.ts";
import { type Frame, frames } from "./frames.ts";
import type { Wizard } from "./roster.ts";

const BROKE_OFF = "The connection broke before the council had finished.";
const NOT_STORED = "The Clerk could not file all of this, so the share link will be incomplete.";

const link = element<HTMLAnchorElement>("link");

/** Shows the stream until it ends, or until `left` is aborted. */
export async function follow(
  question: string,
  wizards: Wizard[],
  body: ReadableStream<Uint8Array>,
  left: AbortSignal,
): Promise<void> {
  begin(question, wizards);
  let done: Frame | undefined;
  try {
    for await (const frame of frames(body)) {
      if (frame.event === "done") done = frame;
      else show(frame, wizards);
    }
  } catch {
    // A dropped connection is one more way of ending without `done`.
  }
  if (left.aborted) return;
  element("waiting").hidden = true;
  element("again").textContent = "Ask another question";
  element("again").classList.remove("quiet");
  if (!done) element("trouble").textContent = BROKE_OFF;
  else if (done.data.ok === false) element("trouble").textContent = NOT_STORED;
}

export async function copyLink(): Promise<void> {
  try {
    await navigator.clipboard.writeText(link.href);
    element("copy").textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(link);
    element("copy").textContent = "Selected: copy it by hand";
  }
}

function begin(question: string, wizards: Wizard[]): void {
  for (const id of ["cards", "trouble", "progress"]) element(id).replaceChildren();
  element("share").hidden = true;
  element("copy").textContent = "Copy link";
  element("again").textContent = "Dismiss the council";
  element("again").classList.add("quiet");
  element("asked").textContent = question;
  element("asked").focus({ preventScroll: true });
  scrollTo(0, 0);
  awaitSpeaker(wizards[0]);
}

function show({ event, data }: Frame, wizards: Wizard[]): void {
  if (event === "council" && typeof data.id === "string") {
    link.href = `/c/${encodeURIComponent(data.id)}`;
    link.textContent = link.host + link.pathname;
    element("share").hidden = false;
  }
  if (typeof data.html !== "string") return;
  // The Worker rendered and escaped this card. It is the only markup that the page inserts.
  element("cards").insertAdjacentHTML("beforeend", data.html);
  announce(element("cards").lastElementChild);
  if (event === "verdict") element("waiting").hidden = true;
  else awaitSpeaker(wizards[wizards.findIndex(({ id }) => id === data.wizardId) + 1]);
}

/** Screen readers get each card's gist as it arrives, and can read the rest by its heading. */
function announce(card: Element | null): void {
  const parts = card?.querySelectorAll("h2, .standing, .summary, .excuse") ?? [];
  element("progress").textContent = [...parts].map((part) => part.textContent).join(". ");
}

function awaitSpeaker(wizard: Wizard | undefined): void {
  element<HTMLImageElement>("next-portrait").src = `/portraits/${wizard?.id ?? "clerk"}.svg`;
  element("next-name").textContent = wizard
    ? `${wizard.name} is thinking`
    : "The Clerk is writing the verdict";
  element("waiting").hidden = false;
}
