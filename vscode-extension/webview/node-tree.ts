/** The collapsible tree of one spec. The server lays it out, given the folds that the user made. */

import type { Fold, NodePath, NodeRow } from "../src/view/protocol";
import { badge, clipped, clippedFromStart, element } from "./elements";
import { ask } from "./host";
import { PagedList, type RowSource } from "./paged-list";

export type Jump = (path: NodePath, event: MouseEvent | KeyboardEvent) => void;

const DEEPEST_INDENT = 24;
const WIDEST_PART = 30;

export class NodeTree implements RowSource<NodeRow> {
  readonly list = new PagedList(this);
  /** Without it, as in a binary file, activating a node folds it. */
  jump: Jump | undefined;

  private readonly folds = new Map<string, Fold>();

  constructor(private readonly spec: number) {
    this.list.root.role = "tree";
  }

  async fetch(start: number, count: number) {
    const folds = [...this.folds.values()];
    const page = await ask("nodes", { spec: this.spec, start, count, folds });
    this.list.setLeastWidth(Math.max(0, ...page.items.map(leastWidth)));
    return page;
  }

  draw(row: NodeRow): HTMLElement {
    const line = element(
      "div",
      "row node",
      element("span", "twistie"),
      row.key !== "" && clipped("key", row.key),
      row.type !== "" && clippedFromStart("type", row.type),
      row.severity && Object.assign(badge(row.severity, row.severity), { title: row.problem }),
      clipped("detail", row.detail),
      element("span", "leaves", row.leaves),
    );
    line.role = "treeitem";
    line.ariaLevel = String(row.level + 1);
    line.ariaPosInSet = String(row.position + 1);
    line.ariaSetSize = String(row.siblings);
    line.ariaExpanded = row.isOpen === null ? null : String(row.isOpen);
    line.style.setProperty("--depth", String(Math.min(row.level, DEEPEST_INDENT)));
    return line;
  }

  activate(row: NodeRow, event: MouseEvent | KeyboardEvent): void {
    const isOnTwistie = event.target instanceof Element && event.target.matches(".twistie");
    if (this.jump && !(isOnTwistie && row.isOpen !== null)) {
      this.jump(row.path, event);
    } else {
      this.toggle(row);
    }
  }

  pressKey(row: NodeRow, key: string): boolean {
    if (
      key === " " ||
      (key === "ArrowRight" && row.isOpen === false) ||
      (key === "ArrowLeft" && row.isOpen)
    ) {
      this.toggle(row);
    } else if (key === "ArrowRight" && row.isOpen) {
      this.list.moveTo(this.list.cursor + 1);
    } else if (key === "ArrowLeft" && row.parentRow !== null) {
      this.list.moveTo(row.parentRow);
    } else {
      return false;
    }
    return true;
  }

  private toggle({ path, isOpen }: NodeRow): void {
    if (isOpen !== null) {
      this.folds.set(path.join(), { path, isOpen: !isOpen });
      void this.list.reload();
    }
  }
}

/** In characters. Names may be clipped, but a dtype and a shape are always readable. */
function leastWidth({ level, key, type, detail, leaves, severity }: NodeRow): number {
  const names = Math.min(key.length + type.length, WIDEST_PART);
  const indent = 2 * Math.min(level, DEEPEST_INDENT);
  return (
    indent +
    names +
    (severity ? 10 : 0) +
    Math.min(detail.length, 2 * WIDEST_PART) +
    leaves.length +
    10
  );
}
