import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { button, card, launch, open, run, scratch, search, skip, start } from "./harness.js";
import { writeShop } from "./shop.js";

/** How the browser has drawn an edge, apart from its width. */
function look(page, name) {
  return page.locator(`.arrow[aria-label="${name}"]`).evaluate((arrow) => {
    const { stroke, strokeDasharray } = globalThis.getComputedStyle(arrow.querySelector(".stroke"));
    return { colour: stroke, dashes: strokeDasharray, text: arrow.querySelector("text")?.textContent };
  });
}

const changes = { "shop → fresh": "+ added", "shop → legacy": "− removed", "shop → ledger": "! degraded", "shop → cache": "~ changed" };

describe("the page's marks", { skip }, () => {
  const folder = scratch();
  const shop = writeShop(folder);
  let browser, server;
  before(async () => {
    browser = await launch();
    server = await start("serve", "--data", join(folder, "data"), "--inventory", shop.inventory);
    run("ingest", ...shop.inputs, "--server", server.url);
  });
  after(() => Promise.all([browser?.close(), server?.stop()]));

  test("tell every kind of edge from the others", async () => {
    const { page, problems } = await open(browser, `${server.url}/${shop.compared}&focus=shop`);
    const looks = (names) => Promise.all(names.map((name) => look(page, name)));
    const [plain, inferred, async] = await looks(["batch → shop", "shop → east", "shop → topic:orders"]);
    assert.equal(plain.dashes, "none");
    assert.equal(new Set([plain, inferred, async].map((one) => one.dashes)).size, 3);
    const changed = await looks(Object.keys(changes));
    assert.deepEqual(changed.map((one) => one.text), Object.values(changes));
    assert.equal(new Set([plain, ...changed].map((one) => one.colour)).size, 5);

    await page.getByRole("region", { name: "Removed edges" }).getByText("shop → legacy").click();
    await page.getByRole("region", { name: "Why this edge existed" }).getByText("shop calls legacy").waitFor();

    await button(page, "Overview").click();
    await card(page, "east").waitFor({ state: "detached" });
    for (const [name, label] of Object.entries(changes)) assert.equal((await look(page, name)).text[0], label[0], "colour is not the only sign");
    assert.deepEqual(problems, []);
  });

  async function findLedger(url) {
    const { page, problems } = await open(browser, url);
    await page.getByRole("region", { name: "Needs attention" }).getByText("ledger", { exact: true }).waitFor();
    assert.equal(await card(page, "books").getAttribute("aria-label"), "books, unhealthy");
    assert.equal(await card(page, "books").locator(".about").textContent(), "2 services · 1 unwell");
    assert.equal((await look(page, "front → books")).text, "×");
    assert.equal(await card(page, "stock").getAttribute("aria-label"), "stock, healthy");
    await search(page, "ledger-db");
    await button(page, "Blast radius").click();
    await card(page, "batch").and(page.getByLabel("batch, healthy")).waitFor();
    assert.equal(await card(page, "ledger").getAttribute("aria-label"), "ledger, unhealthy");
    assert.deepEqual(problems, []);
  }

  test("show a service that only its failed calls give away", () => findLedger(`${server.url}/${shop.later}`));

  test("show it while intermediaries hide its calls", async () => {
    const { page } = await open(browser, `${server.url}/${shop.later}&hops=true`);
    await card(page, "books").and(page.getByLabel("books, unhealthy")).waitFor();
    assert.equal(await card(page, "network").count(), 1);
  });

  test("show it in a file too", () => {
    const file = join(folder, "map.html");
    writeFileSync(file, run("map", ...shop.inputs, "--inventory", shop.inventory, "--format", "html"));
    return findLedger(pathToFileURL(file).href);
  });
});
