// The list of recent councils, under the question.

import { element, make } from "./dom.ts";
import { keepRecent, type Recent, recent, updateRecent } from "./memory.ts";
import { guardTaps } from "./taps.ts";

const LABELS: Record<string, string> = {
  verdict: "Verdict given",
  fallback: "No verdict",
  sitting: "Still sitting",
  stopped: "Stopped",
  gone: "No longer on record",
};
const DATE = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });

/** Held only by this page, so that leaving it makes the forgetting final. */
let forgotten: Recent[] = [];

export function showRecent(): void {
  const councils = recent();
  element("recent-list").replaceChildren(...councils.map(row));
  element("forget").hidden = councils.length === 0;
  element("forgotten").hidden = forgotten.length === 0;
  element("recent").hidden = councils.length + forgotten.length === 0;
}

function row(council: Recent): HTMLElement {
  const item = make("li");
  const link = make("a", { href: council.path, textContent: council.question, dir: "auto" });
  const facts = make("span", { className: "facts" });
  const carryOn = make("button", { type: "button", className: "button quiet", hidden: true });
  Object.assign(carryOn, { value: council.path, textContent: "Carry on" });
  const show = ({ date, ending, key }: Recent, status?: string): void => {
    const when = Date.parse(date ?? "");
    const state = LABELS[ending ?? status ?? ""] ?? "State unknown";
    facts.textContent = Number.isNaN(when) ? state : `${DATE.format(when)} · ${state}`;
    carryOn.hidden = status !== "stopped" || !key;
  };
  show(council);
  if (!council.ending && element<HTMLDetailsElement>("recent").open) {
    lookUp(council).then(
      ([latest, status]) => show(latest, status),
      // The row already says that it does not know.
      () => undefined,
    );
  }
  item.append(link, facts, carryOn);
  return item;
}

/** Only the Worker knows what has become of a council that this page did not see to its end. */
async function lookUp(kept: Recent): Promise<[Recent, string]> {
  const response = await fetch(`${kept.path}.json`);
  if (response.status === 404) return [kept, "gone"];
  const { createdAt, status, fallback, resumable } = (await response.json()).council;
  const news: Partial<Recent> = {
    date: createdAt,
    ending: status === "finished" ? (fallback ? "fallback" : "verdict") : undefined,
    key: resumable || status === "sitting" ? kept.key : undefined,
  };
  updateRecent(kept.path, news);
  return [{ ...kept, ...news }, status];
}

export function watchRecent(carryOn: (path: string) => void): void {
  const change = (councils: Recent[], gone: Recent[], focus: string): void => {
    forgotten = gone;
    keepRecent(councils);
    showRecent();
    guardTaps();
    element(focus).focus();
  };
  element("forget").onclick = () => change([], [...recent(), ...forgotten], "undo");
  element("undo").onclick = () => change([...recent(), ...forgotten], [], "forget");
  element("recent-list").addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement) carryOn(target.value);
  });
  element("recent").addEventListener("toggle", showRecent);
  for (const event of ["pageshow", "storage"]) addEventListener(event, showRecent);
}
