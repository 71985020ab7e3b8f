/** Stands in for the Python extension. A folder's interpreter is `serving/bin/python` in it. */

import { existsSync } from "node:fs";
import type {
  ActiveEnvironmentPathChangeEvent,
  PythonExtension,
  ResolvedEnvironment,
} from "@vscode/python-extension";
import * as vscode from "vscode";

type Environments = Pick<
  PythonExtension["environments"],
  "getActiveEnvironmentPath" | "resolveEnvironment" | "onDidChangeActiveEnvironmentPath"
>;

export function activate(): { environments: Environments } {
  const changed = new vscode.EventEmitter<ActiveEnvironmentPathChangeEvent>();
  let isCleared = false;
  vscode.commands.registerCommand("python.standIn", () => {
    isCleared = true;
    changed.fire({ id: "python", path: "python", resource: undefined });
  });
  return {
    environments: {
      getActiveEnvironmentPath(resource) {
        const folder = resource && ("uri" in resource ? resource.uri : resource);
        const path = folder && !isCleared ? `${folder.fsPath}/serving/bin/python` : "python";
        return { id: path, path };
      },
      async resolveEnvironment(given): Promise<ResolvedEnvironment | undefined> {
        const path = typeof given === "string" ? given : given.path;
        const uri = vscode.Uri.file(path);
        const executable = { uri, bitness: "64-bit", sysPrefix: "" } as const;
        return existsSync(path)
          ? { id: path, path, executable, environment: undefined, version: undefined, tools: [] }
          : undefined;
      },
      onDidChangeActiveEnvironmentPath: changed.event,
    },
  };
}
