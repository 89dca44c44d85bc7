import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch, open, run, scratch, skip } from "./harness.js";

test("an edge's panel says what is uncertain", { skip }, async (t) => {
  const folder = scratch();
  const flows = join(folder, "flows.log");
  const file = join(folder, "map.html");
  writeFileSync(flows, "2 1 eni-1 10.0.0.1 10.0.0.2 50000 45001 6 10 1000 1767261600 1767261601 ACCEPT OK\n");
  writeFileSync(file, run("map", flows, "--format", "html"));
  const browser = await launch();
  t.after(() => browser.close());
  const { page, problems } = await open(browser, pathToFileURL(file).href);
  await page.locator('.arrow[aria-label="10.0.0.1 → 10.0.0.2"]').dispatchEvent("click");
  assert.match(await page.getByRole("region", { name: "Uncertain" }).textContent(), /direction: a connection may have gone the other way/);
  assert.deepEqual(problems, []);
});

test("an edge's panel says how far its requests may be off", { skip }, async (t) => {
  const folder = scratch();
  const metrics = join(folder, "metrics.prom");
  const file = join(folder, "map.html");
  const otel = 'http_client_request_duration_seconds_count{job="web",server_address="cart"}';
  const old = 'http_client_duration_milliseconds_count{job="web",net_peer_name="cart"}';
  writeFileSync(metrics, `${old} 0 1767261600\n${old} 20 1767261660\n${otel} 0 1767265200\n${otel} 50 1767265260\n`);
  writeFileSync(file, run("map", metrics, "--format", "html"));
  const browser = await launch();
  t.after(() => browser.close());
  const { page, problems } = await open(browser, pathToFileURL(file).href);
  await page.locator('.arrow[aria-label="web → cart"]').dispatchEvent("click");
  assert.match(await page.getByRole("region", { name: "Uncertain" }).textContent(), /the count of 50 may be off by 20/);
  assert.deepEqual(problems, []);
});
