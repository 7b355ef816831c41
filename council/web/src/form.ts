// The question form.

import type { Council } from "./council.ts";
import { element, setText } from "./dom.ts";
import { type Draft, draft, keepDraft } from "./memory.ts";
import { focusRoster, seated, watchRoster } from "./roster.ts";

const MAX_CHARACTERS = 600;

export const field = () => element<HTMLTextAreaElement>("question");

/** Trimmed as the Worker does it: the first of several lines keeps its indentation. */
export function typedQuestion(): string {
  const text = field().value.trimEnd();
  return text.trim().includes("\n") ? text.replace(/^\s*\n/, "") : text.trim();
}

/** What the form asks for. If there is nothing, the visitor is told why. */
export function readForm(): Draft | undefined {
  if (!typedQuestion()) {
    field().focus();
    say("Write a question first. Even wizards need something to go on.");
  } else if (seated().length === 0) {
    focusRoster();
    say("Seat at least one wizard. The Clerk will not do this alone.");
  } else {
    return { question: typedQuestion(), wizardIds: seated() };
  }
}

export function say(message: string): void {
  element("refusal").textContent = message;
}

export function saveDraft(text = field().value): void {
  keepDraft({ question: text, wizardIds: seated() });
}

/** Tells of a council whose end the visitor has yet to see, right above Convene. */
export function showOngoing(council: Council | undefined): void {
  element("ongoing").hidden = !council;
  if (!council) return;
  const [state, action] = council.canCarryOn
    ? ["was broken off", "Carry on"]
    : [council.isOpen ? "is still sitting" : "has ended", "Return to it"];
  setText("ongoing-state", `Your council ${state}`);
  setText("ongoing-question", council.question);
  setText("return", action);
}

/** Counts as the Worker does. `maxlength` would count an emoji twice and cut pastes silently. */
function showLength(): void {
  const length = [...typedQuestion()].length;
  element("length").textContent = `${length} / ${MAX_CHARACTERS}`;
  field().ariaInvalid = String(length > MAX_CHARACTERS);
}

export function watchForm(submit: () => void): void {
  const [form, kept] = [element<HTMLFormElement>("ask"), draft()];
  field().value ||= kept?.question ?? "";
  watchRoster(kept?.wizardIds);
  showLength();
  form.addEventListener("input", () => {
    say("");
    showLength();
    saveDraft();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  // The roster has its new order only after `input`.
  element("roster").addEventListener("change", () => saveDraft());
  field().addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
}
