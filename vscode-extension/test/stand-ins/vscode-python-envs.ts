/** Stands in for Python Environments. Every folder has `bare`, then `serving`, then `conda`. */

import type {
  DidChangeEnvironmentEventArgs,
  PythonEnvironmentApi,
} from "@vscode/python-environments";
import * as vscode from "vscode";

export function activate(): Pick<
  PythonEnvironmentApi,
  "getEnvironment" | "onDidChangeEnvironment"
> {
  const changed = new vscode.EventEmitter<DidChangeEnvironmentEventArgs>();
  const names = ["bare", "serving", "conda"];
  vscode.commands.registerCommand("vscode-python-envs.next", () => {
    names.shift();
    changed.fire({ uri: undefined, old: undefined, new: undefined });
  });
  return {
    async getEnvironment(folder) {
      const [name = ""] = names;
      // For a conda environment without Python, the real one names conda itself.
      const program = name === "conda" ? "../condabin/conda" : "bin/python";
      const prefix = folder && vscode.Uri.joinPath(folder, name);
      return (
        prefix && {
          envId: { id: prefix.fsPath, managerId: "venv" },
          name,
          displayName: name,
          displayPath: prefix.fsPath,
          version: "3.11.0",
          environmentPath: prefix,
          execInfo: { run: { executable: vscode.Uri.joinPath(prefix, program).fsPath } },
          sysPrefix: prefix.fsPath,
        }
      );
    },
    onDidChangeEnvironment: changed.event,
  };
}
