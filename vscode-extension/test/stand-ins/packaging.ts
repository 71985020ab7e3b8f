/** Packages the stand-ins, which have the ids of the real extensions and their published types. */

import * as path from "node:path";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";
import type { Workbench } from "../workbench";

const COMMANDS = {
  python: { command: "python.standIn", title: "Clear the Interpreter" },
  "vscode-python-envs": { command: "vscode-python-envs.next", title: "Use the Next Environment" },
};

/** Gives the path of the package. Like the real ones, a stand-in is inactive until it is needed. */
export async function standIn(code: Workbench, name: keyof typeof COMMANDS): Promise<string> {
  const manifest = {
    name,
    publisher: "ms-python",
    version: "1.0.0",
    engines: { vscode: "^1.91.0" },
    main: "main.js",
    files: ["main.js"],
    // Not plain text: any file is that until the extension for its language has loaded.
    activationEvents: ["onLanguage:markdown"],
    contributes: { commands: [COMMANDS[name]] },
    capabilities: { untrustedWorkspaces: { supported: true } },
  };
  const cwd = path.dirname(code.write(`../${name}/package.json`, JSON.stringify(manifest)));
  await build({
    entryPoints: [path.resolve(__dirname, `../test/stand-ins/${name}.ts`)],
    outfile: path.join(cwd, "main.js"),
    format: "cjs",
  });
  const packagePath = `${cwd}.vsix`;
  const options = { dependencies: false, allowMissingRepository: true, skipLicense: true };
  await createVSIX({ cwd, packagePath, ...options });
  return packagePath;
}
