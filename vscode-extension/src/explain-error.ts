/** Explains a traceback in the selection or the clipboard, as `treespec explain` does. */

import * as vscode from "vscode";
import { noticeForFailure, withoutLinks } from "./server/messages";
import type { Server } from "./server/server";
import type { Place } from "./view/protocol";
import { reveal } from "./view/reveal";

const PAGE = vscode.Uri.parse("treespec-explanation:/Explanation");

interface Explanation {
  /** The server has escaped all text that came from the log or from a file. */
  markdown: string;
  /** The line of Python to change or to import. */
  location: Place | null;
}

export class ErrorExplainer implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(
    PAGE.scheme,
    this,
  );
  private markdown = "Run **Treespec: Explain Error** again to fill this page.";

  constructor(private readonly server: Server) {}

  provideTextDocumentContent(): string {
    return this.markdown;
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
    this.changed.dispose();
  }

  private async show({ markdown, location }: Explanation): Promise<void> {
    this.markdown = markdown;
    this.changed.fire(PAGE);
    await vscode.languages.setTextDocumentLanguage(
      await vscode.workspace.openTextDocument(PAGE),
      "markdown",
    );
    await vscode.commands.executeCommand("markdown.showPreviewToSide", PAGE);
    if (location) {
      const name = vscode.workspace.asRelativePath(vscode.Uri.parse(location.uri));
      const message = `The explanation refers to ${name}, line ${location.range.start.line + 1}.`;
      void vscode.window
        .showInformationMessage(withoutLinks(message), "Go There")
        .then((isChosen) => isChosen && reveal(location, false));
    }
  }
}
