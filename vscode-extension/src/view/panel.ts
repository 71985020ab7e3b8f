/** One webview: passes its questions to the server, and tells it when to ask again. */

import { randomUUID } from "node:crypto";
import * as path from "node:path";
import * as vscode from "vscode";
import { ErrorCodes, ResponseError } from "vscode-languageclient/node";
import { noticeFor, SHOW_LOG } from "../server/messages";
import { messageOf } from "../server/programs";
import type { Server } from "../server/server";
import {
  type FromWebview,
  type Notice,
  type Place,
  PROTOCOL_VERSION,
  type RequestName,
  type Subject,
  type ToWebview,
} from "./protocol";

const SETTLE_MS = 200;

export class Panel {
  private timer: NodeJS.Timeout | undefined;
  private isStale = false;
  private isDisposed = false;

  /** With `oldUri` the panel shows a comparison. */
  constructor(
    readonly host: vscode.WebviewPanel,
    extensionUri: vscode.Uri,
    private readonly server: Server,
    public uri: vscode.Uri,
    private oldUri?: vscode.Uri,
  ) {
    const assets = vscode.Uri.joinPath(extensionUri, "dist");
    const uris = oldUri ? [uri, oldUri] : [uri];
    const refreshFor = (changed: vscode.Uri) => {
      if (uris.some((each) => isSame(each, changed))) {
        this.refreshSoon();
      }
    };
    const subscriptions = vscode.Disposable.from(
      host.webview.onDidReceiveMessage((message: FromWebview) => this.receive(message)),
      host.onDidChangeViewState(() => this.isStale && this.refresh()),
      server.onDidChange(() => this.refresh()),
      server.onDidChangeProject(() => this.refreshSoon()),
      vscode.workspace.onDidChangeTextDocument((event) => refreshFor(event.document.uri)),
      vscode.workspace.onDidCloseTextDocument((document) => refreshFor(document.uri)),
      ...uris.filter((each) => each.scheme === "file").map((each) => watchBeside(each, refreshFor)),
    );
    host.onDidDispose(() => {
      this.isDisposed = true;
      clearTimeout(this.timer);
      subscriptions.dispose();
    });
    host.webview.options = {
      enableScripts: true,
      enableForms: false,
      localResourceRoots: [assets],
    };
    host.webview.html = page(host.webview, assets);
  }

  showsStructureOf(uri: vscode.Uri): boolean {
    return !this.oldUri && isSame(this.uri, uri);
  }

  private async receive(message: FromWebview): Promise<void> {
    switch (message.kind) {
      case "ready":
        return this.refresh();
      case "ask":
        return this.answer(message.id, message.name, message.params);
      case "reveal":
        return this.reveal(message.place, message.keepFocus);
      case "run":
        return vscode.commands.executeCommand<void>(`treespec.${message.command}`);
      case "swap":
        [this.uri, this.oldUri] = [this.oldUri ?? this.uri, this.uri];
        return this.refresh();
    }
  }

  private refreshSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refresh(), SETTLE_MS);
  }

  /** A hidden view waits until it is shown, so that typing costs nothing for it. */
  private refresh(): void {
    const { state } = this.server;
    if (this.oldUri) {
      this.host.title = [this.oldUri, this.uri]
        .map((each) => path.basename(each.fsPath))
        .join(" → ");
    }
    this.isStale = !this.host.visible;
    if (state.kind !== "running") {
      this.post({ kind: "notice", notice: noticeFor(state) });
    } else if (!this.isStale) {
      this.post({ kind: "show", subject: this.subject() });
    }
  }

  private subject(): Subject {
    if (!this.oldUri) {
      return { kind: "structure", name: path.basename(this.uri.fsPath) };
    }
    const name = vscode.workspace.asRelativePath(this.uri);
    const oldName = vscode.workspace.asRelativePath(this.oldUri);
    return { kind: "comparison", name, oldName, oldUri: this.oldUri.toString() };
  }

  private async answer(id: number, name: RequestName, params: object): Promise<void> {
    const { state } = this.server;
    if (state.kind !== "running") {
      return this.post({ kind: "refusal", id, notice: noticeFor(state) });
    }
    try {
      const envelope = { ...params, uri: this.uri.toString(), protocol: PROTOCOL_VERSION };
      this.post({
        kind: "answer",
        id,
        result: await state.client.sendRequest(`treespec/${name}`, envelope),
      });
    } catch (error) {
      this.post({ kind: "refusal", id, notice: explain(error, state.found) });
    }
  }

  private async reveal(
    { uri, range: { start, end } }: Place,
    preserveFocus: boolean,
  ): Promise<void> {
    const target = vscode.Uri.parse(uri);
    const holder = vscode.window.tabGroups.all.find((group) =>
      group.tabs.some(
        ({ input }) => input instanceof vscode.TabInputText && isSame(input.uri, target),
      ),
    );
    await vscode.commands.executeCommand("vscode.open", target, {
      viewColumn: holder?.viewColumn ?? vscode.ViewColumn.Beside,
      selection: new vscode.Range(start.line, start.character, end.line, end.character),
      preserveFocus,
    });
  }

  private post(message: ToWebview): void {
    if (!this.isDisposed) {
      void this.host.webview.postMessage(message);
    }
  }
}

/** A server answers "method not found" for a version of the protocol that it does not speak. */
function explain(error: unknown, server: { version: string; program: string }): Notice {
  const isMismatch = error instanceof ResponseError && error.code === ErrorCodes.MethodNotFound;
  const text = isMismatch
    ? `This view needs a server of the same release as the extension, and ${server.program} is treespec ${server.version}. Update the older of the two, or name another server in treespec.serverPath.`
    : messageOf(error);
  return { text, actions: [SHOW_LOG] };
}

/** The whole folder is watched, since a file's own name may not be a valid glob. */
function watchBeside(uri: vscode.Uri, onChange: (changed: vscode.Uri) => void): vscode.Disposable {
  const pattern = new vscode.RelativePattern(vscode.Uri.joinPath(uri, ".."), "*");
  const watcher = vscode.workspace.createFileSystemWatcher(pattern);
  watcher.onDidChange(onChange);
  watcher.onDidCreate(onChange);
  watcher.onDidDelete(onChange);
  return watcher;
}

function isSame(one: vscode.Uri, other: vscode.Uri): boolean {
  return one.toString() === other.toString();
}

/** No text from a file is ever part of this HTML, and the policy allows only our two assets. */
function page(webview: vscode.Webview, assets: vscode.Uri): string {
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(assets, name));
  const nonce = randomUUID();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src 'nonce-${nonce}'`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ];
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <link rel="stylesheet" nonce="${nonce}" href="${asset("view.css")}">
    <title>Treespec</title>
  </head>
  <body><script nonce="${nonce}" src="${asset("view.js")}"></script></body>
</html>`;
}
