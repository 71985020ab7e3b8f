/** The status bar item that names the server in use. */

import * as vscode from "vscode";
import { originOf, projectUri } from "./environments";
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

/** Its tooltip names the environment that is read for the active file. */
export function createStatusItem(
  server: Server,
  activeFile: () => vscode.Uri | undefined,
): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("server", vscode.StatusBarAlignment.Right);
  item.name = "Treespec Server";

  let latestUpdate = 0;

  async function updateTooltip(): Promise<void> {
    const { state } = server;
    const number = ++latestUpdate;
    if (state.kind !== "running") {
      item.tooltip = noticeFor(state).text;
    } else if (server.isInDemand) {
      const file = activeFile();
      const read = await state.client.ask("environment", projectUri(file), {}).catch(() => null);
      const environment = read ? `${read.path}\nFrom: ${originOf(read, file)}` : "not known";
      if (number === latestUpdate) {
        item.tooltip = tooltip(state.found.program, environment);
      }
    }
  }

  function update(): void {
    const { state } = server;
    if (state.kind === "running") {
      item.text = `$(list-tree) treespec ${state.found.version} (${state.found.origin})`;
    } else {
      item.text = TEXTS[state.kind];
    }
    void updateTooltip();
    item.command = COMMANDS[state.kind] ?? "treespec.showLog";
    item.backgroundColor =
      state.kind === "failed" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    if (server.isInDemand) {
      item.show();
    }
  }

  return vscode.Disposable.from(
    item,
    server.onDidChange(update),
    server.onDidChangeProject(updateTooltip),
    vscode.window.tabGroups.onDidChangeTabs(updateTooltip),
    vscode.window.tabGroups.onDidChangeTabGroups(updateTooltip),
  );
}

function tooltip(program: string, environment: string): vscode.MarkdownString {
  const text = new vscode.MarkdownString()
    .appendText(`Server: ${program}\nEnvironment: ${environment}\n`)
    .appendMarkdown("Click to choose the environment. [Show Log](command:treespec.showLog)");
  text.isTrusted = { enabledCommands: ["treespec.showLog"] };
  return text;
}
