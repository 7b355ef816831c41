// The question form, and the list of recent councils under it.

import { Council } from "./council.ts";
import { element } from "./dom.ts";
import { draft, keepDraft, keepRecent, recent } from "./memory.ts";
import { focusRoster, seated, watchRoster } from "./roster.ts";

const MAX_CHARACTERS = 600;

export const form = element<HTMLFormElement>("ask");
export const question = element<HTMLTextAreaElement>("question");

/** The council that the form asks for. If there is none, the visitor is told why. */
export function readForm(): Council | undefined {
  const text = question.value.trim();
  if (!text) {
    question.focus();
    say("Write a question first. Even wizards need something to go on.");
  } else if (seated().length === 0) {
    focusRoster();
    say("Seat at least one wizard. The Clerk will not do this alone.");
  } else {
    return new Council(text, seated());
  }
}

export function say(message: string): void {
  element("refusal").textContent = message;
}

export function saveDraft(text = question.value): void {
  keepDraft({ question: text, wizardIds: seated().map(({ id }) => id) });
}

export function showRecent(): void {
  const items = recent().map(({ path, question }) => {
    const item = document.createElement("li");
    const link = { href: path, textContent: question, dir: "auto" };
    item.append(Object.assign(document.createElement("a"), link));
    return item;
  });
  element("recent-list").replaceChildren(...items);
  element("recent").hidden = items.length === 0;
}

/** Counts as the Worker does. `maxlength` would count an emoji twice and cut pastes silently. */
function showLength(): void {
  const length = [...question.value.trim()].length;
  element("length").textContent = `${length} / ${MAX_CHARACTERS}`;
  question.ariaInvalid = String(length > MAX_CHARACTERS);
}

export function watchForm(): void {
  const kept = draft();
  question.value ||= kept?.question ?? "";
  watchRoster(kept?.wizardIds);
  showLength();
  form.addEventListener("input", () => {
    say("");
    showLength();
    saveDraft();
  });
  // The roster has its new order only after `input`.
  element("roster").addEventListener("change", () => saveDraft());
  question.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  element("forget").addEventListener("click", () => {
    keepRecent([]);
    showRecent();
    question.focus();
  });
  for (const event of ["pageshow", "storage"]) addEventListener(event, showRecent);
}
