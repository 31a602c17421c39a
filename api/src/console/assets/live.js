// Keeps a page current in place: what someone has typed, opened, focused or is pointing at stays where it is.

/** How long a button that has just come or moved ignores the pointer. A click so soon was aimed at something else. */
const SETTLING_MS = 700;
const PLACE = "docket place";
const TYPED = "input:not([type=hidden]), textarea";

/** Nodes with the same key stand for the same thing. A button that says something else is another button. @param {Node} node */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const meaning = node.matches("button") ? [node.getAttribute("value"), node.textContent] : [];
  return JSON.stringify([node.nodeName, node.getAttribute("id"), node.getAttribute("name"), ...meaning]);
}

/** @param {Node} old @param {Node} fresh */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) return void (old.nodeValue = fresh.nodeValue);
  if (old.matches(`${TYPED}, [data-time], [name=once], select`)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old.matches("tbody:hover:has(> [id])")) patchRowsWhereTheyAre(old, fresh);
  else patchChildren(old, fresh);
}

/** @param {Element} old @param {Element} fresh */
function patchChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, keyOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const same = spare.get(keyOf(node))?.shift();
    if (same) patch(same, node);
    return same ?? node;
  });
  for (const node of [...spare.values()].flat()) {
    const forms = node instanceof Element ? [node, ...node.querySelectorAll("form")].filter(hasTypedText) : [];
    if (forms[0] !== node) node.replaceWith(...forms);
    forms.forEach(markOvertaken);
  }
  // An element that is moved loses the focus, so text moves around the elements.
  const staying = new Set(wanted);
  let next = old.firstChild;
  for (const node of wanted) {
    while (next && (!staying.has(next) || (node instanceof Element && !(next instanceof Element)))) next = next.nextSibling;
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

/** @param {Element} form */
function hasTypedText(form) {
  return form.matches("form[method=post]") && [...form.querySelectorAll(TYPED)].some((field) => "value" in field && field.value);
}

/** @param {Element} form */
function markOvertaken(form) {
  if (form.querySelector(".overtaken")) return;
  form.querySelectorAll("button").forEach((button) => (button.disabled = true));
  form.append(Object.assign(document.createElement("p"), { className: "overtaken warn", textContent: "This can no longer be done. Your text is kept here." }));
}

/** Under the pointer, no row comes, goes or changes place. @param {Element} old @param {Element} fresh */
function patchRowsWhereTheyAre(old, fresh) {
  const [shown, current] = [old, fresh].map((body) => new Map([...body.children].map((row) => [row.id, row])));
  if (String([...shown.keys()]) !== String([...current.keys()])) document.getElementById("behind")?.removeAttribute("hidden");
  for (const [id, row] of shown) {
    const same = current.get(id);
    if (same) patch(row, same);
    else row.classList.add("gone");
  }
}

/** A form that authorizes must not take the place of one that looks the same. @param {Element} form */
function offerOnlyByLink(form) {
  if (document.getElementById(form.getAttribute("id") ?? "")) return;
  form.replaceWith(Object.assign(document.createElement("a"), { href: "", className: "pad", textContent: form.getAttribute("data-reload") }));
}

/** @param {Element} button */
function settle(button) {
  button.animate({ pointerEvents: ["none", "none"], opacity: [0.4, 1] }, SETTLING_MS);
}

/** @param {Element} element @param {number} top */
function scrollBackTo(element, top) {
  scrollBy(0, element.getBoundingClientRect().top - top);
}

/** @param {Element} region @param {(root: ParentNode) => void} prepare */
async function refresh(region, prepare) {
  const response = await fetch(location.href);
  if (response.redirected) return location.reload();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (fresh.body.dataset.user !== document.body.dataset.user) return location.reload();
  const replacement = fresh.getElementById(region.id);
  if (!replacement || region.matches(":active")) return;
  prepare(fresh);
  fresh.querySelectorAll("[data-reload]").forEach(offerOnlyByLink);
  document.getElementById("behind")?.setAttribute("hidden", "");
  document.getElementById("emptied")?.toggleAttribute("hidden", fresh.getElementById("emptied")?.hasAttribute("hidden"));
  const places = new Map([...region.querySelectorAll("button, tr:hover")].map((one) => [one, one.getBoundingClientRect()]));
  patch(region, replacement);
  for (const [row, { top }] of places) if (row.matches("tr") && row.isConnected) scrollBackTo(row, top);
  for (const button of region.querySelectorAll("button")) {
    const [then, now] = [places.get(button), button.getBoundingClientRect()];
    if (!then || Math.hypot(now.top - then.top, now.left - then.left) > 2) settle(button);
  }
}

/** `prepare` does to each fresh copy of the page what was done to the first. @param {(root: ParentNode) => void} prepare */
export async function stayLive(prepare) {
  for (let region; (region = document.querySelector("[data-live]")); ) {
    const seconds = region.querySelector("progress") ? 0.5 : Number(region.getAttribute("data-live"));
    await new Promise((resume) => setTimeout(resume, seconds * 1000));
    if (document.hidden) continue;
    const isStale = await refresh(region, prepare).then(() => false, () => true);
    document.getElementById("stale")?.toggleAttribute("hidden", !isStale);
  }
}

/** After an action, the page comes back scrolled as it was. */
export function keepPlace() {
  const kept = JSON.parse(sessionStorage.getItem(PLACE) ?? "null");
  sessionStorage.removeItem(PLACE);
  if (kept?.page === location.pathname) {
    const row = document.getElementById(kept.row ?? "");
    if (row) scrollBackTo(row, kept.top);
    else scrollTo(0, kept.scrollY);
    // The second half of a double click must not reach the row that has taken this one's place.
    if (kept.row) document.querySelectorAll("tr button").forEach(settle);
  }
  document.addEventListener("submit", ({ submitter }) => {
    const row = submitter?.closest("tr");
    const place = { page: location.pathname, scrollY, row: row?.id, top: row?.getBoundingClientRect().top };
    if (submitter?.matches("[name=do]")) sessionStorage.setItem(PLACE, JSON.stringify(place));
  });
}
