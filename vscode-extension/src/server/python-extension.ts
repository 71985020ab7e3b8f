/** Asks the Python extensions, if there are any, which interpreter a folder has. */

import type { PythonEnvironmentApi } from "@vscode/python-environments";
import type { PythonExtension } from "@vscode/python-extension";
import * as vscode from "vscode";
import { messageOf } from "./programs";

export class PythonExtensions {
  private readonly subscriptions = new Map<object, vscode.Disposable>();

  constructor(
    private readonly log: vscode.LogOutputChannel,
    private readonly onChange: () => void,
  ) {}

  async interpreterFor(folder: vscode.Uri | undefined): Promise<string | undefined> {
    // The workspace's own settings can select an interpreter, and resolving one may run it.
    if (!vscode.workspace.isTrusted) {
      return undefined;
    }
    try {
      // Where Python Environments is turned on, the Python extension activates it.
      const python = await vscode.extensions
        .getExtension<PythonExtension>("ms-python.python")
        ?.activate();
      const newer = vscode.extensions.getExtension<PythonEnvironmentApi | undefined>(
        "ms-python.vscode-python-envs",
      );
      if (newer?.isActive && newer.exports) {
        this.follow(newer.exports, newer.exports.onDidChangeEnvironment);
        return (await newer.exports.getEnvironment(folder))?.execInfo.run.executable;
      }
      if (!python) {
        return undefined;
      }
      const { environments } = python;
      this.follow(python, environments.onDidChangeActiveEnvironmentPath);
      const active = environments.getActiveEnvironmentPath(folder);
      return (await environments.resolveEnvironment(active))?.executable.uri?.fsPath;
    } catch (error) {
      this.log.warn(`the Python extension did not name an interpreter: ${messageOf(error)}`);
      return undefined;
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions.values()).dispose();
  }

  private follow(api: object, event: vscode.Event<unknown>): void {
    if (!this.subscriptions.has(api)) {
      this.subscriptions.set(api, event(this.onChange));
    }
  }
}
