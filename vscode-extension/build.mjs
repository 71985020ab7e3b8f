// Bundles the extension and its view into dist/, or with --tests the editor tests into out/.

import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const forNode = { bundle: true, platform: "node", format: "cjs", target: "node20" };

if (process.argv.includes("--tests")) {
  rmSync("out", { recursive: true, force: true });
  await build({ ...forNode, entryPoints: ["test/*.test.ts"], packages: "external", outdir: "out" });
} else {
  requireOneWheel();
  rmSync("dist", { recursive: true, force: true });
  const { metafile } = await build({
    ...forNode,
    entryPoints: ["src/extension.ts"],
    external: ["vscode"],
    minify: true,
    metafile: true,
    outdir: "dist",
  });
  await build({
    entryPoints: ["webview/view.ts", "webview/view.css"],
    bundle: true,
    target: "chrome122",
    minify: true,
    outdir: "dist",
  });
  writeLicences(Object.keys(metafile.inputs));
}

/** A package without the server's wheel would build well, and then fail on its first run. */
function requireOneWheel() {
  const wheels = existsSync("bundled")
    ? readdirSync("bundled").filter((name) => name.endsWith(".whl"))
    : [];
  if (wheels.length !== 1) {
    console.error(`bundled/ must hold one wheel and holds ${wheels.length}; run \`make vsix\`.`);
    process.exit(1);
  }
}

/** The bundle holds other people's code, whose licences have to travel with it. */
function writeLicences(inputs) {
  const packages = inputs.flatMap(
    (input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const texts = [...new Set(packages)].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
  });
  const own = readFileSync("../LICENSE", "utf8");
  writeFileSync("dist/LICENSES.txt", [own, ...texts].join(`\n${"-".repeat(80)}\n\n`));
}
