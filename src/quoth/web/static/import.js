// Uploading with progress, and following an import. Without this script the forms still work.

import { follow } from "./follow.js";

function offerDropping(form) {
  const [input, bar, error] = ["[type=file]", "progress", "[role=alert]"].map((each) => form.querySelector(each));

  function fail(message) {
    error.textContent = message;
    error.hidden = false;
    bar.hidden = true;
    input.disabled = false;
    form.reset();
  }

  function send(files) {
    if (!files.length || input.disabled) return;
    if (files.reduce((sum, file) => sum + file.size, 0) > form.dataset.limit) return fail(form.dataset.tooLarge);
    const body = new FormData();
    body.append("csrf", form.elements.csrf.value);
    for (const file of files) body.append("files", file);
    // Unlike fetch, this tells how much has been sent.
    const request = new XMLHttpRequest();
    request.open("POST", form.action);
    request.setRequestHeader("Accept", "application/json");
    request.responseType = "json";
    request.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
    request.onerror = () => fail("The upload broke off. Check that Quoth is still running, and try again.");
    request.onload = () => {
      input.disabled = false;
      if (!request.response?.next) return fail(request.response?.error.message ?? "It was refused. Reload this page.");
      location.assign(request.response.next);
    };
    error.hidden = input.disabled = true;
    bar.hidden = false;
    request.send(body);
  }

  form.querySelector("button").hidden = true;
  input.addEventListener("change", () => send([...input.files]));
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("over");
  });
  document.addEventListener("dragleave", () => form.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    form.classList.remove("over");
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      return fail("That is a folder. Make a zip of it, and drop the zip.");
    }
    send([...event.dataTransfer.files]);
  });
}

function askNameWhenNew(select) {
  const name = select.parentElement.querySelector("[data-new-name]");
  const show = () => (name.hidden = select.value !== "new");
  select.addEventListener("change", show);
  show();
}

// A changed option counts only once the file is read again, so the preview is no longer what would be imported.
function holdImportOnChange(options) {
  options.addEventListener("input", () => {
    for (const button of document.querySelectorAll("[data-proceed]")) button.disabled = true;
    for (const hint of document.querySelectorAll("[data-outdated]")) hint.hidden = false;
  });
}

document.querySelectorAll("form.drop").forEach(offerDropping);
document.querySelectorAll("[data-follow]").forEach(follow);
document.querySelectorAll("select[data-sender]").forEach(askNameWhenNew);
document.querySelectorAll("[data-options]").forEach(holdImportOnChange);
