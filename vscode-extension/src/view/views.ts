/** Opens the views: in place of a binary file, beside a text, and for a comparison. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { Server } from "../server/server";
import { ModelDocument } from "./model-document";
import { COMPARISON, Panel, STRUCTURE } from "./panel";
import type { ShownFiles } from "./protocol";
import { Renames } from "./renames";

const SIGNATURES = "treespec.signatures";

export class Views
  implements vscode.CustomReadonlyEditorProvider, vscode.WebviewPanelSerializer, vscode.Disposable
{
  private readonly panels = new Set<Panel>();
  private readonly diagnostics = vscode.languages.createDiagnosticCollection("treespec-models");
  private readonly renames: Renames;
  private readonly registration: vscode.Disposable;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.renames = new Renames(context.workspaceState);
    this.registration = vscode.Disposable.from(
      this.renames,
      this.diagnostics,
      vscode.window.registerWebviewPanelSerializer(STRUCTURE, this),
      vscode.window.registerWebviewPanelSerializer(COMPARISON, this),
      vscode.window.registerCustomEditorProvider(SIGNATURES, this, {
        supportsMultipleEditorsPerDocument: true,
        webviewOptions: { retainContextWhenHidden: true },
      }),
    );
  }

  /** Brings a view back after the window was reloaded. */
  async deserializeWebviewPanel(host: vscode.WebviewPanel, files?: ShownFiles): Promise<void> {
    if (files) {
      const now = (uri: string) => this.renames.follow(vscode.Uri.parse(uri), files.asOf ?? 0);
      this.adopt(host, now(files.uri), files.oldUri ? now(files.oldUri) : undefined);
    } else {
      host.dispose();
    }
  }

  openCustomDocument(uri: vscode.Uri): vscode.CustomDocument {
    return new ModelDocument(uri, this.server, this.diagnostics, this.log);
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
      this.adopt(createHost(STRUCTURE, "Structure", vscode.ViewColumn.Beside), uri);
    }
  }

  async compare(given?: vscode.Uri, givenOld?: vscode.Uri): Promise<void> {
    const uri = given ?? this.activeFile() ?? (await pickFile("Choose the New File"));
    const title = `Choose the Old File to Compare ${path.basename(uri?.fsPath ?? "")} With`;
    const oldUri = uri && (givenOld ?? (await pickFile(title, uri)));
    if (uri && oldUri) {
      this.adopt(createHost(COMPARISON, "Comparison", vscode.ViewColumn.Active), uri, oldUri);
    }
  }

  dispose(): void {
    this.registration.dispose();
  }

  private adopt(host: vscode.WebviewPanel, uri: vscode.Uri, oldUri?: vscode.Uri): void {
    const panel = new Panel(
      host,
      this.context.extensionUri,
      this.server,
      this.renames,
      uri,
      oldUri,
    );
    this.panels.add(panel);
    host.onDidDispose(() => this.panels.delete(panel));
    this.server.demand();
  }

  activeFile(): vscode.Uri | undefined {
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
