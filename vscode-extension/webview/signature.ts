/** The card that shows how to call a file's programs, as `treespec signature` prints it. */

import type { Page } from "../src/view/protocol";
import { button, count, element, fill, remainder, sentence } from "./elements";
import { ask, tell } from "./host";

/** As many as a window of 800 pixels shows below the headings. */
const MOST_LINES = 24;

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

export function signatureCard(lines: Page<string>, hasExample: boolean): HTMLElement | null {
  if (lines.total === 0) {
    return null;
  }
  const text = lines.items.join("\n");
  const obstacle = element("p", "");
  obstacle.role = "alert";
  const copy = button("secondary", "Copy", () => tell({ kind: "copy", text }));
  const example = button("secondary", "Example", async () => {
    const answer = await ask("example", {});
    fill(obstacle, answer.obstacle && sentence("", answer.obstacle));
    if (answer.script) {
      tell({ kind: "openScript", text: answer.script });
    }
  });
  example.title = "Open a script that loads and calls this model";
  const code = element("pre", "code", ...shortened(lines.items));
  code.tabIndex = 0;
  const card = element(
    "section",
    "card signature",
    element("header", "", element("h2", "", "Signature"), hasExample && example, copy),
    obstacle,
    code,
    remainder(lines, "treespec signature"),
  );
  card.ariaLabel = "Signature";
  return card;
}

/**
 * Folds the middle of each long part (the imports, the inputs, the outputs), so that the start of
 * every part and the `where` line are in sight at once.
 */
function* shortened(lines: string[]): Iterable<Node | string> {
  const runs = runsOf(lines);
  const linesWith = (most: number) =>
    runs.reduce((sum, run) => sum + Math.min(run.length, most), 0);
  let longest = MOST_LINES;
  while (longest > 4 && linesWith(longest) > MOST_LINES) {
    longest--;
  }
  for (const run of runs) {
    const lineEnd = run === runs.at(-1) ? "" : "\n";
    if (run.length <= longest) {
      yield* highlighted(run.join("\n") + lineEnd);
      continue;
    }
    const hidden = run.slice(longest - 2, -1);
    const fold = button("link fold", `    … ${count(hidden.length, "more line")}`, () => {
      fold.parentElement?.focus({ preventScroll: true });
      fold.replaceWith(...highlighted(hidden.join("\n")));
    });
    yield* highlighted(`${run.slice(0, longest - 2).join("\n")}\n`);
    yield fold;
    yield* highlighted(`\n${run.at(-1)}${lineEnd}`);
  }
}

/** Indented lines that follow each other are one run, and so are imports and comments. */
function runsOf(lines: string[]): string[][] {
  const runs: string[][] = [];
  let previous: string | undefined;
  for (const line of lines) {
    const start = /^(?: |import |# )/.exec(line)?.[0];
    if (start && start === previous) {
      runs.at(-1)?.push(line);
    } else {
      runs.push([line]);
    }
    previous = start;
  }
  return runs;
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
