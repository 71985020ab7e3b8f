/** Asks the Python extensions, if there are any, which interpreter a folder has. */

import * as path from "node:path";
import type { PythonEnvironmentApi } from "@vscode/python-environments";
import type { PythonExtension } from "@vscode/python-extension";
import * as vscode from "vscode";
import { messageOf } from "./programs";

export interface Selection {
  /** What to read for packages: an interpreter, or the folder of an environment. */
  environment: string;
  /** Missing for a conda environment without Python. */
  interpreter: string | undefined;
}

export class PythonExtensions {
  private readonly subscriptions = new Map<object, vscode.Disposable>();

  constructor(
    private readonly log: vscode.LogOutputChannel,
    private readonly onChange: () => void,
  ) {}

  async selectionFor(folder: vscode.Uri | undefined): Promise<Selection | undefined> {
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
        const found = await newer.exports.getEnvironment(folder);
        return selection(found?.execInfo.run.executable, found?.sysPrefix);
      }
      if (!python) {
        return undefined;
      }
      const { environments } = python;
      this.follow(python, environments.onDidChangeActiveEnvironmentPath);
      const active = environments.getActiveEnvironmentPath(folder);
      const found = await environments.resolveEnvironment(active);
      return selection(found?.executable.uri?.fsPath, found?.executable.sysPrefix);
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

/** For an environment without Python, the program that is named is conda itself. */
function selection(program: string | undefined, prefix: string | undefined): Selection | undefined {
  const interpreter = /^(python|pypy)/i.test(path.basename(program ?? "")) ? program : undefined;
  const environment = interpreter ?? prefix;
  return environment ? { environment, interpreter } : undefined;
}
