/** An open .pt2 or .pte file. The server checks only texts unasked, so this lists its problems. */

import * as vscode from "vscode";
import { messageOf } from "../server/programs";
import type { Server } from "../server/server";
import { followChanges } from "./changes";
import type { Problem } from "./protocol";

/** The file is never read here: a model may be many gigabytes, and the server needs little of it. */
export class ModelDocument implements vscode.CustomDocument {
  private readonly subscription: vscode.Disposable;
  private latestCheck = 0;

  constructor(
    readonly uri: vscode.Uri,
    private readonly server: Server,
    private readonly diagnostics: vscode.DiagnosticCollection,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.subscription = followChanges([uri], server, () => this.check());
    void this.check();
  }

  dispose(): void {
    this.latestCheck++;
    this.subscription.dispose();
    this.diagnostics.delete(this.uri);
  }

  private async check(): Promise<void> {
    const { state } = this.server;
    const number = ++this.latestCheck;
    let problems: Problem[] = [];
    try {
      if (state.kind === "running") {
        problems = (await state.client.ask("structure", this.uri, {})).problems.items;
      }
    } catch (error) {
      this.log.info(`could not check ${this.uri.fsPath}: ${messageOf(error)}`);
    }
    if (number === this.latestCheck) {
      this.diagnostics.set(this.uri, problems.map(toDiagnostic));
    }
  }
}

function toDiagnostic({ severity, message, help, rule, where }: Problem): vscode.Diagnostic {
  const { Error: error, Warning: warning } = vscode.DiagnosticSeverity;
  const text = `${message}${where ? ` (${where})` : ""}${help ? `\nhelp: ${help}` : ""}`;
  const range = new vscode.Range(0, 0, 0, 0);
  const diagnostic = new vscode.Diagnostic(range, text, severity === "error" ? error : warning);
  return Object.assign(diagnostic, { source: "treespec", code: rule });
}
