import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { button, card, copied, launch, open, run, scratch, search, settled, skip, start } from "./harness.js";

const hostile = "<img src=x onerror=alert(1)>";
const crowd = 40;

/** Writes a fleet in which the hostile name calls db, and is called by a crowd and a monitor. */
function writeFleet(folder) {
  const callers = [...Array.from({ length: crowd }, (_, i) => `caller-${i},crowd,`), "prober,</script>,monitoring"];
  const rows = [`${hostile},${hostile},`, "db,storage,", ...callers].map((row, i) => `10.0.0.${i + 1},${row}`);
  const time = Math.floor(Date.now() / 1000) - 60;
  const flow = (from, to) => `2 1 eni-${from} 10.0.0.${from} 10.0.0.${to} 40000 443 6 10 ${1000 * from} ${time} ${time + 1} ACCEPT OK`;
  const files = { inventory: join(folder, "inventory.csv"), flows: join(folder, "flows.log") };
  writeFileSync(files.inventory, ["address,service,owner,role", ...rows].join("\n"));
  writeFileSync(files.flows, [flow(1, 2), ...callers.map((_, i) => flow(i + 3, 1))].join("\n") + "\n");
  return files;
}

async function download(page, format) {
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, format).click()]);
  return readFileSync(await file.path());
}

/** What a server's page and a file must both do with that fleet. */
async function exploreFleet(page) {
  await card(page, "storage").click();
  await card(page, "db").waitFor();
  await search(page, hostile);
  assert.equal(await page.locator("aside h2").textContent(), hostile);
  await card(page, "31 more callers").waitFor();
  assert.match(await page.locator(".left-out").textContent(), /31 nodes and 31 edges/);
  assert.match((await download(page, "SVG")).toString(), /&lt;img src=x onerror=alert\(1\)&gt;/);
  assert.equal((await download(page, "PNG")).toString("latin1", 1, 4), "PNG");

  await button(page, "Monitoring").click();
  await card(page, "30 more callers").click();
  await button(page, "Caller").click();
  await page.locator('th[aria-sort="ascending"]').waitFor();
  assert.deepEqual((await page.locator(".table tbody td:first-child").allTextContents()).slice(0, 4), [hostile, "caller-0", "caller-1", "caller-2"]);

  const steps = await page.evaluate("history.length");
  await page.getByLabel("Filter the rows").pressSequentially("db/");
  await page.keyboard.press("Backspace");
  assert.equal(await page.evaluate("history.length"), steps);
  await page.reload();
  assert.equal(await page.getByLabel("Filter the rows").inputValue(), "db");
  assert.deepEqual(await page.locator(".table tbody td:nth-child(2)").allTextContents(), ["db"]);

  await button(page, "db").click();
  await page.waitForURL((url) => !url.hash.includes("filter="));
  await button(page, "Blast radius").click();
  assert.ok((await copied(page, "Copy for chat")).startsWith(`If db fails, it affects 41 services.\n• ${hostile}: ${hostile}\n• crowd: `));
  assert.equal(await page.locator("img").count(), 0);
}

