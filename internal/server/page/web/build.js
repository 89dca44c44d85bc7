import { readdirSync, readFileSync } from "node:fs";
import { build } from "esbuild";

// The bundled libraries' licences ask that their text goes with every copy.
const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
const licences = Object.entries(packages)
  .filter(([folder, entry]) => folder && !entry.dev)
  .map(([folder]) => {
    const file = readdirSync(folder).find((name) => name.startsWith("LICENSE"));
    return `${folder.replace("node_modules/", "")}\n${readFileSync(`${folder}/${file}`, "utf8").replaceAll("\r", "")}`;
  });

await build({
  entryPoints: { app: "src/main.tsx" },
  outdir: "../dist",
  bundle: true,
  minify: true,
  target: "es2022",
  legalComments: "none",
  footer: { js: `/*\n${licences.join("\n")}*/` },
  logLevel: "warning",
});
