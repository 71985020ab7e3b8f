/** VS Code draws only the start of a long line. After a jump past that, it shows unrelated text. */

import * as vscode from "vscode";
import { looksLikeSpec } from "./spec-files";

const FORMATTED_LANGUAGES = ["treespec", "json", "jsonc"];
const FORMAT = "Format Document";

/** Covers every way to jump: the outline, Problems, go to definition and our own view. */
export function watchForJumpsOutOfSight(): vscode.Disposable {
  return vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
    if (kind === vscode.TextEditorSelectionChangeKind.Command) {
      void tellIfOutOfSight(textEditor);
    }
  });
}

export async function tellIfOutOfSight(editor: vscode.TextEditor): Promise<void> {
  const { document, selection, visibleRanges } = editor;
  const settings = vscode.workspace.getConfiguration("editor", document);
  const drawn = settings.get("stopRenderingLineAfter", 10_000);
  // Alt+Z changes no setting, but only a wrapped line can be cut by the top of the editor.
  const isWrapped = settings.get("wordWrap") !== "off" || !!visibleRanges[0]?.start.character;
  if (drawn < 0 || selection.start.character < drawn || isWrapped || !looksLikeSpec(document)) {
    return;
  }
  const cause = `This place is past the ${drawn.toLocaleString("en")} characters that VS Code draws of a line, so the editor shows other text.`;
  if (!FORMATTED_LANGUAGES.includes(document.languageId) || isInLongString(editor, drawn)) {
    void vscode.window.showInformationMessage(`${cause} View: Toggle Word Wrap shows it.`);
  } else if (await vscode.window.showInformationMessage(`${cause} Format it?`, FORMAT)) {
    await formatAndReturn(await vscode.window.showTextDocument(document, editor.viewColumn));
  }
}

/** Formatting never breaks a string, such as the `data_spec` of an index. */
function isInLongString({ document, selection }: vscode.TextEditor, drawn: number): boolean {
  const { line, character } = selection.start;
  const before = document.lineAt(line).text.slice(character - drawn, character);
  return !/(?<!\\)"/.test(before);
}

/** Selects the same text afterwards, which is found by counting the characters that are no space. */
async function formatAndReturn(editor: vscode.TextEditor): Promise<void> {
  const { document, selection } = editor;
  const oldText = document.getText();
  const countBefore = (position: vscode.Position) =>
    withoutSpace(oldText.slice(0, document.offsetAt(position))).length;
  const [first, last] = [countBefore(selection.start), countBefore(selection.end) - 1];
  await vscode.commands.executeCommand("editor.action.formatDocument");
  const newText = document.getText();
  if (newText !== oldText && withoutSpace(newText) === withoutSpace(oldText)) {
    const start = offsetOfNonSpace(newText, first);
    const end = last < first ? start : offsetOfNonSpace(newText, last) + 1;
    editor.selection = new vscode.Selection(document.positionAt(start), document.positionAt(end));
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenter);
  }
}

function withoutSpace(text: string): string {
  return text.replace(/\s+/g, "");
}

function offsetOfNonSpace(text: string, number: number): number {
  let left = number;
  for (const word of text.matchAll(/\S+/g)) {
    if (left < word[0].length) {
      return word.index + left;
    }
    left -= word[0].length;
  }
  return text.length;
}
