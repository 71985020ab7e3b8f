/** Builds elements. A string always becomes a text node, so nothing from a file is ever markup. */

import type { Page, Place } from "../src/view/protocol";
import { tell } from "./host";

type Child = Node | string | null | false;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  fill(made, ...children);
  return made;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

/** Text that may be cut short on the screen, and so has a tooltip. */
export function clipped(className: string, text: string): HTMLElement {
  const made = element("span", `clipped ${className}`, text);
  made.title = text;
  return made;
}

/** As `clipped`, for a path or a dotted name: it loses its start, since its end says more. */
export function clippedFromStart(className: string, text: string): HTMLElement {
  const made = clipped(`from-start ${className}`, text);
  fill(made, Object.assign(element("bdi", "", text), { dir: "ltr" }));
  return made;
}

/** A sentence of the server's, with its `code` set as code. What it quotes is left as it is. */
export function sentence(className: string, text: string): HTMLElement {
  const parts = text.split(/((?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]+`)/);
  const isCode = (part: string, index: number) => index % 2 === 1 && part.startsWith("`");
  return element(
    "div",
    className,
    ...parts.map((part, index) =>
      isCode(part, index) ? element("code", "", part.slice(1, -1)) : part,
    ),
  );
}

export function button(className: string, text: string, onClick: () => void): HTMLElement {
  const made = element("button", className, text);
  made.addEventListener("click", onClick);
  return made;
}

export function linkTo(place: Place | null, text: string): HTMLElement | string {
  return place
    ? button("link", text, () => tell({ kind: "reveal", place, keepFocus: false }))
    : text;
}

export function badge(tone: "good" | "warning" | "error", text: string): HTMLElement {
  return element("span", `badge ${tone}`, text);
}

export function count(number: number, noun: string, plural = `${noun}s`): string {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

/** Says how much of a list is left out, and which command lists all of it. */
export function remainder({ total, items }: Page<unknown>, command: string): HTMLElement | null {
  const left = (total - items.length).toLocaleString("en");
  return total > items.length
    ? element("p", "muted", `${left} more are not shown. See `, element("code", "", command), ".")
    : null;
}

/** A titled table of a list that is short enough to draw at once; nothing for an empty one. */
export function tableCard<Item>(
  title: string,
  list: Page<Item>,
  command: string,
  cells: (item: Item) => Child[],
): HTMLElement | null {
  if (list.total === 0) {
    return null;
  }
  const rows = list.items.map((item) =>
    element("tr", "", ...cells(item).map((cell) => element("td", "", cell))),
  );
  const card = element(
    "section",
    "card",
    element(
      "header",
      "",
      element("h2", "", title),
      element("span", "muted", list.total.toLocaleString("en")),
    ),
    element("div", "scroller", element("table", "", element("tbody", "", ...rows))),
    remainder(list, command),
  );
  card.ariaLabel = title;
  return card;
}
