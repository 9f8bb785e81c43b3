// The keys of every page. What `j` and `k` step through has `data-item`.

const FIELDS = "select, textarea, input:not([type=checkbox], [type=radio], [type=file])";
const ARROWS = { ArrowDown: 1, ArrowUp: -1 };
const LETTERS = { j: 1, k: -1 };

export const items = () => [...document.querySelectorAll("[data-item]")].filter((item) => item.checkVisibility());

/** Where the page shows from, below a title that stays in view. */
export const topEdge = () => document.querySelector(".title-bar")?.getBoundingClientRect().bottom ?? 0;

const frameOf = (item) => (item.matches("a") && item.closest(".hit, li")) || item;

function isInView(item) {
  const { top, bottom } = frameOf(item).getBoundingClientRect();
  return bottom > topEdge() && top < innerHeight;
}

export function goTo(item) {
  const frame = frameOf(item);
  item.focus({ preventScroll: true });
  const { top, bottom, height } = frame.getBoundingClientRect();
  const [above, below] = [top - topEdge() - 16, bottom - innerHeight + 16];
  if (above < 0 || height > innerHeight - topEdge() - 32) scrollBy(0, above);
  else if (below > 0) scrollBy(0, below);
}

/** Steps from the item that has the focus. If that was scrolled away, it starts again at what is in view. */
function step(by, isArrow) {
  const all = items();
  const at = all.findIndex((item) => frameOf(item).contains(document.activeElement));
  if (at < 0 || !isInView(all[at])) {
    const first = all.find(isInView) ?? all[0];
    if (isArrow || !first) return false;
    goTo(first);
    return true;
  }
  // The arrows first scroll through a long message, as they do anywhere.
  const { top, bottom } = frameOf(all[at]).getBoundingClientRect();
  if (isArrow && (by > 0 ? bottom > innerHeight : top < topEdge())) return false;
  if (all[at + by]) goTo(all[at + by]);
  else if (by > 0) document.querySelector("a#later, [data-more]")?.click();
  else if (!press("a#earlier")) document.querySelector("[data-live] [type=search]")?.focus();
  return true;
}

function press(selector, within = document) {
  const control = within?.querySelector(selector);
  control?.click();
  return Boolean(control);
}

function search() {
  const field = document.querySelector("main [type=search]");
  if (!field) return press("#menu a[href^='/search']");
  field.focus();
  field.select();
  return true;
}

function inField(field, key) {
  if (key === "Escape" && field.closest("[role=search]")) field.blur();
  else if (key === "ArrowDown" && field.type === "search" && items().length) goTo(items()[0]);
  else return false;
  return true;
}

/** Whether the key did something. */
function onKey({ key, target, shiftKey }) {
  if (target.matches(FIELDS)) return inField(target, key);
  if (key in LETTERS) return step(LETTERS[key], false);
  if (key in ARROWS) return !shiftKey && step(ARROWS[key], true);
  if (key === "/") return search();
  if (key === "?") return press("#show-keys");
  if (key === "[" || key === "]") return press(`a[aria-keyshortcuts="${key}"]`);
  if (key === "c" || key === "l") return press(`[aria-keyshortcuts=${key}]`, target.closest(".turn"));
  return key === "Enter" && target.matches(".turn") && (press("summary", target) || press(".stamp", target));
}

export function listenForKeys() {
  const [button, help] = ["show-keys", "keys"].map((id) => document.getElementById(id));
  button.hidden = false;
  button.addEventListener("click", () => help.showModal());
  addEventListener("keydown", (event) => {
    // Many keyboards type brackets and the slash with AltGr or Option.
    const isSign = "/[]?".includes(event.key) && event.altKey;
    const isShortcut = event.metaKey || ((event.ctrlKey || event.altKey) && !isSign);
    if (!isShortcut && !event.isComposing && !help.open && onKey(event)) event.preventDefault();
  });
}
