// The rule editor: line numbers, highlighting and completion around a plain textarea.

// It may put a kept draft into the editor first.
import "./drafts.js";

/** As in the style sheet. */
const LINE_PX = 20;
const TOKENS = /(?<comment>#.*)|(?<table>^\s*\[[^#]*\])|(?<string>"(?:\\.|[^"\\])*"?|'[^']*'?)|(?<setting>[\w-]+(?=\s*=))|(?<literal>\b(?:true|false|\d[\d.]*)\b)/g;
const FIELD = /\b((?:item|article)\.\w+)/;

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {string} line */
function highlighted(line) {
  const shown = element("div", "");
  let from = 0;
  for (const token of line.matchAll(TOKENS)) {
    const kind = Object.keys(token.groups ?? {}).find((name) => token.groups?.[name]) ?? "";
    const parts = token[0].split(FIELD).map((part, index) => (index % 2 && kind === "string" ? element("span", "field", part) : part));
    shown.append(line.slice(from, token.index), element("span", kind, ...parts));
    from = token.index + token[0].length;
  }
  shown.append(line.slice(from));
  return shown;
}

/** Draws only the lines in view, so a long book is as quick as a short one. @param {HTMLTextAreaElement} editor */
function addHighlighting(editor) {
  const [numbers, text] = [element("div", "numbers"), element("div", "highlighted")];
  const draw = () => {
    const first = Math.max(0, Math.floor(editor.scrollTop / LINE_PX) - 1);
    const lines = editor.value.split("\n").slice(first, first + editor.clientHeight / LINE_PX + 3);
    const number = (/** @type {number} */ line) => element(line === Number(editor.dataset.mistake) ? "mark" : "div", "", `${line}`);
    const [left, right] = [lines.map((_, index) => number(first + index + 1)), lines.map(highlighted)].map((rows) => element("div", "", ...rows));
    left.style.translate = `0 ${first * LINE_PX - editor.scrollTop}px`;
    right.style.translate = `${-editor.scrollLeft}px ${first * LINE_PX - editor.scrollTop}px`;
    numbers.replaceChildren(left);
    text.replaceChildren(right);
  };
  numbers.ariaHidden = text.ariaHidden = "true";
  editor.before(numbers, text);
  editor.addEventListener("input", draw);
  editor.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(editor);
}

/** @param {HTMLTextAreaElement} editor */
function selectMistake(editor) {
  const [lines, mistake] = [editor.value.split("\n"), Number(editor.dataset.mistake)];
  if (!mistake) return;
  const start = lines.slice(0, mistake - 1).reduce((sum, line) => sum + line.length + 1, 0);
  editor.focus({ preventScroll: true });
  editor.setSelectionRange(start, start + (lines[mistake - 1] ?? "").length);
  editor.scrollTop = LINE_PX * (mistake - 8);
}

/** Offers the list's fields after `item.` or `article.`. @param {HTMLTextAreaElement} editor @param {HTMLElement} list */
function addCompletion(editor, list) {
  const options = [...list.querySelectorAll("li")];
  /** @type {HTMLLIElement[]} */
  let offered = [];
  let begun = "";
  const choose = (/** @type {HTMLLIElement | undefined} */ chosen) => {
    options.forEach((option) => (option.ariaSelected = String(option === chosen)));
    list.hidden = !chosen;
    editor.setAttribute("aria-activedescendant", chosen?.id ?? "");
    chosen?.scrollIntoView({ block: "nearest" });
  };
  const accept = (/** @type {HTMLLIElement} */ option) => {
    editor.setSelectionRange(editor.selectionStart - begun.length, editor.selectionStart);
    // Unlike setting the value, this can be undone.
    document.execCommand("insertText", false, option.id);
    choose(undefined);
  };
  editor.addEventListener("input", () => {
    const before = editor.value.slice(0, editor.selectionStart).split("\n");
    const [typed = "", variable, name = ""] = before.at(-1)?.match(/\b(item|article)\.(\w*)$/) ?? [];
    const fits = (/** @type {HTMLElement} */ { id }) => id.startsWith(`${variable}.`) && id.toLowerCase().includes(name.toLowerCase(), variable.length);
    begun = typed;
    const beginning = options.filter((option) => fits(option) && option.id.toLowerCase().startsWith(typed.toLowerCase()));
    // After a whole name, Enter begins a new line.
    offered = options.some(({ id }) => id === typed) ? [] : beginning.length ? beginning : options.filter(fits);
    options.forEach((option) => (option.hidden = !offered.includes(option)));
    list.style.top = `${(before.length + 0.5) * LINE_PX - editor.scrollTop}px`;
    choose(offered[0]);
  });
  editor.addEventListener("keydown", (event) => {
    if (list.hidden || event.key === "Shift") return;
    const [place, step] = [offered.findIndex((option) => option.ariaSelected === "true"), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (step) choose(offered.at((place + step) % offered.length));
    else if (["Enter", "Tab"].includes(event.key)) accept(offered[place]);
    else return choose(undefined);
    event.preventDefault();
  });
  for (const type of ["blur", "pointerdown"]) editor.addEventListener(type, () => choose(undefined));
  // So that the editor keeps the focus.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  options.forEach((option) => option.addEventListener("click", () => accept(option)));
}

const [editor, fields] = [document.querySelector(".editor > textarea"), document.getElementById("fields")];
if (editor instanceof HTMLTextAreaElement && fields) {
  addHighlighting(editor);
  addCompletion(editor, fields);
  selectMistake(editor);
  if (editor.dataset.addition) editor.scrollTop = editor.scrollHeight;
}
