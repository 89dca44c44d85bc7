import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { launch, open, scratch, skip, start, run } from "./harness.js";

const day = 86_400;

describe("the page over a year", { skip }, () => {
  const folder = scratch();
  const [inventory, flows] = ["inventory.csv", "flows.log"].map((name) => join(folder, name));
  let browser, server;
  before(async () => {
    const times = Array.from({ length: 39 }, (_, i) => Math.floor(Date.now() / 1000) - 600 - i * 10 * day);
    writeFileSync(inventory, "address,service,ports\n10.0.0.1,web,443\n10.0.0.2,db,443\n");
    writeFileSync(flows, times.map((time) => `2 1 eni-1 10.0.0.1 10.0.0.2 40000 443 6 10 9000 ${time} ${time} ACCEPT OK\n`).join(""));
    browser = await launch();
    server = await start("serve", "--data", join(folder, "data"), "--inventory", inventory);
    run("ingest", flows, "--server", server.url);
  });
  after(() => Promise.all([browser?.close(), server?.stop()]));

  test("draws each point as wide as it is, and goes back to the first", async () => {
    const span = 397 * day;
    const { page, problems } = await open(browser, server.url);
    await page.goto("about:blank"); // else the next address only changes the hash of a page that may still be starting
    const asked = page.waitForResponse((response) => response.url().includes("/traffic?") && !response.url().includes("from=-"));
    await page.goto(`${server.url}/#focus=db&span=${span}`);
    const points = (await (await asked).json()).in;
    const bar = page.locator(".track .bar").nth(2); // the first may start before the time line does
    const share = (Date.parse(points[2].to) - Date.parse(points[2].time)) / 1000 / span;
    const drawn = parseFloat(await bar.getAttribute("width")) / 100;
    assert.ok(drawn > 0.8 * share && drawn < share, `${drawn} of the time line for a point of ${share}`);

    await page.getByLabel("Range").selectOption({ label: "30 days" });
    await page.getByRole("slider", { name: "Time", exact: true }).fill(String(Date.parse(points[0].to) / 1000 + 10 * day));
    await page.getByRole("button", { name: "Go live" }).waitFor();
    await page.locator('.stage[aria-busy="false"] .arrow[aria-label="web → db"]').waitFor({ state: "attached" });
    await page.locator(".chart canvas").first().waitFor();
    assert.deepEqual(problems, []);
  });

  test("shows an answer's notes above the map and beside its charts", async () => {
    const { page } = await open(browser, server.url);
    await page.route(/\/(callers|traffic)\?/, async (route) => route.fulfill({ json: { ...(await (await route.fetch()).json()), notes: ["The range was widened."] } }));
    await page.goto(`${server.url}/#focus=db&range=${30 * day}`);
    await page.locator(".stage").getByText("The range was widened.").waitFor();
    await page.locator("aside").getByText("The range was widened.").waitFor();
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });
});
