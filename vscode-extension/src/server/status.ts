/** The status bar item that names the server in use. */

import * as vscode from "vscode";
import { noticeFor } from "./messages";
import type { Server } from "./server";

const TEXTS = {
  starting: "$(loading~spin) treespec",
  installing: "$(loading~spin) treespec: installing",
  missing: "$(warning) treespec: install server",
  failed: "$(error) treespec: no server",
};

export function createStatusItem(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("server", vscode.StatusBarAlignment.Right);
  item.name = "Treespec Server";

  function update(): void {
    const { state } = server;
    if (state.kind === "running") {
      const { version, origin, program } = state.found;
      item.text = `$(list-tree) treespec ${version} (${origin})`;
      item.tooltip = `${program}\nClick to show the log.`;
    } else {
      item.text = TEXTS[state.kind];
      item.tooltip = noticeFor(state).text;
    }
    item.command = state.kind === "missing" ? "treespec.installServer" : "treespec.showLog";
    item.backgroundColor =
      state.kind === "failed" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    if (server.isInDemand) {
      item.show();
    }
  }

  return vscode.Disposable.from(item, server.onDidChange(update));
}
