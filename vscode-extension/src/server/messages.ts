/** What the user is told while no server runs, in a notification and in the views alike. */

import * as vscode from "vscode";
import type { Action, Notice } from "../view/protocol";
import type { ServerState } from "./server";

export const SHOW_LOG: Action = { title: "Show Log", command: "showLog" };
const INSTALL: Action = { title: "Install", command: "installServer" };

export function noticeFor(state: Exclude<ServerState, { kind: "running" }>): Notice {
  switch (state.kind) {
    case "starting":
      return { text: "Starting the Treespec server…", actions: [] };
    case "installing":
      return { text: "Installing the Treespec server…", actions: [SHOW_LOG] };
    case "missing": {
      const offer =
        "Treespec needs its server. Install the bundled one into a private environment? pip will download the packages that it needs.";
      const caveat = vscode.workspace.isTrusted
        ? ""
        : " A server inside this workspace is used only once you trust it.";
      return { text: offer + caveat, actions: [INSTALL, SHOW_LOG] };
    }
    case "failed": {
      const command = state.remedy === "install" ? "installServer" : "restart";
      return { text: state.message, actions: [{ title: "Try Again", command }, SHOW_LOG] };
    }
  }
}

export async function announce(state: ServerState): Promise<void> {
  if (state.kind !== "missing" && state.kind !== "failed") {
    return;
  }
  const { text, actions } = noticeFor(state);
  // A notification turns `[text](target)` into a link, and this text may quote another program.
  const plain = text.replaceAll("](", "] (");
  const chosen = await (state.kind === "failed"
    ? vscode.window.showErrorMessage(plain, ...actions)
    : vscode.window.showInformationMessage(plain, ...actions));
  if (chosen) {
    await vscode.commands.executeCommand(`treespec.${chosen.command}`);
  }
}
