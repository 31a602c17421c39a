// Uses the console as a person would: by what is written on it.
import { execFileSync } from "node:child_process";
import process from "node:process";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { option, serve, url } from "./remote.js";

const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const viewport = option === "phone" ? { width: 360, height: 740 } : { width: 1360, height: 860 };
const page = await browser.newPage({ viewport, timezoneId: "Asia/Tokyo", locale: "en-GB", colorScheme: option === "phone" ? "dark" : "light", baseURL: url });
page.setDefaultTimeout(45_000);

const complaints = [];
page.on("pageerror", (error) => complaints.push(error.message));
page.on("dialog", (dialog) => complaints.push(dialog.message()));
page.on("console", (message) => message.text().includes("Content Security Policy") && complaints.push(message.text()));
page.on("request", (request) => request.url().startsWith(url) || complaints.push(request.url()));
page.on("response", (response) => response.status() >= 500 && complaints.push(response.url()));

const control = (name) => page.getByRole("button", { name, exact: true }).or(page.getByRole("link", { name, exact: true })).first();
const shown = (text) => page.locator("main").getByText(text).filter({ visible: true }).first();

/** What axe finds, and whatever reaches over the edge of the screen or of its card. */
async function faults() {
  await page.evaluate(axe.source);
  return page.evaluate(async () => {
    const { document, axe } = globalThis;
    const found = (await axe.run()).violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    const boxes = [document.documentElement, ...document.querySelectorAll(".card, nav")];
    return [...found, ...boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => `too wide: ${box.innerText.slice(0, 80)}`)];
  });
}

await serve({
  faults,
  point: (text, button) => (button ? page.getByRole("row").filter({ hasText: text }).getByRole("button", { name: button }) : shown(text)).hover(),
  type: (text) => page.keyboard.type(text),
  // As for someone who acts before the page's next update.
  freeze: () => page.evaluate(() => void Object.defineProperty(globalThis.document, "hidden", { value: true })),
  // Wherever the pointer is.
  clickHere: () => page.mouse.down().then(() => page.mouse.up()),
  open: async (address) => (await page.goto(address))?.status(),
  click: (name) => control(name).click(),
  expand: (text) => shown(text).click(),
  back: async () => (await page.goBack())?.status(),
  reload: async () => (await page.reload())?.status(),
  expire: () => page.context().clearCookies(),
  signedInAs: (name) => page.getByRole("navigation").getByText(name, { exact: true }).waitFor(),
  loaded: () => page.waitForLoadState(),
  tick: (label) => page.getByLabel(label).check(),
  upload: async (label, file) => {
    await page.getByLabel(label).setInputFiles(file);
    await page.waitForFunction(() => globalThis.document.querySelector("textarea").value);
  },
  clickField: (label) => page.getByLabel(label, { exact: true }).click(),
  fill: (label, text) => page.getByLabel(label, { exact: true }).fill(text),
  pick: (label, time) => page.locator("label", { hasText: label }).locator("[type=datetime-local]").fill(time),
  choose: (name, label) => page.getByRole("combobox", { name }).selectOption({ label }),
  press: (key) => page.keyboard.press(key),
  see: (text) => shown(text).waitFor(),
  miss: (text) => shown(text).waitFor({ state: "hidden" }),
  // The expression is evaluated in the page.
  ask: (expression) => page.evaluate(expression),
  complaints: async () => complaints,
});
