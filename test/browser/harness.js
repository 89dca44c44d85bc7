import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
const { chromium } = createRequire(join(root, "internal/server/page/web/"))("playwright-core");
const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);

const binary = process.env.BINARY ?? join(root, "bin/svcmap");
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("SVCMAP_")));
export const skip = !executablePath && process.env.CI !== "true" && "chromium is not on PATH";

/** How long anything may take on a loaded machine, in milliseconds. */
const patience = 120_000;

export function launch() {
  assert.ok(executablePath, "chromium is not on PATH");
  const args = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  return chromium.launch({ executablePath, args });
}

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "svcmap-browser-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs `serve` or `demo` on a free port, and resolves once it has said where. */
export function start(command, ...args) {
  const child = spawn(binary, [command, "--listen", "127.0.0.1:0", ...args], { env });
  const exited = once(child, "exit");
  const stop = () => child.kill() && exited;
  process.on("exit", () => child.kill());
  return new Promise((resolve, reject) => {
    let output = "";
    const read = (data) => {
      const url = (output += data).match(/(?:serving|is at).*?(http:\/\/127\.0\.0\.1:\d+)\D/)?.[1];
      if (url) resolve({ url, stop, output: () => output });
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    exited.then(() => reject(new Error(`svcmap ended: ${output}`)), reject);
  });
}

export const run = (...args) => execFileSync(binary, args, { env, stdio: "pipe" });

/** Opens a page. `problems` collects its errors, its dialogs, and its requests to anywhere else. */
export async function open(browser, url, first = url) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, permissions: ["clipboard-read", "clipboard-write"] });
  context.setDefaultTimeout(patience);
  const page = await context.newPage();
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(url.split("#")[0]) || problems.push(`request: ${request.url()}`));
  await page.goto(first);
  return { page, problems };
}

export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const card = (page, name) => page.locator(`.card[data-node=${JSON.stringify(name)}]`);
export const settled = (page) => page.locator('.stage[aria-busy="false"]').waitFor();

export async function search(page, text) {
  await page.getByRole("combobox", { name: "Search" }).fill(text);
  await page.keyboard.press("Enter");
  await page.locator(".card.focus").filter({ hasText: text }).waitFor();
}

export async function copied(page, label) {
  await button(page, label).click();
  await button(page, "Copied").first().waitFor();
  return page.evaluate("navigator.clipboard.readText()");
}
