// The keys of the review page, and what keeps a second press from deciding the next proposal unseen.

import { isPlain } from "./fetching.js";

const READING_MS = 900;

export function decideByKey(main) {
  const form = main.querySelector("[data-decide]");
  const buttons = main.querySelectorAll(".decisions button");
  let isSent = false;
  let timer;

  function setReady(isReady) {
    form?.classList.toggle("keyed", isReady);
    for (const button of buttons) button.disabled = !isReady;
  }

  // Each early press starts the wait again, so drumming on a key decides nothing.
  function wait() {
    setReady(false);
    clearTimeout(timer);
    timer = setTimeout(setReady, READING_MS, true);
  }

  main.classList.add("scripted");
  if (form?.dataset.decide === "next") wait();
  else setReady(true);
  main.addEventListener("submit", (event) => (isSent ? event.preventDefault() : (isSent = true)));
  addEventListener("pageshow", () => (isSent = false));
  // Whoever changes a name or picks a person means that answer.
  main.addEventListener("input", (event) => {
    const choice = event.target.closest(".settle .row")?.querySelector("[type=radio]");
    if (choice) choice.checked = true;
  });
  main.querySelector(".reword")?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    event.currentTarget.querySelector("button").click();
  });
  addEventListener("keydown", (event) => {
    if (!isPlain(event) || event.repeat || event.target.closest("dialog, select, textarea, input:not([type=radio])")) return;
    const control = main.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
    if (!control || isSent) return;
    event.preventDefault();
    if (control.disabled) return wait();
    control.click();
    if (control.parentElement.open) control.parentElement.querySelector("input, textarea").focus();
  });
}
