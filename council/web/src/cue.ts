// The button that points at a verdict until the reader has got there.

import { element } from "./dom.ts";
import { guardTaps } from "./taps.ts";

const watcher = new IntersectionObserver(
  (entries) => {
    const isReached = entries.some(({ isIntersecting }) => isIntersecting);
    // Hiding it would take the keyboard's place away.
    if (isReached && document.activeElement === element("cue")) focusVerdict();
    if (isReached) hideCue();
    else element("cue").hidden = false;
  },
  { rootMargin: "100000px 0px -120px 0px" },
);

const verdict = () => document.querySelector<HTMLElement>(".verdict");

/** Does nothing if there is no verdict. */
export function showCue(): void {
  const card = verdict();
  if (!card) return;
  const isFallback = card.classList.contains("fallback");
  element("cue").textContent = isFallback ? "No verdict: see why ↓" : "The verdict is in ↓";
  element("cue").onclick = () => {
    guardTaps();
    card.scrollIntoView();
    focusVerdict();
  };
  watcher.observe(card);
}

export function hideCue(): void {
  watcher.disconnect();
  element("cue").hidden = true;
}

function focusVerdict(): void {
  const heading = verdict()?.querySelector("h2");
  heading?.setAttribute("tabindex", "-1");
  heading?.focus({ preventScroll: true });
}
