// The console works without this. It adds the reader's time zone, live regions and a few keys.

const zoned = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });

/** @param {ParentNode} root */
function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    time.title = exact.format(moment);
    if (!("relative" in time.dataset)) time.textContent = zoned.format(moment);
  }
}

/** The field holds UTC, and the picker in its place the reader's time. @param {HTMLInputElement} field */
function addTimePicker(field) {
  const picker = Object.assign(document.createElement("input"), { type: "datetime-local", step: "1" });
  const moment = new Date(field.value).getTime();
  if (moment) picker.value = new Date(moment - new Date(moment).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
  picker.addEventListener("input", () => (field.value = picker.value && new Date(picker.value).toISOString()));
  field.type = "hidden";
  field.before(picker);
}

/** Replaces each live region that has changed, unless someone is typing or selecting in it. */
async function refresh() {
  const response = await fetch(location.href);
  if (response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localiseTimes(fresh);
  document.getElementById("emptied")?.toggleAttribute("hidden", fresh.getElementById("emptied")?.hasAttribute("hidden"));
  // Each rendering has another, which is no change to show.
  const once = document.querySelector("[name=once]")?.getAttribute("value") ?? "";
  for (const field of fresh.querySelectorAll("[name=once]")) field.setAttribute("value", once);
  for (const region of document.querySelectorAll("[data-live]")) {
    const replacement = fresh.getElementById(region.id);
    const selection = getSelection();
    const isSelected = selection?.isCollapsed === false && region.contains(selection.anchorNode);
    if (!replacement || replacement.isEqualNode(region) || isSelected || region.querySelector("input:focus, details[open], :active")) continue;
    const focused = region.contains(document.activeElement) ? document.activeElement : null;
    for (const typed of [...region.querySelectorAll("input")].filter((input) => input.value !== input.defaultValue)) {
      for (const input of replacement.querySelectorAll("input")) if (input.name === typed.name) input.value = typed.value;
    }
    region.replaceWith(replacement);
    // Never to another row's control that merely stands in the same place.
    const isSame = (/** @type {Element} */ other) => other.isEqualNode(focused) && other.closest("[id]")?.id === focused?.closest("[id]")?.id;
    [...document.querySelectorAll("a"), ...document.querySelectorAll("button")].find(isSame)?.focus({ preventScroll: true });
  }
}

async function stayLive() {
  while (document.querySelector("[data-live]")) {
    await new Promise((resume) => setTimeout(resume, document.querySelector("progress") ? 500 : 3000));
    if (document.hidden) continue;
    const isStale = await refresh().then(() => false, () => true);
    document.getElementById("stale")?.toggleAttribute("hidden", !isStale);
  }
}

/** @param {HTMLTextAreaElement} editor */
function numberLines(editor) {
  const gutter = editor.previousElementSibling;
  const mistake = Number(editor.dataset.mistake);
  const draw = () => {
    const lines = editor.value.split("\n").map((_, index) => Object.assign(document.createElement(index + 1 === mistake ? "mark" : "span"), { textContent: `${index + 1}` }));
    gutter?.replaceChildren(...lines);
  };
  editor.addEventListener("input", draw);
  editor.addEventListener("scroll", () => gutter?.scrollTo(0, editor.scrollTop));
  draw();
  if (mistake) {
    const lines = editor.value.split("\n");
    const start = lines.slice(0, mistake - 1).join("\n").length + Math.min(1, mistake - 1);
    editor.focus({ preventScroll: true });
    editor.setSelectionRange(start, start + (lines[mistake - 1] ?? "").length);
    editor.scrollTop = (editor.scrollHeight / lines.length) * (mistake - 8);
  }
}

/** `docket dev` puts its token after the #, where it does not reach the server. @param {HTMLFormElement} form */
function takeFragment(form) {
  if (!location.hash.startsWith("#docket_")) return;
  form.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.activeElement?.matches("input, textarea, select")) return;
  const rows = [...document.querySelectorAll("a")].filter((link) => link.matches("a.row"));
  const step = { j: 1, k: -1 }[event.key];
  if (step) rows[rows.findIndex((link) => link.closest("tr")?.contains(document.activeElement)) + step]?.focus();
  if (event.key === "/") {
    event.preventDefault();
    [...document.querySelectorAll("input")].find((input) => input.type === "search")?.focus();
  }
});

localiseTimes(document);
[...document.querySelectorAll("input")].filter((input) => "time" in input.dataset).forEach(addTimePicker);
[...document.querySelectorAll("textarea")].filter((area) => area.matches(".editor > *")).forEach(numberLines);
[...document.forms].filter((form) => form.matches("#sign-in")).forEach(takeFragment);
stayLive();
