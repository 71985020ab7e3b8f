/** Stands in for Python Environments. Every folder has its `bare` environment, then `serving`. */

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
  let name = "bare";
  vscode.commands.registerCommand("vscode-python-envs.next", () => {
    name = "serving";
    changed.fire({ uri: undefined, old: undefined, new: undefined });
  });
  return {
    async getEnvironment(folder) {
      const prefix = folder && vscode.Uri.joinPath(folder, name);
      return (
        prefix && {
          envId: { id: prefix.fsPath, managerId: "venv" },
          name,
          displayName: name,
          displayPath: prefix.fsPath,
          version: "3.11.0",
          environmentPath: prefix,
          execInfo: { run: { executable: `${prefix.fsPath}/bin/python` } },
          sysPrefix: prefix.fsPath,
        }
      );
    },
    onDidChangeEnvironment: changed.event,
  };
}
