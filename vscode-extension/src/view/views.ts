/** Opens the views: in place of a binary file, beside a text, and for a comparison. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { Server } from "../server/server";
import { Panel } from "./panel";

const SIGNATURES = "treespec.signatures";

export class Views implements vscode.CustomReadonlyEditorProvider, vscode.Disposable {
  private readonly panels = new Set<Panel>();
  private readonly registration: vscode.Disposable;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly server: Server,
  ) {
    this.registration = vscode.window.registerCustomEditorProvider(SIGNATURES, this, {
      supportsMultipleEditorsPerDocument: true,
      webviewOptions: { retainContextWhenHidden: true },
    });
  }

  /** The file is never read here: a model may be many gigabytes, and the server needs little of it. */
  openCustomDocument(uri: vscode.Uri): vscode.CustomDocument {
    return { uri, dispose() {} };
  }

  resolveCustomEditor(document: vscode.CustomDocument, host: vscode.WebviewPanel): void {
    this.adopt(host, document.uri);
  }

  async showStructure(given?: vscode.Uri): Promise<void> {
    const uri = given ?? this.activeFile() ?? (await pickFile("Show the Structure of"));
    if (!uri) {
      return;
    }
    const existing = [...this.panels].find((panel) => panel.showsStructureOf(uri));
    if (existing) {
      existing.host.reveal();
    } else {
      const title = `Structure of ${path.basename(uri.fsPath)}`;
      this.adopt(createHost("treespec.structure", title, vscode.ViewColumn.Beside), uri);
    }
  }

  async compare(given?: vscode.Uri): Promise<void> {
    const uri = given ?? this.activeFile() ?? (await pickFile("Choose the New File"));
    const oldUri =
      uri &&
      (await pickFile(`Choose the Old File to Compare ${path.basename(uri.fsPath)} With`, uri));
    if (uri && oldUri) {
      this.adopt(
        createHost("treespec.comparison", "Comparison", vscode.ViewColumn.Active),
        uri,
        oldUri,
      );
    }
  }

  dispose(): void {
    this.registration.dispose();
  }

  private adopt(host: vscode.WebviewPanel, uri: vscode.Uri, oldUri?: vscode.Uri): void {
    const panel = new Panel(host, this.extensionUri, this.server, uri, oldUri);
    this.panels.add(panel);
    host.onDidDispose(() => this.panels.delete(panel));
    this.server.demand();
  }

  private activeFile(): vscode.Uri | undefined {
    const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
    if (input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom) {
      return input.uri;
    }
    return [...this.panels].find((panel) => panel.host.active)?.uri;
  }
}

function createHost(type: string, title: string, column: vscode.ViewColumn): vscode.WebviewPanel {
  return vscode.window.createWebviewPanel(type, title, column, { retainContextWhenHidden: true });
}

async function pickFile(title: string, near?: vscode.Uri): Promise<vscode.Uri | undefined> {
  const defaultUri = near?.scheme === "file" ? vscode.Uri.joinPath(near, "..") : undefined;
  return (await vscode.window.showOpenDialog({ title, defaultUri, openLabel: "Choose" }))?.[0];
}
