/** The page for one file: its signature, its needs, its problems, each spec and its types. */

import type { Baseline, Need, NeededType, Problem, Spec, Structure } from "../src/view/protocol";
import {
  badge,
  button,
  clipped,
  count,
  element,
  fill,
  linkTo,
  remainder,
  sentence,
  tableCard,
} from "./elements";
import { ask, tell } from "./host";
import { LeafTable } from "./leaf-table";
import { type Jump, NodeTree } from "./node-tree";
import { signatureCard } from "./signature";

const TONES = { registered: "good", conditional: "warning", unregistered: "error" } as const;

/** It is updated in place, so that folds, scrolling and the focus outlast an edit. */
export class StructurePage {
  private readonly title = element("h1", "");
  private readonly verdict = element("span", "verdict", element("span", "muted", "Reading…"));
  private readonly environment = element("div", "note");
  private readonly baseline = element("div", "note");
  private readonly signature = element("div", "");
  private readonly needs = element("div", "needs");
  private readonly problems = element("div", "problems");
  private readonly specs = element("div", "specs");
  private readonly moreSpecs = element("div", "");
  private readonly types = element("div", "");
  readonly root = element(
    "main",
    "",
    element("header", "", this.title, this.verdict),
    this.environment,
    this.baseline,
    this.signature,
    this.needs,
    this.problems,
    this.specs,
    this.moreSpecs,
    this.types,
  );

  private readonly cards: SpecCard[] = [];
  private shownFindings = "";

  constructor() {
    this.verdict.role = "status";
  }

  async show(name: string): Promise<void> {
    this.title.textContent = name;
    const structure = await ask("structure", {});
    const { specs, isText } = structure;
    for (const card of this.cards.splice(specs.items.length)) {
      card.root.remove();
    }
    specs.items.forEach((spec, number) => {
      if (number === this.cards.length) {
        const card = new SpecCard(number);
        this.cards.push(card);
        this.specs.append(card.root);
      }
      this.cards[number]?.show(spec, isText);
    });
    fill(this.moreSpecs, remainder(specs, "treespec show"));
    this.showFindings(structure);
  }

  private showFindings(structure: Structure): void {
    const { signature, hasExample, needs, baseline, problems, types, specs } = structure;
    const serialized = JSON.stringify({ ...structure, specs: specs.total });
    if (serialized === this.shownFindings) {
      return;
    }
    this.shownFindings = serialized;
    const tone = problems.items.some((problem) => problem.severity === "error")
      ? "error"
      : "warning";
    const clean = specs.total
      ? badge("good", "No problems")
      : badge("warning", "This file holds no treespec");
    fill(this.verdict, problems.total ? badge(tone, count(problems.total, "problem")) : clean);
    fill(this.environment, ...environmentParts(types.items));
    fill(this.baseline, ...(baseline ? baselineParts(baseline) : []));
    fill(this.signature, signatureCard(signature, hasExample));
    fill(this.needs, tableCard("Needs", needs, "treespec needs", needCells));
    fill(this.problems, tableCard("Problems", problems, "treespec check", problemCells));
    fill(this.types, tableCard("Types needed to load it", types, "treespec types", typeCells));
  }
}

class SpecCard {
  private readonly header = element("header", "");
  private readonly tree: NodeTree;
  private readonly table: LeafTable;
  readonly root: HTMLElement;

  constructor(private readonly number: number) {
    this.tree = new NodeTree(number);
    this.table = new LeafTable(number);
    this.root = element("section", "card spec", this.header, this.tree.list.root, this.table.root);
  }

  show(spec: Spec, isText: boolean): void {
    this.root.ariaLabel = spec.title;
    this.root.classList.toggle("jumps", isText);
    this.tree.jump = this.table.jump = isText ? this.jump : undefined;
    this.tree.list.root.ariaLabel = `${spec.title}: tree`;
    fill(
      this.header,
      element("h2", "", spec.title),
      clipped("muted", spec.caption),
      !spec.hasValidShape && badge("warning", "read in part"),
      element("span", "muted total", count(spec.leafCount, "leaf", "leaves")),
    );
    void this.tree.list.reload();
    this.table.show(spec);
  }

  /** As in VS Code's own lists, a click leaves the focus here, and Enter or a double click moves it. */
  private readonly jump: Jump = async (path, event) => {
    const place = await ask("locate", { spec: this.number, path });
    if (place) {
      tell({ kind: "reveal", place, keepFocus: event instanceof MouseEvent && event.detail < 2 });
    }
  };
}

function chooseEnvironment(): void {
  tell({ kind: "run", command: "treespec.chooseEnvironment" });
}

function environmentParts(types: NeededType[]) {
  const absent = [...new Set(types.flatMap((type) => type.absentLibrary ?? []))];
  if (absent.length === 0) {
    return [];
  }
  return [
    `This file needs ${absent.join(" and ")}, which the Python environment lacks.`,
    button("primary", "Choose Environment", chooseEnvironment),
  ];
}

function baselineParts({ tone, verdict, text, uri }: Baseline) {
  const compare = uri && button("link", "Compare", () => tell({ kind: "compare", oldUri: uri }));
  return [badge(tone, verdict), sentence("", text), compare];
}

function needCells({ label, text }: Need) {
  return [element("span", "muted", label), sentence("", text)];
}

function problemCells({ severity, message, help, rule, where, place, isMissingType }: Problem) {
  const choose = button("link", "Choose the Python environment", chooseEnvironment);
  const origin = element("div", "muted", linkTo(place, where), where && " · ", rule);
  if (isMissingType) {
    origin.append(" · ", choose);
  }
  return [
    badge(severity, severity),
    element("div", "", sentence("", message), help && sentence("muted", help), origin),
  ];
}

function typeCells({ name, status, origin, place, absentLibrary }: NeededType) {
  return [
    absentLibrary ? badge("warning", "not installed") : badge(TONES[status], status),
    element("div", "", element("div", "code", linkTo(place, name)), sentence("muted", origin)),
  ];
}
