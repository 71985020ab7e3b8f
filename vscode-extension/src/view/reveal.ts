import * as vscode from "vscode";
import { tellIfOutOfSight } from "../long-lines";
import { isSame } from "./changes";
import type { Place } from "./protocol";

/** Selects a place in the editor that holds its file already, or else in one beside the view. */
export async function reveal(
  { uri, range: { start, end } }: Place,
  preserveFocus: boolean,
  columnOfView: vscode.ViewColumn | undefined,
): Promise<void> {
  const target = vscode.Uri.parse(uri);
  const groups = vscode.window.tabGroups.all;
  const holder = groups.find((group) =>
    group.tabs.some(
      ({ input }) => input instanceof vscode.TabInputText && isSame(input.uri, target),
    ),
  );
  const neighbour = groups.find((group) => group.viewColumn !== columnOfView);
  await vscode.commands.executeCommand("vscode.open", target, {
    viewColumn: (holder ?? neighbour)?.viewColumn ?? vscode.ViewColumn.Beside,
    selection: new vscode.Range(start.line, start.character, end.line, end.character),
    preserveFocus,
  });
  // An editor that opens with its selection reports no change of it.
  const editor = vscode.window.visibleTextEditors.find(({ document }) =>
    isSame(document.uri, target),
  );
  if (editor) {
    void tellIfOutOfSight(editor);
  }
}
