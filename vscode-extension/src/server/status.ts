/** The status bar item that names the server in use. */

import * as vscode from "vscode";
import type { Environments } from "./environments";
import { noticeFor } from "./messages";
import type { Server, ServerState } from "./server";

const TEXTS = {
  starting: "$(loading~spin) treespec",
  installing: "$(loading~spin) treespec: installing",
  missing: "$(warning) treespec: install server",
  failed: "$(error) treespec: no server",
};

const COMMANDS: Partial<Record<ServerState["kind"], string>> = {
  missing: "treespec.installServer",
  running: "treespec.chooseEnvironment",
};

export function createStatusItem(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("server", vscode.StatusBarAlignment.Right);
  item.name = "Treespec Server";

  function update(): void {
    const { state } = server;
    if (state.kind === "running") {
      const { version, origin, program } = state.found;
      item.text = `$(list-tree) treespec ${version} (${origin})`;
      item.tooltip = tooltip(program, state.environments);
    } else {
      item.text = TEXTS[state.kind];
      item.tooltip = noticeFor(state).text;
    }
    item.command = COMMANDS[state.kind] ?? "treespec.showLog";
    item.backgroundColor =
      state.kind === "failed" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    if (server.isInDemand) {
      item.show();
    }
  }

  return vscode.Disposable.from(item, server.onDidChange(update));
}

function tooltip(program: string, { python, pythonByFolder }: Environments): vscode.MarkdownString {
  const chosen = new Set([python, ...Object.values(pythonByFolder)]);
  const names = [...chosen].map((each) => each ?? "found automatically").join(", ");
  const text = new vscode.MarkdownString()
    .appendText(`Server: ${program}\nEnvironment: ${names}\n`)
    .appendMarkdown("Click to choose the environment. [Show Log](command:treespec.showLog)");
  text.isTrusted = { enabledCommands: ["treespec.showLog"] };
  return text;
}
