// Copying a block of code, a message or its link.

const SHOWN_FOR = 2500;
let timer;

function say(words) {
  const toast = document.getElementById("toast");
  toast.textContent = words;
  clearTimeout(timer);
  timer = setTimeout(() => (toast.textContent = ""), SHOWN_FOR);
}

/** A button that copies what `text` gives. That may be a promise: Safari lets a page copy only during the click. */
export function copyButton(label, what, text) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "small", textContent: label });
  button.ariaLabel = `Copy ${what}`;
  button.addEventListener("click", async () => {
    try {
      const blob = Promise.resolve(text()).then((words) => new Blob([words], { type: "text/plain" }));
      await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
      say(`Copied the ${what}.`);
    } catch {
      say(isSecureContext ? "Nothing was copied. Reload the page and try again." : "A browser copies only over HTTPS.");
    }
  });
  return button;
}

export function offerCode(root) {
  for (const pre of root.querySelectorAll("pre:not(.of-tool pre, .hit pre, .code pre):has(> code)")) {
    const frame = Object.assign(document.createElement("div"), { className: "code" });
    pre.replaceWith(frame);
    frame.append(pre, copyButton("Copy code", "code", () => pre.textContent));
  }
}
