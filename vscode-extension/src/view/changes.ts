/** Notices when the server's answers about some files may have changed. */

import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Server } from "../server/server";

const SETTLE_MS = 200;
const MOST_LINKS = 40;

/** Calls `onChange` at once for a new server, and after a pause for a change to a file. */
export function followChanges(
  uris: vscode.Uri[],
  server: Server,
  onChange: () => void,
): vscode.Disposable {
  const files = uris.filter((uri) => uri.scheme === "file").map((uri) => uri.fsPath);
  const watchers = new Map<string, vscode.Disposable>();
  let timer: NodeJS.Timeout | undefined;

  /** A link may lead elsewhere after a change. */
  function watchOnly(wanted: string[]): void {
    for (const [file, watcher] of watchers) {
      if (!wanted.includes(file)) {
        watcher.dispose();
        watchers.delete(file);
      }
    }
    for (const file of wanted) {
      if (!watchers.has(file)) {
        watchers.set(file, watch(file, soon));
      }
    }
  }

  function soon(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      watchOnly(files.flatMap(placesOnTheWayTo));
      onChange();
    }, SETTLE_MS);
  }

  const ifFollowed = (changed: vscode.Uri) => uris.some((uri) => isSame(uri, changed)) && soon();
  watchOnly(files.flatMap(placesOnTheWayTo));
  return vscode.Disposable.from(
    server.onDidChange(onChange),
    server.onDidChangeProject(soon),
    vscode.workspace.onDidChangeTextDocument((event) => ifFollowed(event.document.uri)),
    vscode.workspace.onDidCloseTextDocument((document) => ifFollowed(document.uri)),
    { dispose: () => clearTimeout(timer) },
    { dispose: () => watchOnly([]) },
  );
}

export function isSame(one: vscode.Uri, other: vscode.Uri): boolean {
  return one.toString() === other.toString();
}

/** The file as it is named, each link that leads to it, and its real path. Watchers follow no link. */
function placesOnTheWayTo(file: string): string[] {
  const places = [file];
  let current = file;
  try {
    for (let link = firstLinkIn(file); link && places.length < MOST_LINKS; ) {
      const target = path.resolve(realpathSync(path.dirname(link)), readlinkSync(link));
      current = path.join(target, path.relative(link, current));
      places.push(link);
      link = firstLinkIn(current);
    }
  } catch {
    // A link went away just now, or may not be read. What was found so far is watched.
  }
  return [...new Set([...places, current])];
}

function firstLinkIn(file: string): string | undefined {
  const parent = path.dirname(file);
  const above = parent === file ? undefined : firstLinkIn(parent);
  const isLink = () => lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink();
  return above ?? (existsSync(parent) && isLink() ? file : undefined);
}

/** The whole folder is watched, since a file's own name may not be a valid glob. */
function watch(file: string, onChange: () => void): vscode.Disposable {
  const folder = vscode.Uri.file(path.dirname(file));
  const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(folder, "*"));
  const ifWatched = (changed: vscode.Uri) => isSame(changed, vscode.Uri.file(file)) && onChange();
  watcher.onDidChange(ifWatched);
  watcher.onDidCreate(ifWatched);
  watcher.onDidDelete(ifWatched);
  return watcher;
}
