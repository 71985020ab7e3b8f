/** The leaves of one spec in flat order, with what the file states about each. */

import type { LeafColumn, LeafRow, Spec } from "../src/view/protocol";
import { clipped, clippedFromStart, count, element, fill } from "./elements";
import { ask } from "./host";
import type { Jump } from "./node-tree";
import { PagedList, type RowSource } from "./paged-list";

const FEWEST_TO_FILTER = 17;
const TYPING_PAUSE_MS = 150;
const WIDEST_COLUMN = 40;
const NARROWEST_LABEL = 12;
const TITLES: Record<LeafColumn, string> = {
  dtype: "Dtype",
  shape: "Shape",
  encoding: "Encoding",
  value: "Value",
};

export class LeafTable implements RowSource<LeafRow> {
  private readonly heading = element("div", "row heading");
  private readonly filter = element("input", "");
  private readonly matches = element("span", "muted");
  private readonly toolbar = element("div", "toolbar", this.filter, this.matches);
  private readonly list = new PagedList(this, this.heading);
  readonly root = element("div", "leaf-table", this.toolbar, this.list.root);
  jump: Jump | undefined;

  private columns: LeafColumn[] = [];

  constructor(private readonly spec: number) {
    this.list.root.role = "grid";
    this.heading.role = "row";
    this.matches.role = "status";
    this.filter.type = "search";
    this.filter.placeholder = this.filter.ariaLabel = "Filter leaves by label";
    let timer: number | undefined;
    this.filter.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(() => {
        this.list.moveTo(0);
        void this.list.reload();
      }, TYPING_PAUSE_MS);
    });
  }

  show({ title, columns, leafCount }: Spec): void {
    this.columns = columns;
    this.root.hidden = leafCount === 0;
    this.toolbar.hidden = leafCount < FEWEST_TO_FILTER && this.filter.value === "";
    this.list.root.ariaLabel = `${title}: leaves`;
    fill(
      this.heading,
      ...cells("columnheader", ["#", "Leaf", ...columns.map((name) => TITLES[name])]),
    );
    void this.list.reload();
  }

  async fetch(start: number, length: number) {
    const query = this.filter.value.trim();
    const page = await ask("leaves", { spec: this.spec, start, count: length, query });
    this.matches.textContent = query && count(page.total, "match", "matches");
    this.list.root.ariaRowCount = String(page.total + 1);
    this.fitColumns(page.items);
    return page;
  }

  draw(row: LeafRow, index: number): HTMLElement {
    const texts = [String(row.number), row.label, ...this.columns.map((name) => row[name])];
    const line = element("div", "row", ...cells("gridcell", texts));
    line.role = "row";
    line.ariaRowIndex = String(index + 2);
    return line;
  }

  activate(row: LeafRow, event: MouseEvent | KeyboardEvent): void {
    this.jump?.(row.path, event);
  }

  /** The label gets what is left, because half a shape says nothing. */
  private fitColumns(rows: LeafRow[]): void {
    const widths = this.columns.map((name) => {
      const longest = Math.max(TITLES[name].length + 1, ...rows.map((row) => row[name].length));
      return Math.min(longest, WIDEST_COLUMN) + 0.5;
    });
    const digits = String(rows.at(-1)?.number ?? 0).length + 1;
    const tracks = [`${digits}ch`, "minmax(0, 1fr)", ...widths.map((width) => `${width}ch`)];
    this.root.style.setProperty("--columns", tracks.join(" "));
    const withGaps = [digits, NARROWEST_LABEL, ...widths].map((width) => width + 2);
    this.list.setLeastWidth(withGaps.reduce((sum, width) => sum + width));
  }
}

function cells(role: string, texts: string[]): HTMLElement[] {
  return texts.map((text, column) =>
    Object.assign((column === 1 ? clippedFromStart : clipped)("cell", text), { role }),
  );
}
