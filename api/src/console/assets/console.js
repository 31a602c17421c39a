// The console works without this. It adds the reader's time zone, live pages and a few keys.

import { keepPlace, stayLive } from "./live.js";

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
  const picker = Object.assign(document.createElement("input"), { type: "datetime-local", step: field.step || "1", required: field.required });
  const moment = new Date(field.value).getTime();
  if (moment) picker.value = new Date(moment - new Date(moment).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
  picker.addEventListener("input", () => {
    field.value = picker.value && new Date(picker.value).toISOString();
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
  field.type = "hidden";
  field.before(picker);
}

/** On a phone a table has no heading, so each number and time says what it is. @param {HTMLTableElement} table */
function labelCells(table) {
  for (const cell of table.querySelectorAll("td")) {
    const heading = table.tHead?.rows[0].cells[cell.cellIndex]?.textContent?.trim();
    if (heading && cell.matches(".number:not(:has(button)), :not(.wide):has(time)") && cell.textContent?.trim()) cell.dataset.label = heading;
  }
}

/** @param {ParentNode} root */
function prepare(root) {
  localiseTimes(root);
  root.querySelectorAll("table").forEach(labelCells);
  [...root.querySelectorAll("input")].filter((input) => "time" in input.dataset).forEach(addTimePicker);
}

/** @param {HTMLInputElement} picker */
function fillFromFile(picker) {
  const field = picker.form?.[picker.dataset.fills ?? ""];
  const reader = new FileReader();
  reader.addEventListener("load", () => {
    field.value = reader.result;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
  picker.addEventListener("change", () => picker.files?.[0] && reader.readAsText(picker.files[0]));
}

/** A notice floats over the page. @param {Element} notice */
function addCloseButton(notice) {
  const button = Object.assign(document.createElement("button"), { textContent: "×", ariaLabel: "Close the notice" });
  button.addEventListener("click", () => notice.remove());
  notice.prepend(button);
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

// After a refusal, reloading or coming back then reads the page, and does not send the form again.
history.replaceState(null, "", location.href);
prepare(document);
[...document.forms].filter((form) => form.matches("#sign-in")).forEach(takeFragment);
document.querySelectorAll(".notices > :is(#done, [role=alert])").forEach(addCloseButton);
[...document.querySelectorAll("input")].filter((input) => "fills" in input.dataset).forEach(fillFromFile);
keepPlace();
stayLive(prepare);
