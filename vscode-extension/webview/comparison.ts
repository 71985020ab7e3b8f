/** The page that lists how the structures of two files differ. */

import type { Comparison } from "../src/view/protocol";
import { badge, button, count, element, tableCard } from "./elements";
import { tell } from "./host";

const LISTS_ALL = "treespec diff";
const TONES = { breaking: "error", "possibly breaking": "warning", compatible: "good" } as const;

export function comparisonPage(
  oldName: string,
  newName: string,
  comparison: Comparison,
): HTMLElement {
  const { changes, notCompared, moves } = comparison;
  return element(
    "main",
    "",
    element(
      "header",
      "",
      element("h1", "", oldName, element("span", "muted", " → "), newName),
      ...verdicts(comparison),
      button("secondary", "Swap Old and New", () => tell({ kind: "swap" })),
    ),
    tableCard("Changes", changes, LISTS_ALL, ({ verdict, verdictText, where, message }) => [
      badge(TONES[verdict], verdictText),
      element("div", "", element("div", "code", where), element("div", "", message)),
    ]),
    tableCard("Not compared", notCompared, LISTS_ALL, (text) => [
      badge("warning", "not compared"),
      text,
    ]),
    tableCard("Leaves that move", moves, LISTS_ALL, ({ oldIndex, newIndex, where }) => [
      element("span", "code", `${oldIndex} → ${newIndex}`),
      element("span", "code", where),
    ]),
  );
}

function verdicts(comparison: Comparison): HTMLElement[] {
  const { breakingCount, possiblyBreakingCount, changes, hasLeaves } = comparison;
  const found = [];
  if (breakingCount) {
    found.push(badge("error", count(breakingCount, "breaking change")));
  }
  if (possiblyBreakingCount) {
    found.push(badge("warning", count(possiblyBreakingCount, "possibly breaking change")));
  }
  const same = `The ${hasLeaves ? "signatures" : "structures"} are the same`;
  return found.length > 0 ? found : [badge("good", changes.total ? "Compatible" : same)];
}
