/** The page that lists how the structures of two files differ. */

import type { Comparison } from "../src/view/protocol";
import { badge, button, count, element, tableCard } from "./elements";
import { tell } from "./host";

const LISTS_ALL = "treespec diff --output-format json";

export function comparisonPage(
  oldName: string,
  newName: string,
  comparison: Comparison,
): HTMLElement {
  const { changes, moves } = comparison;
  return element(
    "main",
    "",
    element(
      "header",
      "",
      element("h1", "", oldName, element("span", "muted", " → "), newName),
      verdict(comparison),
      button("secondary", "Swap Old and New", () => tell({ kind: "swap" })),
    ),
    tableCard("Changes", changes, LISTS_ALL, ({ isBreaking, where, message }) => [
      isBreaking ? badge("error", "breaking") : badge("good", "compatible"),
      element("div", "", element("div", "code", where), element("div", "", message)),
    ]),
    tableCard("Leaves that move", moves, LISTS_ALL, ({ oldIndex, newIndex, where }) => [
      element("span", "code", `${oldIndex} → ${newIndex}`),
      element("span", "code", where),
    ]),
  );
}

function verdict({ breakingCount, changes }: Comparison): HTMLElement {
  if (breakingCount) {
    return badge("error", count(breakingCount, "breaking change"));
  }
  return badge("good", changes.total ? "Compatible" : "The structures are the same");
}
