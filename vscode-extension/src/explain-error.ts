/** Explains a traceback that is selected or copied, as `treespec explain` does, in one pane. */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { noticeForFailure, withoutLinks } from "./server/messages";
import type { Server } from "./server/server";
import type { Place } from "./view/protocol";
import { reveal } from "./view/reveal";

const FOLLOW_LINK = "treespec.followExplanationLink";

interface Log {
  /** Where the text comes from, as in "the clipboard". */
  origin: string;
  text: string;
}

interface Explanation {
  /** The server has escaped all text that came from the log or from a file. */
  markdown: string;
  /** The line of the user's Python that raised the error. */
  failingLine: Place | null;
  /** The line of Python to change or to import. */
  location: Place | null;
}

export class ErrorExplainer implements vscode.Disposable {
  private pane: vscode.WebviewPanel | undefined;
  private linked: Place[] = [];
  private readonly registration = vscode.commands.registerCommand(FOLLOW_LINK, (index: number) => {
    const place = this.linked[index];
    return place && reveal(place, false, this.pane?.viewColumn);
  });

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly server: Server,
  ) {}

  /** Explains the first of `logs` that holds an error. `file` picks the project. */
  async explain(logs: Log[], file: vscode.Uri | undefined): Promise<void> {
    if (logs.length === 0) {
      void vscode.window.showInformationMessage(
        "Select the error in the terminal or in an editor, or copy it, then try again.",
      );
      return;
    }
    const state = await this.server.whenSettled();
    if (state.kind !== "running") {
      return;
    }
    const uri = file?.scheme === "file" ? file : vscode.workspace.workspaceFolders?.[0]?.uri;
    let refusal = "";
    for (const { origin, text } of logs) {
      try {
        const params = { text, uri: uri?.toString() ?? null };
        await this.show(origin, await state.client.sendRequest("treespec/explainError", params));
        return;
      } catch (error) {
        refusal = noticeForFailure(error, state.found).text;
      }
    }
    const origins = logs.map((log) => log.origin).join(" and ");
    void vscode.window.showWarningMessage(withoutLinks(`${refusal} It read ${origins}.`));
  }

  dispose(): void {
    this.registration.dispose();
    this.pane?.dispose();
  }

  private async show(origin: string, explanation: Explanation): Promise<void> {
    const offers: [string, Place | null][] = [
      ["Go to the failing line", explanation.failingLine],
      ["Go to the code to change or import", explanation.location],
    ];
    const links: string[] = [];
    this.linked = [];
    for (const [title, place] of offers) {
      if (place) {
        const name = vscode.workspace.asRelativePath(vscode.Uri.parse(place.uri));
        const label = asHtml(`${title}: ${name}:${place.range.start.line + 1}`);
        const target = `command:${FOLLOW_LINK}?${this.linked.length}`;
        links.push(`<a class="primary" href="${target}">${label}</a>`);
        this.linked.push(place);
      }
    }
    const body = await vscode.commands.executeCommand("markdown.api.render", explanation.markdown);
    const { webview } = this.shownPane();
    const style = webview.asWebviewUri(vscode.Uri.joinPath(this.extensionUri, "dist", "view.css"));
    const nonce = randomUUID();
    webview.html = `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'nonce-${nonce}'">
    <link rel="stylesheet" nonce="${nonce}" href="${style}">
    <title>Explanation</title>
  </head>
  <body>
    <main class="explanation">
      <p class="muted">Read from ${asHtml(origin)}.</p>
      <div class="actions">${links.join("")}</div>
      ${body}
    </main>
  </body>
</html>`;
  }

  private shownPane(): vscode.WebviewPanel {
    if (this.pane) {
      this.pane.reveal();
      return this.pane;
    }
    const hasTabs = vscode.window.tabGroups.activeTabGroup.tabs.length > 0;
    const column = hasTabs ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
    this.pane = vscode.window.createWebviewPanel("treespec.explanation", "Explanation", column, {
      enableCommandUris: [FOLLOW_LINK],
      enableFindWidget: true,
      localResourceRoots: [vscode.Uri.joinPath(this.extensionUri, "dist")],
    });
    this.pane.onDidDispose(() => {
      this.pane = undefined;
    });
    return this.pane;
  }
}

/** What is selected, in the editor and in the terminal. The clipboard counts only if nothing is. */
export async function selectedOrCopied(): Promise<Log[]> {
  const editor = vscode.window.activeTextEditor;
  const selected: Log[] = [];
  if (editor) {
    const origin = `the selection in ${vscode.workspace.asRelativePath(editor.document.uri)}`;
    selected.push(...logIn(origin, editor.document.getText(editor.selection)));
  }
  selected.push(...selectedInTerminal());
  return selected.length > 0
    ? selected
    : logIn("the clipboard", await vscode.env.clipboard.readText());
}

/**
 * VS Code gives a terminal its `selection`, though its published types leave that out. The other
 * way, the command Copy Selection, would overwrite the user's clipboard.
 */
export function selectedInTerminal(): Log[] {
  const terminal: { name: string; selection?: string } | undefined = vscode.window.activeTerminal;
  return logIn("the terminal's selection", terminal?.selection ?? "");
}

function logIn(origin: string, text: string): Log[] {
  return text.trim() ? [{ origin, text }] : [];
}

function asHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
