// The question form, and the switch between it and the live council.

import { element } from "./dom.ts";
import { focusRoster, seated, watchRoster } from "./roster.ts";
import { copyLink, follow } from "./session.ts";

const MAX_CHARACTERS = 600;

const form = element<HTMLFormElement>("ask");
const question = element<HTMLTextAreaElement>("question");
/** Set from the moment of asking until the visitor is back at the form. */
let visit: AbortController | undefined;

async function ask(): Promise<void> {
  const text = question.value.trim();
  const wizards = seated();
  if (!text) {
    question.focus();
    return refuse("Write a question first. Even wizards need something to go on.");
  }
  if (wizards.length === 0) {
    focusRoster();
    return refuse("Seat at least one wizard. The Clerk will not do this alone.");
  }

  visit = new AbortController();
  const { signal } = visit;
  element("refusal").textContent = "";
  element("convene").ariaDisabled = "true";
  const response = await fetch("/api/council", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ question: text, wizardIds: wizards.map(({ id }) => id) }),
    signal,
  }).catch(() => undefined);
  if (!response) return refuse("The tower cannot be reached. Check your connection and try again.");
  if (!response.ok || !response.body) return refuse(await messageOf(response));

  showForm(false);
  await follow(text, wizards, response.body, signal);
}

async function messageOf(response: Response): Promise<string> {
  const body = await response.json().catch(() => undefined);
  return typeof body?.error === "string"
    ? body.error
    : `The tower answered with HTTP ${response.status}. Try again later.`;
}

function refuse(message: string): void {
  showForm(true);
  element("refusal").textContent = message;
}

function showForm(shown: boolean): void {
  form.hidden = !shown;
  element("session").hidden = shown;
  if (!shown) return;
  visit?.abort();
  visit = undefined;
  element("convene").ariaDisabled = null;
}

/** Counts as the Worker does. `maxlength` would count an emoji twice and cut pastes silently. */
function showLength(): void {
  const length = [...question.value.trim()].length;
  element("length").textContent = `${length} / ${MAX_CHARACTERS}`;
  question.ariaInvalid = String(length > MAX_CHARACTERS);
}

async function showNotice(): Promise<void> {
  const { notice } = await (await fetch("/api/notice")).json();
  element("notice").textContent = notice;
  element("notice").hidden = !notice;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!visit) void ask();
});
form.addEventListener("input", () => {
  element("refusal").textContent = "";
  showLength();
});
question.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
element("copy").addEventListener("click", copyLink);
element("again").addEventListener("click", () => {
  showForm(true);
  question.focus();
  question.select();
});

watchRoster();
showLength();
// The page works without its notice.
showNotice().catch(() => undefined);
