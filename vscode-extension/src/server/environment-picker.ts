/** Sets `treespec.environment` for one workspace folder. Nothing is run. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Client } from "./client";
import { chosenEnvironment, originOf, projectUri } from "./environments";
import { resolvePath } from "./programs";
import type { Server } from "./server";

interface Choice extends vscode.QuickPickItem {
  /** What to store. It is empty for no choice, and missing where a path has to be asked for. */
  value?: string;
  isCurrent?: boolean;
}

export async function chooseEnvironment(server: Server, file?: vscode.Uri): Promise<void> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const folder =
    (file && vscode.workspace.getWorkspaceFolder(file)) ??
    (folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0]);
  if (!folder && folders.length > 1) {
    return;
  }
  const state = await server.whenSettled();
  if (state.kind !== "running") {
    return;
  }
  const isInFolder = file && vscode.workspace.getWorkspaceFolder(file);
  const project = projectUri(isInFolder ? file : folder?.uri);
  const read = await state.client.ask("environment", project, {});
  const origin = originOf(read, project);
  const known = knownEnvironments(folder?.uri.fsPath);
  const faults = await Promise.all(
    known.map((prefix) => state.client.ask("environmentFault", project, { path: prefix })),
  );
  const usable = known.filter((_, index) => !faults[index]);
  const title = `Choose the Environment That Has the Packages${folder ? ` of ${folder.name}` : ""}`;
  const choice = await vscode.window.showQuickPick(choicesFor(folder?.uri, usable), {
    title,
    placeHolder:
      read.origin === "setting"
        ? `No choice here counts until ${origin} is removed`
        : `Now from ${origin}: ${read.path}`,
    matchOnDescription: true,
  });
  const value = choice && (choice.value ?? (await askForPath(title, folder?.uri, state.client)));
  if (value !== undefined) {
    const { WorkspaceFolder, Global } = vscode.ConfigurationTarget;
    await vscode.workspace
      .getConfiguration("treespec", folder)
      .update("environment", value || undefined, folder ? WorkspaceFolder : Global);
  }
}

/** The current choice comes first, so that Enter alone changes nothing. */
function choicesFor(folder: vscode.Uri | undefined, found: string[]): Choice[] {
  const root = folder?.fsPath;
  const chosen = chosenEnvironment(folder);
  const prefixes = new Set([...(chosen ? [chosen] : []), ...found]);
  const choices: Choice[] = [...prefixes].map((prefix) => ({
    label: path.basename(prefix),
    description: prefix,
    value: path.dirname(prefix) === root ? path.basename(prefix) : prefix,
    isCurrent: prefix === chosen,
  }));
  // These two come before a list that may be long.
  choices.unshift(
    { label: "Enter a Path..." },
    {
      label: "Automatic",
      description: "the Python extension's interpreter, an active environment, or .venv",
      value: "",
      isCurrent: !chosen,
    },
  );
  const marked = choices
    .filter((choice) => choice.isCurrent)
    .map((choice) => ({ ...choice, label: `$(check) ${choice.label}`, detail: "Current choice" }));
  return [...marked, ...choices.filter((choice) => !choice.isCurrent)];
}

/** An empty answer is no answer. */
async function askForPath(
  title: string,
  folder: vscode.Uri | undefined,
  client: Client,
): Promise<string | undefined> {
  const faultOf = (text: string) =>
    client.ask("environmentFault", projectUri(folder), {
      path: resolvePath(text.trim(), folder?.fsPath),
    });
  const answer = await vscode.window.showInputBox({
    title,
    prompt: "The folder of a virtual or conda environment, or its interpreter",
    ignoreFocusOut: true,
    validateInput: (text) => (text.trim() ? faultOf(text) : undefined),
  });
  return answer?.trim() || undefined;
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
  return candidates.filter(
    (prefix) =>
      path.isAbsolute(prefix) &&
      ["pyvenv.cfg", "conda-meta"].some((mark) => existsSync(path.join(prefix, mark))),
  );
}

function foldersIn(parent: string): string[] {
  return existsSync(parent) ? readdirSync(parent).map((name) => path.join(parent, name)) : [];
}
