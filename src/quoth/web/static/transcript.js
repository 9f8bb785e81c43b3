// Reading a conversation: paging in place, keeping the reader's place in the address, and each message's buttons.

import { copyButton, offerCode } from "./copy.js";
import { fetchPage, isPlain } from "./fetching.js";
import { items, topEdge } from "./keys.js";

const SCROLLING_PAUSE = 150;

function addButtons(root, space) {
  offerCode(root);
  const query = `?${new URLSearchParams({ space })}`;
  for (const turn of root.querySelectorAll(".turn")) {
    const text = copyButton("Copy", "message", async () => {
      const response = await fetch(`/messages/${turn.id}/text${query}`);
      if (!response.ok) throw new Error(response.statusText);
      return response.text();
    });
    const link = copyButton("Link", "link", () => `${location.origin}/open/${turn.id}${query}`);
    [text.ariaKeyShortcuts, link.ariaKeyShortcuts] = ["c", "l"];
    const tools = Object.assign(document.createElement("span"), { className: "tools" });
    tools.append(text, link);
    turn.querySelector(".said").append(tools);
    // Tab stops only at the controls of the message that has the focus.
    const allow = (index) => turn.querySelectorAll(".stamp, button").forEach((control) => (control.tabIndex = index));
    allow(-1);
    turn.addEventListener("focusin", () => allow(0));
    turn.addEventListener("focusout", (event) => turn.contains(event.relatedTarget) || allow(-1));
  }
}

const turnOf = (item) => (item.matches(".turn") ? item : item.parentElement.querySelector(".turn"));
const offsetOf = (item) => item.getBoundingClientRect().top - topEdge();

/** Names the topmost message in the address, so that Back, a reload and a copy of it all open there. */
function keepPlace() {
  const [opened, marked] = [location.href, document.querySelector(".turn[aria-current]")];
  const outline = document.getElementById("outline");
  let timer;

  function note() {
    timer = clearTimeout(timer);
    const shown = items().filter((item) => {
      const { top, bottom } = item.getBoundingClientRect();
      return bottom > topEdge() + 8 && top < innerHeight;
    });
    if (!shown.length) return;
    // While the message that was asked for is in view, the address stays its link.
    const item = shown.includes(marked) ? marked : shown[0];
    const turn = turnOf(item);
    const address = new URL(opened);
    if (item !== marked) {
      address.search = new URLSearchParams({ space: turn.closest("#turns").dataset.space, near: turn.id });
    }
    address.hash = "";
    const open = [...document.querySelectorAll(".calls > details[open]")].map((run) => run.querySelector(".turn").id);
    history.replaceState({ ref: turn.id, offset: offsetOf(item), open }, "", address);
    outline.pathname = `/sessions/${turn.dataset.session}`;
  }

  function restore() {
    const { ref, offset = 8, open = [] } = history.state ?? { ref: new URLSearchParams(location.search).get("near") };
    for (const id of open) document.getElementById(id)?.closest("details")?.setAttribute("open", "");
    const turn = ref && document.getElementById(ref);
    if (turn) {
      const item = turn.closest("details:not([open])")?.firstElementChild ?? turn;
      scrollTo(0, item.getBoundingClientRect().top + scrollY);
      scrollBy(0, offsetOf(item) - offset);
    } else if (marked) {
      (document.getElementById("match") ?? marked).scrollIntoView();
      marked.focus({ preventScroll: true });
    }
  }

  history.scrollRestoration = "manual";
  restore();
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(note, SCROLLING_PAUSE);
  });
  // Someone may leave before the pause is over.
  addEventListener("click", (event) => timer && event.target.closest("a") && note(), true);
  return note;
}

export function readInPlace(turns) {
  addButtons(turns, turns.dataset.space);
  const notePlace = keepPlace();

  async function extend(link) {
    const page = await fetchPage(link.href);
    const added = document.adoptNode(page.getElementById("turns"));
    const isEarlier = link.id === "earlier";
    const seam = items().at(isEarlier ? 0 : -1);
    const top = seam?.getBoundingClientRect().top;
    // A page names its first day again, which is not needed where two pages meet.
    (isEarlier ? turns : added).querySelector(".continued")?.remove();
    addButtons(added, turns.dataset.space);
    turns[isEarlier ? "prepend" : "append"](...added.childNodes);
    link.replaceWith(page.getElementById(link.id) ?? "");
    if (seam) scrollBy(0, seam.getBoundingClientRect().top - top);
    const all = items();
    all[all.indexOf(seam) + (isEarlier ? -1 : 1)]?.focus({ preventScroll: true });
    notePlace();
  }

  turns.parentElement.addEventListener("click", (event) => {
    const link = event.target.closest("a#earlier, a#later");
    if (!link || !isPlain(event)) return;
    event.preventDefault();
    if (link.ariaBusy) return;
    link.ariaBusy = "true";
    link.scrollIntoView({ block: "nearest" });
    extend(link).catch(() => location.assign(link.href));
  });
}
