/** Which Python environment the server reads for each folder's packages, and a way to choose it. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { resolvePath } from "./programs";
import type { PythonExtensions } from "./python-extension";

const SETTING = "environment";

export interface Environments {
  /** The Python extension's choice for the first folder. Only this one may run the server. */
  selectedInterpreter: string | undefined;
  /** For a document outside every folder. */
  python: string | null;
  pythonByFolder: Record<string, string | null>;
}

export async function findEnvironments(extensions: PythonExtensions): Promise<Environments> {
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri);
  const environmentOf = async (folder: vscode.Uri | undefined) => {
    const setting = vscode.workspace.getConfiguration("treespec", folder).get(SETTING, "").trim();
    return setting
      ? resolvePath(setting, folder?.fsPath)
      : ((await extensions.interpreterFor(folder)) ?? null);
  };
  const pairs = folders.map(async (folder) => [folder.fsPath, await environmentOf(folder)]);
  return {
    selectedInterpreter: await extensions.interpreterFor(folders[0]),
    python: await environmentOf(folders[0]),
    pythonByFolder: Object.fromEntries(await Promise.all(pairs)),
  };
}

/** Sets `treespec.environment` for the folder that holds `file`. Nothing is run. */
export async function chooseEnvironment(file: vscode.Uri | undefined): Promise<void> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const folder =
    (file && vscode.workspace.getWorkspaceFolder(file)) ??
    (folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0]);
  if (!folder && folders.length > 1) {
    return;
  }
  const root = folder?.uri.fsPath;
  const found = knownEnvironments(root).map((prefix) => {
    const isInFolder = root !== undefined && path.dirname(prefix) === root;
    const value = isInFolder ? path.basename(prefix) : prefix;
    return { label: path.basename(prefix), description: prefix, value };
  });
  const other = { label: "Enter a Path...", value: undefined };
  const automatic = {
    label: "Automatic",
    description: "the Python extension's interpreter, an active environment, or .venv",
    value: "",
  };
  const title = `Choose the Environment That Has the Packages${folder ? ` of ${folder.name}` : ""}`;
  const placeHolder = "A python setting in treespec.toml or pyproject.toml takes precedence";
  const choice = await vscode.window.showQuickPick([...found, other, automatic], {
    title,
    placeHolder,
    matchOnDescription: true,
  });
  const value = choice === other ? await askForPath(title, root) : choice?.value;
  if (value !== undefined) {
    const { WorkspaceFolder, Global } = vscode.ConfigurationTarget;
    await vscode.workspace
      .getConfiguration("treespec", folder)
      .update(SETTING, value || undefined, folder ? WorkspaceFolder : Global);
  }
}

function askForPath(title: string, root: string | undefined): Thenable<string | undefined> {
  return vscode.window.showInputBox({
    title,
    prompt: "The folder of a virtual or conda environment, or its interpreter",
    ignoreFocusOut: true,
    validateInput: (text) =>
      existsSync(resolvePath(text.trim(), root)) ? undefined : "There is no such file or folder.",
  });
}

/** Those in the workspace folder, the active ones, and those that conda and virtualenv keep. */
function knownEnvironments(root: string | undefined): string[] {
  const condaList = path.join(homedir(), ".conda", "environments.txt");
  const candidates = [
    ...(root ? foldersIn(root) : []),
    process.env.VIRTUAL_ENV ?? "",
    process.env.CONDA_PREFIX ?? "",
    ...(existsSync(condaList) ? readFileSync(condaList, "utf8").split(/\r?\n/) : []),
    ...foldersIn(process.env.WORKON_HOME ?? path.join(homedir(), ".virtualenvs")),
  ];
  return [...new Set(candidates)].filter(
    (prefix) =>
      path.isAbsolute(prefix) &&
      ["pyvenv.cfg", "conda-meta"].some((mark) => existsSync(path.join(prefix, mark))),
  );
}

function foldersIn(parent: string): string[] {
  return existsSync(parent) ? readdirSync(parent).map((name) => path.join(parent, name)) : [];
}
