// A browser may keep a whole page in memory for Back, and would show its words after they were forgotten.

addEventListener("pagehide", () => document.querySelector("main").replaceChildren());
addEventListener("pageshow", (event) => event.persisted && location.reload());
