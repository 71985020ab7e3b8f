/** The Python environment that the editor names to the server for each folder's packages. */

import * as vscode from "vscode";
import type { ReadEnvironment } from "../view/protocol";
import { resolvePath } from "./programs";
import type { PythonExtensions } from "./python-extension";

export interface Environments {
  /** The Python extension's choice for the first folder. Only this one may run the server. */
  selectedInterpreter: string | undefined;
  /** For a document outside every folder. */
  python: string | null;
  pythonByFolder: Record<string, string | null>;
}

export async function findEnvironments(extensions: PythonExtensions): Promise<Environments> {
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri);
  const environmentOf = async (folder: vscode.Uri | undefined) =>
    chosenEnvironment(folder) ?? (await extensions.selectionFor(folder))?.environment ?? null;
  const pairs = folders.map(async (folder) => [folder.fsPath, await environmentOf(folder)]);
  return {
    selectedInterpreter: (await extensions.selectionFor(folders[0]))?.interpreter,
    python: await environmentOf(folders[0]),
    pythonByFolder: Object.fromEntries(await Promise.all(pairs)),
  };
}

/** The path in a folder's `treespec.environment`, if that is set. */
export function chosenEnvironment(folder: vscode.Uri | undefined): string | undefined {
  const setting = vscode.workspace.getConfiguration("treespec", folder).get("environment", "");
  return setting.trim() ? resolvePath(setting.trim(), folder?.fsPath) : undefined;
}

/** The workspace folder whose settings apply to a file. */
export function folderOf(file: vscode.Uri | undefined): vscode.Uri | undefined {
  const around = file && vscode.workspace.getWorkspaceFolder(file);
  return (around ?? vscode.workspace.workspaceFolders?.[0])?.uri;
}

/** What stands for the project of `file` in a request. An empty window has no project. */
export function projectUri(file: vscode.Uri | undefined): vscode.Uri {
  return (file?.scheme === "file" ? file : folderOf(file)) ?? vscode.Uri.parse("untitled:");
}

/** Where the choice of the environment that is read for `file` comes from, as a phrase. */
export function originOf(environment: ReadEnvironment, file: vscode.Uri | undefined): string {
  switch (environment.origin) {
    case "setting": {
      const settings = vscode.Uri.parse(environment.settingsUri ?? "");
      return `the python setting in ${vscode.workspace.asRelativePath(settings)}`;
    }
    case "editor":
      return chosenEnvironment(folderOf(file))
        ? "the setting treespec.environment"
        : "the Python extension";
    case "VIRTUAL_ENV":
    case "CONDA_PREFIX":
      return `the variable ${environment.origin}`;
    case "project":
      return "the project's folder";
    case "own":
      return "the server's installation, as no other was found";
  }
}
