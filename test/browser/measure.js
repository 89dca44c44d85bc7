// Times the page on 5,000 services and 50,000 edges, where svc-0 has 2,000 callers. Run `make build` first.
import console from "node:console";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { performance } from "node:perf_hooks";
import process from "node:process";
import { button, launch, open, run, scratch, start } from "./harness.js";

const [services, edges, crowd, teams, runs] = [5000, 50_000, 2000, 100, 3];
const address = (i) => `10.0.${i >> 8}.${i & 255}`;

function writeFleet(folder) {
  let seed = 1;
  const random = (n) => (seed = (seed * 48_271) % 2_147_483_647) % n;
  const pairs = new Set(Array.from({ length: crowd }, (_, i) => (i + 1) * services));
  while (pairs.size < edges) {
    const [from, to] = [random(services), 1 + random(services - 1)];
    if (from !== to) pairs.add(from * services + to);
  }
  const now = Math.floor(Date.now() / 1000);
  const flows = [60, 360, 660, 960].flatMap((age) => [...pairs].map((pair) => {
    const [from, to] = [Math.floor(pair / services), pair % services];
    return `2 1 eni-${from} ${address(from)} ${address(to)} 40000 443 6 10 ${Math.ceil(1e9 / (1 + random(edges)))} ${now - age} ${now - age + 1} ACCEPT OK\n`;
  }));
  const rows = Array.from({ length: services }, (_, i) => `${address(i)},svc-${i},team-${i % teams},${1 + (i % 3)},443,${i % 997 === 5 ? "unhealthy" : "healthy"}\n`);
  writeFileSync(join(folder, "flows.log"), flows.join(""));
  writeFileSync(join(folder, "inventory.csv"), `address,service,owner,tier,ports,health\n${rows.join("")}`);
}

const watchTasks = `window.longest = 0;
  new PerformanceObserver((list) => list.getEntries().forEach((task) => (longest = Math.max(longest, task.duration)))).observe({ type: "longtask", buffered: true });`;

async function measure(browser, url) {
  const { page, problems } = await open(browser, `${url}/`, "about:blank");
  await page.addInitScript(watchTasks);
  const times = {};
  const time = async (name, act, selector, least = 1) => {
    const began = performance.now();
    await act();
    await page.waitForFunction(([wanted, n]) => globalThis.document.querySelectorAll(wanted).length >= n, [selector, least]); // looks in every frame
    times[name] = Math.round(performance.now() - began);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  };
  await time("first view", () => page.goto(url), ".card");
  await time("search and focus", () => page.keyboard.insertText("svc-0").then(() => page.keyboard.press("Enter")), ".card.is-more");
  await time("depth 2", () => page.getByLabel("Depth").selectOption("2"), ".card.is-more", 3);
  await time("table", () => button(page, "Table").click(), "tbody tr");
  await time("blast radius", () => button(page, "Blast radius").click(), "textarea");
  times["longest task"] = await page.evaluate("longest");
  await page.close();
  if (problems.length) throw new Error(problems.join("\n"));
  return times;
}

const folder = scratch();
writeFleet(folder);
const [browser, server] = await Promise.all([launch(), start("serve", "--data", join(folder, "data"), "--inventory", join(folder, "inventory.csv"))]);
try {
  run("ingest", join(folder, "flows.log"), "--server", server.url);
  const results = [];
  while (results.length < runs) results.push(await measure(browser, server.url));
  console.log("Milliseconds; the server's caches are cold in the first run.");
  console.table(results);
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
