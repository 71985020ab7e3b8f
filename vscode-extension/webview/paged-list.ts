/** A list of any length. It fetches and draws only the rows in sight, and works by keyboard. */

import type { Page } from "../src/view/protocol";
import { element } from "./elements";

export interface RowSource<Row> {
  fetch(start: number, count: number): Promise<Page<Row>>;
  draw(row: Row, index: number): HTMLElement;
  /** A click, or Enter. */
  activate(row: Row, event: MouseEvent | KeyboardEvent): void;
  /** Gives whether the key was used. */
  pressKey?(row: Row, key: string): boolean;
}

const ROW_HEIGHT = 22;
const ROWS_IN_SIGHT = 16;
const MARGIN_ROWS = 8;
const FETCHED_ROWS = 200;
// Browsers cap an element's height. Past this one, a pixel of scrolling stands for more than one.
const TALLEST = 8_000_000;

let listCount = 0;

export class PagedList<Row> {
  private readonly body = element("div", "rows");
  /** The element that scrolls and takes the focus. */
  readonly root = element("div", "list");
  total = 0;
  cursor = 0;

  private readonly id = `list-${++listCount}`;
  private held = { start: 0, rows: [] as Row[] };
  private drawn = new Map<number, HTMLElement>();
  private lastFetch = 0;
  private isFetching = false;

  constructor(
    private readonly source: RowSource<Row>,
    heading?: HTMLElement,
  ) {
    this.root.append(...(heading ? [heading] : []), this.body);
    this.root.tabIndex = 0;
    this.root.style.setProperty("--row-height", `${ROW_HEIGHT}px`);
    this.root.style.maxHeight = `${(ROWS_IN_SIGHT + (heading ? 1 : 0)) * ROW_HEIGHT}px`;
    this.root.addEventListener("scroll", () => this.draw());
    this.root.addEventListener("keydown", (event) => this.pressKey(event));
  }

  /** Fetches anew. The old rows stay until the new ones come, so that nothing flickers. */
  async reload(): Promise<void> {
    const fetch = ++this.lastFetch;
    const start = Math.max(0, Math.floor(this.offset / ROW_HEIGHT) - FETCHED_ROWS / 2);
    this.isFetching = true;
    const { total, items: rows } = await this.source.fetch(start, FETCHED_ROWS);
    if (fetch === this.lastFetch) {
      this.isFetching = false;
      this.held = { start, rows };
      this.total = total;
      this.cursor = Math.max(0, Math.min(this.cursor, total - 1));
      this.body.style.height = `${Math.min(total * ROW_HEIGHT, TALLEST)}px`;
      this.body.replaceChildren();
      this.drawn.clear();
      this.draw();
    }
  }

  /** In a pane narrower than this many characters, the list scrolls sideways. */
  setLeastWidth(characters: number): void {
    this.root.style.setProperty("--least-width", `${characters}ch`);
  }

  moveTo(index: number): void {
    this.cursor = Math.max(0, Math.min(index, this.total - 1));
    const top = this.cursor * ROW_HEIGHT;
    const lowest = top - (ROWS_IN_SIGHT - 1) * ROW_HEIGHT;
    this.root.scrollTop = Math.max(lowest, Math.min(this.offset, top)) / this.scale;
    this.draw();
    this.drawn.get(this.cursor)?.scrollIntoView({ block: "nearest" });
  }

  private get scale(): number {
    const inSight = ROWS_IN_SIGHT * ROW_HEIGHT;
    return Math.max(1, (this.total * ROW_HEIGHT - inSight) / (TALLEST - inSight));
  }

  /** How far down the rows are scrolled, at their true height. */
  private get offset(): number {
    return this.root.scrollTop * this.scale;
  }

  private row(index: number): Row | undefined {
    return this.held.rows[index - this.held.start];
  }

  private draw(): void {
    const top = Math.floor(this.offset / ROW_HEIGHT);
    const first = Math.max(0, top - MARGIN_ROWS);
    const end = Math.min(this.total, top + ROWS_IN_SIGHT + MARGIN_ROWS);
    const shift = this.root.scrollTop - this.offset;
    const drawn = new Map<number, HTMLElement>();
    for (let index = first; index < end; index++) {
      const row = this.row(index);
      if (row !== undefined) {
        const line = this.drawn.get(index) ?? this.drawRow(row, index);
        line.style.top = `${index * ROW_HEIGHT + shift}px`;
        line.ariaSelected = String(index === this.cursor);
        drawn.set(index, line);
      }
    }
    if (
      drawn.size !== this.drawn.size ||
      [...drawn.keys()].some((index) => !this.drawn.has(index))
    ) {
      this.body.replaceChildren(...drawn.values());
    }
    this.drawn = drawn;
    this.root.setAttribute("aria-activedescendant", drawn.get(this.cursor)?.id ?? "");
    if (drawn.size < end - first && !this.isFetching) {
      void this.reload();
    }
  }

  private drawRow(row: Row, index: number): HTMLElement {
    const line = this.source.draw(row, index);
    line.id = `${this.id}-${index}`;
    line.addEventListener("click", (event) => {
      this.moveTo(index);
      this.source.activate(row, event);
    });
    return line;
  }

  private pressKey(event: KeyboardEvent): void {
    if (event.altKey || event.ctrlKey || event.metaKey) {
      return;
    }
    const targets: Record<string, number> = {
      ArrowUp: this.cursor - 1,
      ArrowDown: this.cursor + 1,
      PageUp: this.cursor - ROWS_IN_SIGHT,
      PageDown: this.cursor + ROWS_IN_SIGHT,
      Home: 0,
      End: this.total - 1,
    };
    const target = targets[event.key];
    const row = this.row(this.cursor);
    if (target !== undefined) {
      this.moveTo(target);
    } else if (row !== undefined && event.key === "Enter") {
      this.source.activate(row, event);
    } else if (row === undefined || !this.source.pressKey?.(row, event.key)) {
      return;
    }
    event.preventDefault();
  }
}
