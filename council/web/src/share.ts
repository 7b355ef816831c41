// What script adds to a share page: it follows a council that still sits.

const POLL_MS = 2000;
const PATIENCE_MS = 10_000;
const path = location.pathname;

/** Adds only what is new, so the reader keeps their place and their open details. */
async function catchUp(): Promise<void> {
  const response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const id of ["remarks", "cards"]) {
    const shown = document.getElementById(id);
    const all = [...(fresh.getElementById(id)?.children ?? [])];
    shown?.append(...all.slice(shown.childElementCount));
  }
  const [status, latest] = [document, fresh].map((page) => page.getElementById("status"));
  if (status && latest && status.textContent !== latest.textContent) {
    status.replaceChildren(...latest.childNodes);
  }
}

async function follow(): Promise<void> {
  while (document.querySelector(".sitting")) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    // A failed try leaves the page as it was, and there will be another.
    await catchUp().catch(() => undefined);
  }
}

// After a reload of the live page, this one inherits its history, in which Back loads nothing.
addEventListener("popstate", () => {
  if (location.pathname !== path) location.reload();
});
void follow();

export {};
