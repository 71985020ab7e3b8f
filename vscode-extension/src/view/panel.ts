/** One webview: passes its questions to the server, and tells it when to ask again. */

import { randomUUID } from "node:crypto";
import * as path from "node:path";
import * as vscode from "vscode";
import { noticeFor, noticeForFailure } from "../server/messages";
import type { Server } from "../server/server";
import { followChanges, isSame } from "./changes";
import type { FromWebview, RequestName, Subject, ToWebview } from "./protocol";
import type { Renames } from "./renames";
import { reveal } from "./reveal";

export const STRUCTURE = "treespec.structure";
export const COMPARISON = "treespec.comparison";

export class Panel {
  private changes: vscode.Disposable;
  /** The latest rename that the names of the files take in. */
  private asOf: number;
  private isStale = false;
  private isDisposed = false;

  /** With `oldUri` the panel shows a comparison. */
  constructor(
    readonly host: vscode.WebviewPanel,
    extensionUri: vscode.Uri,
    private readonly server: Server,
    private readonly renames: Renames,
    public uri: vscode.Uri,
    private oldUri?: vscode.Uri,
  ) {
    const assets = vscode.Uri.joinPath(extensionUri, "dist");
    this.asOf = renames.latest;
    this.changes = this.follow();
    const subscriptions = vscode.Disposable.from(
      host.webview.onDidReceiveMessage((message: FromWebview) => this.receive(message)),
      host.onDidChangeViewState(() => this.isStale && this.refresh()),
      renames.onDidRename(() => this.followRenames()),
    );
    host.onDidDispose(() => {
      this.isDisposed = true;
      this.changes.dispose();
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
        return reveal(message.place, message.keepFocus, this.host.viewColumn);
      case "run":
        return vscode.commands.executeCommand<void>(message.command, this.uri);
      case "copy":
        return vscode.commands.executeCommand<void>("treespec.copyText", message.text);
      case "openScript": {
        const script = { language: "python", content: message.text };
        const document = await vscode.workspace.openTextDocument(script);
        await vscode.window.showTextDocument(document, vscode.ViewColumn.Beside);
        return;
      }
      case "compare":
        return vscode.commands.executeCommand<void>("treespec.compare", this.uri, message.oldUri);
      case "swap":
        [this.uri, this.oldUri] = [this.oldUri ?? this.uri, this.uri];
        return this.refresh();
    }
  }

  private follow(): vscode.Disposable {
    const uris = this.oldUri ? [this.uri, this.oldUri] : [this.uri];
    return followChanges(uris, this.server, () => this.refresh());
  }

  private followRenames(): void {
    this.uri = this.renames.follow(this.uri, this.asOf);
    this.oldUri &&= this.renames.follow(this.oldUri, this.asOf);
    this.asOf = this.renames.latest;
    this.changes.dispose();
    this.changes = this.follow();
    this.refresh();
  }

  /** A hidden view waits until it is shown, so that typing costs nothing for it. */
  private refresh(): void {
    const { state } = this.server;
    const name = path.basename(this.uri.fsPath);
    if (this.oldUri) {
      this.host.title = distinctNames(this.oldUri, this.uri).join(" → ");
    } else if (this.host.viewType === STRUCTURE) {
      this.host.title = `Structure of ${name}`;
    }
    const files = { uri: `${this.uri}`, oldUri: this.oldUri?.toString(), asOf: this.asOf };
    this.post({ kind: "remember", files });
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
      this.post({ kind: "answer", id, result: await state.client.ask(name, this.uri, params) });
    } catch (error) {
      this.post({ kind: "refusal", id, notice: noticeForFailure(error, state.found) });
    }
  }

  private post(message: ToWebview): void {
    if (!this.isDisposed) {
      void this.host.webview.postMessage(message);
    }
  }
}

/** The names of two files, with as many folders as it takes to tell them apart. */
function distinctNames(one: vscode.Uri, other: vscode.Uri): string[] {
  const [first, second] = [one.path.split("/"), other.path.split("/")];
  let length = 1;
  while (!isSame(one, other) && length < first.length && first.at(-length) === second.at(-length)) {
    length++;
  }
  return [first, second].map((parts) => parts.slice(-length).join("/"));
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
