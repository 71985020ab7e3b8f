/** Explains a traceback in the selection or the clipboard, as `treespec explain` does. */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { noticeForFailure, withoutLinks } from "./server/messages";
import type { Server } from "./server/server";
import type { Place } from "./view/protocol";
import { reveal } from "./view/reveal";

const PAGE = vscode.Uri.parse("treespec-explanation:/Explanation.md");

interface Explanation {
  /** The server has escaped all text that came from the log or from a file. */
  markdown: string;
  /** The line of Python to change or to import. */
  location: Place | null;
}

export class ErrorExplainer implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(
    PAGE.scheme,
    this,
  );
  private readonly pages = new Map<string, string>();

  constructor(private readonly server: Server) {}

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.pages.get(uri.query) ?? "Run **Treespec: Explain Error** again to fill this page.";
  }

  /** `file` picks the project whose Python is searched. */
  async explain(file: vscode.Uri | undefined): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const text =
      editor?.document.getText(editor.selection) || (await vscode.env.clipboard.readText());
    if (!text.trim()) {
      void vscode.window.showInformationMessage("Select the error, or copy it, then try again.");
      return;
    }
    const state = await this.server.whenSettled();
    if (state.kind !== "running") {
      return;
    }
    const uri = file?.scheme === "file" ? file : vscode.workspace.workspaceFolders?.[0]?.uri;
    try {
      const params = { text, uri: uri?.toString() ?? null };
      await this.show(await state.client.sendRequest("treespec/explainError", params));
    } catch (error) {
      void vscode.window.showWarningMessage(
        withoutLinks(noticeForFailure(error, state.found).text),
      );
    }
  }

  dispose(): void {
    this.registration.dispose();
  }

  private async show({ markdown, location }: Explanation): Promise<void> {
    // An address of its own, since VS Code keeps the text of one that it has shown.
    const page = PAGE.with({ query: randomUUID() });
    this.pages.set(page.query, markdown);
    await vscode.commands.executeCommand("markdown.showPreviewToSide", page);
    if (location) {
      const name = vscode.workspace.asRelativePath(vscode.Uri.parse(location.uri));
      const message = `The explanation refers to ${name}, line ${location.range.start.line + 1}.`;
      void vscode.window
        .showInformationMessage(withoutLinks(message), "Go There")
        .then((isChosen) => isChosen && reveal(location, false));
    }
  }
}
