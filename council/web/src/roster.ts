// Choosing wizards. They speak in the order in which they were ticked.

import { element } from "./dom.ts";

let boxes: HTMLInputElement[] = [];
let order: HTMLInputElement[] = [];

export function seated(): string[] {
  return order.map((box) => box.value);
}

export function nameOf(id: string): string | undefined {
  return boxes.find((box) => box.value === id)?.dataset.name;
}

export function focusRoster(): void {
  boxes[0]?.focus();
}

/** `ids` are those to seat, in order, in place of the default council. */
export function watchRoster(ids: string[] | undefined): void {
  boxes = [...element("roster").querySelectorAll("input")];
  if (ids) {
    order = ids.flatMap((id) => boxes.filter((box) => box.value === id));
    for (const box of boxes) box.checked = order.includes(box);
  }
  // Left alone, Enter on a checkbox submits the form, and spends a question.
  element("roster").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    if (!event.repeat) event.target.click();
  });
  element("roster").addEventListener("change", update);
  // Going back in history restores the ticks without a change event.
  addEventListener("pageshow", update);
  update();
}

function update(): void {
  order = [...new Set([...order, ...boxes])].filter((box) => box.checked);
  for (const box of boxes) {
    const seat = box.nextElementSibling;
    if (seat) seat.textContent = box.checked ? String(order.indexOf(box) + 1) : "";
  }
  const count = order.length;
  element("seated").textContent = `${count || "No"} ${count === 1 ? "wizard" : "wizards"} seated`;
}
