// Keeps what someone types in their browser until Docket has taken it, or they sign out.

const PREFIX = `docket draft ${JSON.stringify(document.body.dataset.user)} `;
const SENT = "docket sent";

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

/** Another tab may have replaced or sent the draft of the same field. @type {Set<Field>} */
const typedHere = new Set();

/** @param {ParentNode} root @returns {Field[]} */
function fieldsIn(root) {
  const texts = [...root.querySelectorAll("textarea"), ...root.querySelectorAll("input")];
  return texts.filter((field) => field.matches("main form[method=post] :is(textarea, input:not([type]), [type=text], [type=email], [type=tel], [data-time])"));
}

/** A page's filters and cursors do not change what its forms are about. @param {Field} field */
function keyOf(field) {
  const given = new URLSearchParams(location.search);
  return PREFIX + JSON.stringify([location.pathname, ["id", "article", "version"].map((name) => given.get(name)), field.form?.getAttribute("id"), field.name]);
}

/** A rule draft keeps the version that it began from, so that it cannot undo a later one unnoticed. @param {Field} field */
function save(field) {
  const isUnchanged = "inForce" in field.dataset && field.value === field.defaultValue;
  if (!field.value || isUnchanged) localStorage.removeItem(keyOf(field));
  else localStorage.setItem(keyOf(field), JSON.stringify({ text: field.value, base: field.form?.base?.value }));
}

/** @param {Field} field */
function restore(field) {
  // Or going back would bring up text that has been sent.
  field.autocomplete = "off";
  const kept = JSON.parse(localStorage.getItem(keyOf(field)) ?? "null");
  const addition = field.dataset.addition ?? "";
  if (addition && field.form) history.replaceState(null, "", field.form.action);
  if (!kept) return addition ? save(field) : undefined;
  if (kept.text === field.value) return save(field);
  field.value = kept.text.includes(addition) ? kept.text : kept.text + addition;
  field.closest("details")?.setAttribute("open", "");
  if (field.matches(".editor > *") && field.form) {
    field.form.base.value = kept.base;
    if (addition) save(field);
    const note = document.getElementById("restored");
    note?.removeAttribute("hidden");
    note?.querySelector("a")?.addEventListener("click", () => {
      typedHere.clear();
      localStorage.removeItem(keyOf(field));
    });
  }
}

/** @param {SubmitEvent} event */
function noteSending({ target, submitter }) {
  if (!(target instanceof HTMLFormElement)) return;
  if (target.matches("[action='/sign-out']")) {
    typedHere.clear();
    Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).forEach((key) => localStorage.removeItem(key));
  }
  fieldsIn(target).forEach(save);
  // A rule draft outlasts its backtests.
  const taken = submitter?.matches("[name=do]") ? fieldsIn(target).filter((field) => !field.matches(".editor > *")) : [];
  sessionStorage.setItem(SENT, JSON.stringify(taken.map(keyOf)));
}

if (document.getElementById("done")) {
  for (const key of JSON.parse(sessionStorage.getItem(SENT) ?? "[]")) localStorage.removeItem(key);
}
sessionStorage.removeItem(SENT);
fieldsIn(document).forEach(restore);
document.addEventListener("input", ({ target }) => {
  for (const field of fieldsIn(document).filter((field) => field === target)) {
    typedHere.add(field);
    save(field);
  }
});
addEventListener("pagehide", () => typedHere.forEach(save));
document.addEventListener("submit", noteSending);
