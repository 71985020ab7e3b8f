/** What the user is told about the server, in a notification and in the views alike. */

import { existsSync, readFileSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { ErrorCodes, ResponseError } from "vscode-languageclient/node";
import type { Action, Notice } from "../view/protocol";
import { messageOf } from "./programs";
import type { FoundServer } from "./search";
import type { ServerState } from "./server";

const SHOW_LOG: Action = { title: "Show Log", command: "treespec.showLog" };
const INSTALL: Action = { title: "Install", command: "treespec.installServer" };
const MANAGE_TRUST: Action = { title: "Manage Trust", command: "workbench.trust.manage" };
const IGNORED_SETTING = "Restricted Mode ignores this workspace's treespec.serverPath.";
// VS Code cuts a notification at 1,000 characters, and the links come last.
const LONGEST_TEXT = 700;

export function noticeFor(state: Exclude<ServerState, { kind: "running" }>): Notice {
  switch (state.kind) {
    case "starting":
      return { text: "Starting the Treespec server…", actions: [] };
    case "installing":
      return { text: "Installing the Treespec server…", actions: [SHOW_LOG] };
    case "missing": {
      const sentences = [
        "Treespec needs its server. Install the bundled one into a private environment? pip will download the packages that it needs.",
        !vscode.workspace.isTrusted &&
          "A server inside this workspace is used only once you trust it.",
        isServerPathIgnored() && IGNORED_SETTING,
        vscode.env.remoteName &&
          "To use your own, set treespec.serverPath in the Remote settings: local settings do not apply in this window.",
      ];
      return { text: sentences.filter(Boolean).join(" "), actions: [INSTALL, SHOW_LOG] };
    }
    case "failed": {
      const command = state.remedy === "install" ? INSTALL.command : "treespec.restart";
      return { text: state.message, actions: [{ title: "Try Again", command }, SHOW_LOG] };
    }
  }
}

/** A server answers "method not found" for a request, or a version of one, that it lacks. */
export function noticeForFailure(error: unknown, server: FoundServer): Notice {
  const isMismatch = error instanceof ResponseError && error.code === ErrorCodes.MethodNotFound;
  const text = isMismatch
    ? `This needs a server of the same release as the extension, and ${server.program} is treespec ${server.version}. Update the older of the two, or name another server in treespec.serverPath.`
    : messageOf(error);
  return { text, actions: [SHOW_LOG] };
}

/** A notification turns `[text](target)` into a link, and our text may quote a file or a program. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

/**
 * Shows one notification at a time, for as long as it is true.
 *
 * An extension cannot close an ordinary message, so this is a progress notification with links.
 * Only the offer to install is an ordinary one, since it is a question and needs its buttons.
 */
export class Notifier {
  private close: (() => void) | undefined;

  show(state: ServerState): void {
    this.dispose();
    const notice = notificationFor(state);
    if (!notice) {
      return;
    }
    const text = withoutLinks(notice.text.slice(0, LONGEST_TEXT));
    if (state.kind === "missing") {
      void vscode.window
        .showInformationMessage(text, ...notice.actions)
        .then((action) => action && vscode.commands.executeCommand(action.command));
      return;
    }
    const links = notice.actions.map(({ title, command }) => `[${title}](command:${command})`);
    const title = `${text.replace(/[^.?]$/, "$&.")} ${links.join(" · ")}`;
    const closed = new Promise<void>((resolve) => {
      this.close = resolve;
    });
    const location = vscode.ProgressLocation.Notification;
    void vscode.window.withProgress({ title, location, cancellable: true }, (progress) => {
      progress.report({ increment: 100 });
      return closed;
    });
  }

  dispose(): void {
    this.close?.();
  }
}

function notificationFor(state: ServerState): Notice | undefined {
  if (state.kind === "running" && isServerPathIgnored()) {
    const text = `${IGNORED_SETTING} Treespec runs ${state.found.program} instead.`;
    return { text, actions: [MANAGE_TRUST] };
  }
  return state.kind === "missing" || state.kind === "failed" ? noticeFor(state) : undefined;
}

/** VS Code hides a restricted setting from us, so the settings files are searched for its name. */
function isServerPathIgnored(): boolean {
  const { isTrusted, workspaceFile, workspaceFolders = [] } = vscode.workspace;
  const files = workspaceFile
    ? [workspaceFile.fsPath]
    : workspaceFolders.map(({ uri }) => path.join(uri.fsPath, ".vscode", "settings.json"));
  const setsPath = /^[^/\n]*"treespec\.serverPath"\s*:\s*"[^"]/m;
  return (
    !isTrusted &&
    files.some((file) => existsSync(file) && setsPath.test(readFileSync(file, "utf8")))
  );
}
