// Times the page of a running server, and prints a line for each step. The benchmark table-fleets runs it.
// Arguments: the server's URL, a service with over ten callers, and the end of the hour to show, in Unix seconds.
import console from "node:console";
import { join } from "node:path";
import { performance } from "node:perf_hooks";
import process from "node:process";
import { button, launch, open, settled } from "./harness.js";

const [url, hub, to] = process.argv.slice(2);

const watchTasks = `window.longest = 0;
  new PerformanceObserver((list) => list.getEntries().forEach((task) => (longest = Math.max(longest, task.duration)))).observe({ type: "longtask", buffered: true });`;

const browser = await launch();
try {
  const { page, problems } = await open(browser, `${url}/`, "about:blank");
  await page.addInitScript(watchTasks);
  const time = async (name, act, selector) => {
    const began = performance.now();
    await act();
    await page.waitForFunction((wanted) => globalThis.document.querySelector(wanted), selector); // looks in every frame
    await settled(page);
    console.log(`${name}\t${Math.round(performance.now() - began)}`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  };
  await time("first view", () => page.goto(`${url}/#to=${to}`), ".card");
  await time("search and focus", () => page.keyboard.insertText(hub).then(() => page.keyboard.press("Enter")), ".card.focus");
  await time("depth 2", () => page.getByLabel("Depth").selectOption("2"), ".card.is-more ~ .card.is-more");
  await time("table", () => button(page, "Table").click(), "tbody tr");
  await time("blast radius", () => button(page, "Blast radius").click(), "textarea");
  console.log(`longest task\t${await page.evaluate("longest")}`);
  if (problems.length) throw new Error(problems.join("\n"));
} finally {
  await browser.close();
}
