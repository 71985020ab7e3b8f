/** Wires the extension together. It starts a server and shows its answers, and analyses nothing. */

import * as vscode from "vscode";
import { ErrorExplainer, selectedInTerminal, selectedOrCopied } from "./explain-error";
import { watchForJumpsOutOfSight } from "./long-lines";
import { chooseEnvironment } from "./server/environment-picker";
import { Server } from "./server/server";
import { createStatusItem } from "./server/status";
import { watchForSpecFiles } from "./spec-files";
import { Views } from "./view/views";

/** Menus pass a `Uri`, and the server a string. */
type File = vscode.Uri | string;

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Treespec", { log: true });
  const started = new Server(context, log);
  const views = new Views(context, started, log);
  const explainer = new ErrorExplainer(context.extensionUri, started);
  const command = vscode.commands.registerCommand;
  server = started;

  context.subscriptions.push(
    log,
    views,
    explainer,
    createStatusItem(started, () => views.activeFile()),
    watchForSpecFiles(started),
    watchForJumpsOutOfSight(),
    command("treespec.showStructure", (file?: File) => views.showStructure(toUri(file))),
    command("treespec.chooseEnvironment", (file?: File) =>
      chooseEnvironment(started, toUri(file) ?? views.activeFile()),
    ),
    command("treespec.compare", (uri?: vscode.Uri, old?: unknown) =>
      // The explorer's second argument is its selection, and the editor's title passes its group.
      views.compare(uri, typeof old === "string" ? vscode.Uri.parse(old) : undefined),
    ),
    command("treespec.explainError", async () =>
      explainer.explain(await selectedOrCopied(), views.activeFile()),
    ),
    command("treespec.explainTerminalError", () =>
      explainer.explain(selectedInTerminal(), views.activeFile()),
    ),
    command("treespec.installServer", () => started.install()),
    command("treespec.restart", () => {
      started.demand();
      return started.restart("it was asked for");
    }),
    command("treespec.showLog", () => log.show()),
    command("treespec.copyText", async (text: string) => {
      await vscode.env.clipboard.writeText(text);
      vscode.window.setStatusBarMessage("Copied to the clipboard", 3000);
    }),
    command("treespec.saveFile", async (file: string) => {
      const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(file));
      if (document.isDirty && !(await document.save())) {
        await vscode.window.showTextDocument(document);
      } else {
        const name = vscode.workspace.asRelativePath(document.uri);
        vscode.window.setStatusBarMessage(`Saved ${name}`, 5000);
      }
    }),
  );
}

function toUri(file: File | undefined): vscode.Uri | undefined {
  return typeof file === "string" ? vscode.Uri.parse(file) : file;
}

export async function deactivate(): Promise<void> {
  await server?.shutDown();
}
