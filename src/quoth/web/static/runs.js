// Choosing and following a run of insights, summaries or the curator. Without this script the forms still work.

import { follow } from "./follow.js";

document.querySelectorAll("[data-follow]").forEach(follow);
// Start runs what was estimated, which is no longer what the form shows.
document.querySelector("[data-choice]")?.addEventListener("input", () => document.getElementById("estimate")?.remove());
