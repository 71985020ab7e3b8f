/**
 * Notices open files that look as if they hold a spec, or Python that exports or loads a model.
 *
 * Any JSON file starts the server, and someone who opens a package.json should hear nothing
 * of it. This guess only decides when to speak up; the server decides what a file holds.
 */

import * as vscode from "vscode";
import { LANGUAGES } from "./server/client";
import type { Server } from "./server/server";

const CONTAINER_LANGUAGES = ["json", "jsonc", "cpp", "mlir"];
const MARK = "children_spec";
const MODEL_CALL = /\btorch\.export\b|\baoti_load_package\b/;

export function watchForSpecFiles(server: Server): vscode.Disposable {
  const paths = new Set<string>();

  function look(document: vscode.TextDocument): void {
    // Settings alone need no server.
    if (document.languageId !== "toml" && LANGUAGES.includes(document.languageId)) {
      server.ensureStarted();
    }
    if (looksLikeSpec(document)) {
      paths.add(document.uri.fsPath).add(document.uri.path);
      void vscode.commands.executeCommand("setContext", "treespec.specFiles", [...paths]);
      server.demand();
    } else if (document.languageId === "python" && MODEL_CALL.test(document.getText())) {
      server.demand();
    }
  }

  function lookAtVisible(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      look(editor.document);
    }
  }

  lookAtVisible();
  return vscode.Disposable.from(
    vscode.window.onDidChangeVisibleTextEditors(lookAtVisible),
    // A change of language reopens the document.
    vscode.workspace.onDidOpenTextDocument(lookAtVisible),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (!paths.has(document.uri.path) && contentChanges.some(({ text }) => text.includes(MARK))) {
        look(document);
      }
    }),
  );
}

export function looksLikeSpec(document: vscode.TextDocument): boolean {
  return (
    document.languageId === "treespec" ||
    (CONTAINER_LANGUAGES.includes(document.languageId) && document.getText().includes(MARK))
  );
}
