// A second tap must not land on whatever has taken the place of the thing that was tapped.

import { keepTap, lastTap } from "./memory.ts";

const SECOND_TAP_MS = 1000;
/** A page that shows this soon after a tap on a link is taken to have come of it. */
const LOAD_MS = 5000;

let timer: ReturnType<typeof setTimeout> | undefined;

/** For every change of view. The keyboard and scrolling go on working. */
export function guardTaps(): void {
  const { classList } = document.documentElement;
  classList.add("guarded");
  clearTimeout(timer);
  timer = setTimeout(() => classList.remove("guarded"), SECOND_TAP_MS);
}

function noteLink({ target, defaultPrevented }: MouseEvent): void {
  if (!defaultPrevented && target instanceof Element && target.closest("a:not([target])")) {
    keepTap();
  }
}

/** The same for links between the form and share pages, which are documents of their own. */
export function guardTapsAcrossPages(): void {
  addEventListener("click", noteLink);
  if (Date.now() - lastTap() < LOAD_MS) guardTaps();
}
