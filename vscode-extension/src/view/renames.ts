/**
 * Follows files to their new names.
 *
 * After a reload, VS Code wakes a view only when its tab is shown. So the latest renames are kept
 * with the workspace, and a view catches up on those that came after it last ran.
 */

import * as vscode from "vscode";

const KEY = "renames";
const MOST_KEPT = 200;

interface Rename {
  oldUri: string;
  newUri: string;
  time: number;
}

export class Renames implements vscode.Disposable {
  private readonly renamed = new vscode.EventEmitter<void>();
  readonly onDidRename = this.renamed.event;
  private readonly subscription = vscode.workspace.onDidRenameFiles((event) => this.note(event));

  constructor(private readonly storage: vscode.Memento) {}

  /** The time of the latest rename. Keep it beside a name, to catch up from there. */
  get latest(): number {
    return this.all().at(-1)?.time ?? 0;
  }

  /** Where a file is now, after the renames since `time` of it or of a folder above it. */
  follow(uri: vscode.Uri, time: number): vscode.Uri {
    let now = uri.toString();
    for (const rename of this.all()) {
      if (rename.time > time && `${now}/`.startsWith(`${rename.oldUri}/`)) {
        now = rename.newUri + now.slice(rename.oldUri.length);
      }
    }
    return vscode.Uri.parse(now);
  }

  dispose(): void {
    this.subscription.dispose();
    this.renamed.dispose();
  }

  private all(): Rename[] {
    return this.storage.get<Rename[]>(KEY, []);
  }

  private note({ files }: vscode.FileRenameEvent): void {
    const time = Math.max(Date.now(), this.latest + 1);
    const added = files.map(({ oldUri, newUri }) => ({
      oldUri: oldUri.toString(),
      newUri: newUri.toString(),
      time,
    }));
    void this.storage.update(KEY, [...this.all().slice(-MOST_KEPT), ...added]);
    this.renamed.fire();
  }
}
