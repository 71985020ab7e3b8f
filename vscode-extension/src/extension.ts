/** Wires the extension together. It starts a server and shows its answers, and analyses nothing. */

import * as vscode from "vscode";
import { Server } from "./server/server";
import { createStatusItem } from "./server/status";
import { watchForSpecFiles } from "./spec-files";
import { Views } from "./view/views";

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Treespec", { log: true });
  const started = new Server(context, log);
  const views = new Views(context.extensionUri, started);
  const command = vscode.commands.registerCommand;
  server = started;

  context.subscriptions.push(
    log,
    views,
    createStatusItem(started),
    watchForSpecFiles(() => started.demand()),
    command("treespec.showStructure", (uri?: vscode.Uri) => views.showStructure(uri)),
    command("treespec.compare", (uri?: vscode.Uri) => views.compare(uri)),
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
  );
  void started.restart("the extension was activated");
}

export async function deactivate(): Promise<void> {
  await server?.shutDown();
}
