// Two windows of a small shop, with an edge of every kind. Only its failed calls show that ledger is unwell.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

const owners = {
  shop: "front", batch: "front", balancer: "network", east: "stock", west: "stock", legacy: "stock", fresh: "stock", cache: "stock",
  ledger: "books", "ledger-db": "books",
};
const address = (name) => `10.0.0.${Object.keys(owners).indexOf(name) + 1}`;

/** Bytes in the earlier window, and in the later one. */
const traffic = [
  ["shop", "balancer", 9000, 9000], ["batch", "balancer", 9000, 9000], ["balancer", "east", 9000, 9000], ["balancer", "west", 9000, 9000],
  ["shop", "legacy", 9000, 0], ["shop", "fresh", 0, 9000], ["shop", "cache", 9000, 90_000], ["batch", "shop", 9000, 9000],
  ["ledger", "ledger-db", 9000, 9000],
];

const flows = (time, window) =>
  traffic
    .filter((row) => row[2 + window])
    .map(([from, to, ...bytes]) => `2 1 eni-${from} ${address(from)} ${address(to)} 40000 443 6 10 ${bytes[window]} ${time} ${time + 1} ACCEPT OK\n`);

function trace(time, number, failed) {
  const traceId = `${time}${number}`.padEnd(15, "a").padStart(32, "0");
  const span = (id, parent, serviceName, kind, tags) => ({
    traceId, id: id.repeat(16), parentId: parent?.repeat(16), name: "order", kind, timestamp: time * 1e6, duration: 5000, localEndpoint: { serviceName }, tags,
  });
  return [
    span("1", undefined, "shop", "SERVER"),
    span("2", "1", "shop", "CLIENT"),
    span("3", "2", "ledger", "SERVER", failed ? { error: "true" } : {}),
    span("4", "1", "shop", "PRODUCER", { "messaging.system": "kafka", "messaging.destination.name": "orders" }),
  ];
}

/** Returns the files, and the fragments of a URL for the later window and for comparing it with the earlier one. */
export function writeShop(folder) {
  const to = Math.floor(Date.now() / 300_000) * 300;
  const times = [to - 450, to - 150];
  const [inventory, ...inputs] = ["inventory.csv", "flows.log", "spans.json"].map((name) => join(folder, name));
  const rows = Object.entries(owners).map(([name, owner]) => `${address(name)},${name},${name === "balancer" ? "load_balancer" : "service"},${owner},443,healthy\n`);
  const spans = times.flatMap((time, window) => Array.from({ length: 100 }, (_, i) => trace(time, i, window === 1 && i < 40)).flat());
  writeFileSync(inventory, `address,service,kind,owner,ports,health\n${rows.join("")}`);
  writeFileSync(inputs[0], times.flatMap(flows).join(""));
  writeFileSync(inputs[1], JSON.stringify(spans));
  const later = `#range=300&to=${to}`;
  return { inventory, inputs, later, compared: `${later}&before=${to - 300}` };
}
