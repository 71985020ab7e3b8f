/** Notices when the server's answers about some files may have changed. */

import * as vscode from "vscode";
import type { Server } from "../server/server";

const SETTLE_MS = 200;

/** Calls `onChange` at once for a new server, and after a pause for a change to a file. */
export function followChanges(
  uris: vscode.Uri[],
  server: Server,
  onChange: () => void,
): vscode.Disposable {
  let timer: NodeJS.Timeout | undefined;
  const soon = () => {
    clearTimeout(timer);
    timer = setTimeout(onChange, SETTLE_MS);
  };
  const ifFollowed = (changed: vscode.Uri) => uris.some((uri) => isSame(uri, changed)) && soon();
  return vscode.Disposable.from(
    server.onDidChange(onChange),
    server.onDidChangeProject(soon),
    vscode.workspace.onDidChangeTextDocument((event) => ifFollowed(event.document.uri)),
    vscode.workspace.onDidCloseTextDocument((document) => ifFollowed(document.uri)),
    ...uris.filter((uri) => uri.scheme === "file").map((uri) => watchBeside(uri, ifFollowed)),
    { dispose: () => clearTimeout(timer) },
  );
}

/** Where a file is after it, or a folder above it, was renamed. */
export function afterRename(uri: vscode.Uri, { files }: vscode.FileRenameEvent): vscode.Uri {
  const moved = files.find(({ oldUri }) => `${uri}/`.startsWith(`${oldUri}/`));
  return moved
    ? moved.newUri.with({ path: moved.newUri.path + uri.path.slice(moved.oldUri.path.length) })
    : uri;
}

export function isSame(one: vscode.Uri, other: vscode.Uri): boolean {
  return one.toString() === other.toString();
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
