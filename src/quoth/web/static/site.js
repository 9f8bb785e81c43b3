// What script adds to pages that work without it: search as you type, paging in place, and the review keys.

const TYPING_PAUSE = 120;

/** The page at an address. If the server refuses, the browser goes there, where the reason is shown. */
async function fetchPage(address, signal) {
  const response = await fetch(address, { signal });
  if (!response.ok) {
    location.assign(address);
    throw new DOMException("The page is being left.", "AbortError");
  }
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

const isPlain = (event) => !(event.ctrlKey || event.metaKey || event.altKey || event.shiftKey);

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
      results.replaceChildren(...page.getElementById("results").childNodes);
      outcome.textContent = page.getElementById("outcome").textContent;
    } catch (error) {
      if (error.name === "AbortError") return;
      results.replaceChildren();
      outcome.textContent = "The server does not answer. Is quoth serve still running?";
    }
    results.ariaBusy = null;
  }

  function search() {
    const filled = [...new FormData(form)].filter(([, value]) => value);
    show(`${form.action}?${new URLSearchParams(filled)}`);
  }

  form.addEventListener("input", () => {
    drop();
    timer = setTimeout(search, TYPING_PAUSE);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  results.addEventListener("click", async (event) => {
    const more = event.target.closest("[data-more]");
    if (!more || !isPlain(event)) return;
    event.preventDefault();
    const shown = results.querySelectorAll(".hit").length;
    await show(more.href);
    results.querySelectorAll(".hit")[shown]?.querySelector("a").focus();
  });
}

function pageInPlace(turns) {
  async function extend(link) {
    const page = await fetchPage(link.href);
    const added = page.getElementById("turns");
    const isEarlier = link.id === "earlier";
    // A page names its first day again, which is not needed where two pages meet.
    const seam = isEarlier ? turns.querySelector(".turn") : [...turns.querySelectorAll(".turn")].at(-1);
    const top = seam?.getBoundingClientRect().top;
    (isEarlier ? turns : added).querySelector(".continued")?.remove();
    const nearest = [...added.querySelectorAll(".turn")].at(isEarlier ? -1 : 0);
    turns[isEarlier ? "prepend" : "append"](...added.childNodes);
    link.replaceWith(page.getElementById(link.id) ?? "");
    if (seam) scrollBy(0, seam.getBoundingClientRect().top - top);
    nearest?.focus({ preventScroll: true });
  }

  turns.parentElement.addEventListener("click", (event) => {
    const link = event.target.closest("a#earlier, a#later");
    if (!link || !isPlain(event)) return;
    event.preventDefault();
    if (link.ariaBusy) return;
    link.ariaBusy = "true";
    extend(link).catch(() => location.assign(link.href));
  });
}

function decideByKey(form) {
  let isSent = false;
  form.classList.add("keyed");
  // A second press while the next proposal loads must not decide this one twice.
  form.addEventListener("submit", (event) => (isSent ? event.preventDefault() : (isSent = true)));
  addEventListener("pageshow", () => (isSent = false));
  // Whoever changes a name or picks a person means that answer.
  form.addEventListener("input", (event) => {
    const choice = event.target.closest(".settle .row")?.querySelector("[type=radio]");
    if (choice) choice.checked = true;
  });
  addEventListener("keydown", (event) => {
    if (!isPlain(event) || event.repeat || event.target.matches("select, textarea, input:not([type=radio])")) return;
    const control = form.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
    if (!control || isSent) return;
    event.preventDefault();
    control.click();
  });
}

// On a page that Back has restored, a click is a new wish and no repeat of the last one.
addEventListener("pageshow", (event) => {
  if (event.persisted) for (const key of document.getElementsByName("once")) key.value += Math.random();
});

document.querySelectorAll("form[data-live]").forEach(searchAsYouType);
document.querySelectorAll("#turns").forEach(pageInPlace);
document.querySelectorAll("form[data-decide]").forEach(decideByKey);
