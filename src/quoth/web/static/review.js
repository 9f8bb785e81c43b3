// The keys of the review page.

import { isPlain } from "./fetching.js";

export function decideByKey(main) {
  let isSent = false;

  main.classList.add("scripted");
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
    // Each early press starts the page's hold again, so drumming on a key decides nothing.
    const [hold] = main.getAnimations();
    if (hold && control.matches(".decisions button")) return void (hold.currentTime = 0);
    control.click();
    if (control.parentElement.open) control.parentElement.querySelector("input, textarea").focus();
  });
}
