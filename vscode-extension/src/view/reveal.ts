import * as vscode from "vscode";
import { isSame } from "./changes";
import type { Place } from "./protocol";

/** Selects a place in the editor that holds its file already, or else in one beside the view. */
export async function reveal(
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
