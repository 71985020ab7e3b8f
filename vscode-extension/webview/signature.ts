/** The card that shows how to call a file's programs, as `treespec signature` prints it. */

import type { Page } from "../src/view/protocol";
import { button, element, remainder } from "./elements";
import { tell } from "./host";

/** Each group's name is the class of its text. */
const TOKEN = new RegExp(
  [
    /(?<comment>#.*)/,
    /(?<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/,
    /(?<keyword>^(?:import|where|mutates)\b|->|\b(?:None|True|False)\b)/,
    /(?<callee>\b[A-Za-z_][\w./]*(?=\())/,
    /(?<dtype>\b[A-Za-z_]\w*(?=\[))/,
    /(?<number>\b\d+(?:\.\d+)?(?:e[-+]?\d+)?\b)/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gm",
);

export function signatureCard(lines: Page<string>): HTMLElement | null {
  if (lines.total === 0) {
    return null;
  }
  const text = lines.items.join("\n");
  const copy = button("secondary", "Copy", () => tell({ kind: "copy", text }));
  const code = element("pre", "code", ...highlighted(text));
  code.tabIndex = 0;
  const card = element(
    "section",
    "card signature",
    element("header", "", element("h2", "", "Signature"), copy),
    code,
    remainder(lines, "treespec signature"),
  );
  card.ariaLabel = "Signature";
  return card;
}

function* highlighted(text: string): Iterable<Node | string> {
  let end = 0;
  for (const token of text.matchAll(TOKEN)) {
    const [kind = ""] = Object.entries(token.groups ?? {}).find(([, part]) => part) ?? [];
    yield text.slice(end, token.index);
    yield element("span", kind, token[0]);
    end = token.index + token[0].length;
  }
  yield text.slice(end);
}