describe("the page", { skip }, () => {
  let browser, demo;
  before(async () => {
    browser = await launch(); // on its own, so that it is closed even if the server does not start
    demo = await start("demo");
  });
  after(() => Promise.all([browser?.close(), demo?.stop()]));

  test("follows the demo's incident", async () => {
    const { page, problems } = await open(browser, demo.url);
    await page.getByRole("region", { name: "Needs attention" }).getByText("recommendations").waitFor();
    const incident = Date.parse(demo.output().match(/At (\S+Z) /)[1]) / 1000;

    await search(page, "checkout");
    const left = async (name) => (await card(page, name).boundingBox()).x;
    assert.ok((await left("web")) < (await left("checkout")) && (await left("checkout")) < (await left("recommendations")));
    assert.equal(await card(page, "recommendations").getAttribute("aria-label"), "recommendations, unhealthy");
    const place = await card(page, "payments").boundingBox();

    await page.getByRole("slider", { name: "Time", exact: true }).fill(String(incident));
    await card(page, "recommendations").waitFor({ state: "detached" });
    assert.equal(await card(page, "checkout").getAttribute("aria-label"), "checkout, healthy");
    assert.deepEqual(await card(page, "payments").boundingBox(), place, "the layout holds still");

    await button(page, "Go live").click();
    await button(page, "Compare").click();
    await page.locator('.arrow[data-change="added"][aria-label="checkout → recommendations"]').waitFor();
    await page.getByRole("region", { name: "Deploys and events" }).getByText("Deployed v2.14.0").waitFor();
    await page.getByRole("region", { name: "Added edges" }).getByText("checkout → recommendations").click();
    await page.getByRole("region", { name: "Why this edge exists" }).waitFor();
    await page.getByRole("region", { name: "Endpoints" }).getByText("/suggestions").waitFor();
    await page.locator(".chart canvas").first().waitFor();
    await page.locator(".chart", { hasText: "Latency" }).locator("canvas").waitFor();

    await card(page, "recommendations").press("Enter");
    await button(page, "Blast radius").click();
    const message = await copied(page, "Copy for chat");
    assert.match(message, /• checkout: checkout\n/);
    assert.match(message, /• storefront: .*web/);

    const link = message.split("\n").at(-1);
    assert.match(link, /[#&]to=\d+/);
    const shared = await open(browser, link);
    await button(shared.page, "Go live").waitFor();
    assert.equal(await shared.page.getByLabel("Message for chat").inputValue(), message);
    assert.deepEqual([...problems, ...shared.problems], []);
  });

  test("leads from an alert to its edge, and from a deploy to what it changed", async () => {
    const { page, problems } = await open(browser, demo.url);
    await page.getByRole("button", { name: /^Alerts \d/ }).click();
    await page.getByRole("region", { name: "Firing (UTC)" }).getByText("checkout (tier 1) now depends on recommendations (tier 3).").click();
    await page.getByRole("heading", { name: "checkout → recommendations" }).waitFor();
    await page.getByRole("button", { name: /checkout: Deployed v2\.14\.0/ }).click();
    await page.getByRole("region", { name: "Added edges" }).getByText("checkout → recommendations").waitFor();
    await page.getByLabel("Time line").selectOption({ label: "13 months" });
    await page.locator(".track .tick", { hasText: /^\d{4}-\d\d$/ }).first().waitFor();
    await page.locator(".track .bar").first().waitFor({ state: "attached" });
    assert.deepEqual(problems, []);
  });

  test("shows intermediaries, the cluster and a member", async () => {
    const { page, problems } = await open(browser, `${demo.url}/#focus=checkout`);
    await settled(page);
    assert.equal(await card(page, "payments-lb").count(), 0);
    await button(page, "Intermediaries").click();
    await card(page, "payments-lb").waitFor();
    await button(page, "Cluster").click();
    await button(page, "local").click();
    await page.getByRole("cell", { name: "entity", exact: true }).waitFor();
    assert.match(page.url(), /member=local/);
    assert.deepEqual(problems, []);
  });

  test("suggests a name for a mistyped one", async () => {
    const { page } = await open(browser, `${demo.url}/#focus=chekout`);
    await button(page, "checkout").click();
    await card(page, "payments").waitFor();
  });

  test("signs in, and keeps a server's names as text", async (t) => {
    const folder = scratch();
    const { inventory, flows } = writeFleet(folder);
    const link = "Logs=https://logs.example/?q={service}";
    const server = await start("serve", "--data", join(folder, "data"), "--inventory", inventory, "--read-token", "reader", "--admin-token", "admin", "--link", link);
    t.after(server.stop);
    const { page, problems } = await open(browser, server.url);
    await page.getByLabel("Read token").fill("reader");
    await page.keyboard.press("Enter");
    await page.getByText("No data yet").waitFor();
    assert.ok(problems.splice(0).every((problem) => problem.includes("401")));
    assert.doesNotMatch(page.url(), /reader/);

    run("ingest", flows, "--server", server.url, "--token", "admin");
    await exploreFleet(page); // the map arrives without a reload
    await button(page, hostile).click();
    assert.equal(await page.getByRole("link", { name: "Logs" }).getAttribute("href"), `https://logs.example/?q=${encodeURIComponent(hostile)}`);

    run("markers", "add", hostile, hostile, "--time", "-10m", "--server", server.url, "--token", "admin");
    run("silences", "add", hostile, "--comment", hostile, "--server", server.url, "--token", "admin");
    await page.reload();
    await page.locator(".flag").click();
    await page.getByRole("region", { name: "Deploys and events" }).getByText(`${hostile} ${hostile}`).waitFor();
    await button(page, "Alerts").click();
    await page.getByRole("region", { name: "Maintenance windows" }).getByText(hostile).first().waitFor();
    assert.equal(await page.locator("img").count(), 0);
    assert.deepEqual(problems, []);
  });

  test("works as one file, and keeps its names as text", async () => {
    const folder = scratch();
    const { inventory, flows } = writeFleet(folder);
    const file = join(folder, "map.html");
    writeFileSync(file, run("map", flows, "--inventory", inventory, "--format", "html"));
    const { page, problems } = await open(browser, pathToFileURL(file).href);
    await exploreFleet(page);
    assert.deepEqual(problems, []);
  });
});
