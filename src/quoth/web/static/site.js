// What script adds to pages that work without it: search as you type, paging in place, copying and keys.

import { offerCode } from "./copy.js";
import { fetchPage, isPlain } from "./fetching.js";
import { goTo, items, listenForKeys } from "./keys.js";
import { decideByKey } from "./review.js";
import { readInPlace } from "./transcript.js";

const TYPING_PAUSE = 120;

function searchAsYouType(form) {
  const results = document.getElementById("results");
  const outcome = document.getElementById("outcome");
  let timer;
  let latest = new AbortController();

  function drop() {
    clearTimeout(timer);
    latest.abort();
  }

  async function show(address) {
    drop();
    const { signal } = (latest = new AbortController());
    history.replaceState(null, "", address);
    results.ariaBusy = "true";
    try {
      const page = await fetchPage(address, signal);
      signal.throwIfAborted();
      for (const part of document.querySelectorAll("[data-swap]")) {
        part.replaceChildren(...(page.getElementById(part.id)?.childNodes ?? []));
      }
      document.title = page.title;
    } catch (error) {
      if (error.name === "AbortError") return;
      results.replaceChildren();
      outcome.textContent = "The server does not answer. Is Quoth still running?";
    }
    results.ariaBusy = null;
  }

  function search() {
    const filled = [...new FormData(form)].filter(([, value]) => value);
    show(`${form.action}?${new URLSearchParams(filled)}`);
  }

  form.addEventListener("input", () => {
    drop();
    // A year that is half typed is not valid.
    if (form.checkValidity()) timer = setTimeout(search, TYPING_PAUSE);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  // Someone quick may have begun before this script arrived.
  const edited = (field) =>
    field.options ? field.selectedIndex > 0 && !field.selectedOptions[0].defaultSelected : field.value !== field.defaultValue;
  if ([...form.querySelectorAll("input, select")].some(edited)) search();
  results.addEventListener("click", async (event) => {
    const more = event.target.closest("[data-more]");
    if (!more || !isPlain(event)) return;
    event.preventDefault();
    const shown = new Set(items().map((item) => item.href));
    await show(more.href);
    const added = items().find((item) => !shown.has(item.href));
    if (added) goTo(added);
  });
}

// On a page that Back has restored, a click is a new wish and no repeat of the last one.
addEventListener("pageshow", (event) => {
  if (event.persisted) for (const key of document.getElementsByName("once")) key.value += Math.random();
});

document.querySelectorAll("form[data-live]").forEach(searchAsYouType);
document.querySelectorAll("#turns").forEach(readInPlace);
offerCode(document);
listenForKeys();
document.querySelectorAll("main:has([data-decide], [aria-keyshortcuts=u])").forEach(decideByKey);
