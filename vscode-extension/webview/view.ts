/** The webview's entry point. It shows a structure, a comparison, or why it can show neither. */

import type { Notice } from "../src/view/protocol";
import { comparisonPage } from "./comparison";
import { button, element } from "./elements";
import { ask, listen, tell } from "./host";
import { StructurePage } from "./structure";

const structure = new StructurePage();

listen(async (event) => {
  if (event.kind === "notice") {
    display(noticePage(event.notice));
  } else if (event.subject.kind === "structure") {
    display(structure.root);
    await structure.show(event.subject.name);
    restoreFocus();
  } else {
    const { name, oldName, oldUri } = event.subject;
    display(comparisonPage(oldName, name, await ask("compare", { oldUri })));
  }
});

// VS Code gives the focus to the page as a whole, where the arrow keys would do nothing.
let lastFocused: HTMLElement | undefined;
window.addEventListener("focus", () => setTimeout(restoreFocus));
document.addEventListener("focusin", ({ target }) => {
  if (target instanceof HTMLElement && target !== document.body) {
    lastFocused = target;
  }
});

function restoreFocus(): void {
  const isSelecting = document.getSelection()?.isCollapsed === false;
  if (document.hasFocus() && document.activeElement === document.body && !isSelecting) {
    const first = document.querySelector<HTMLElement>(".list");
    (lastFocused?.isConnected ? lastFocused : first)?.focus({ preventScroll: true });
  }
}

function display(page: HTMLElement): void {
  if (!page.isConnected) {
    const hadFocus = document.activeElement instanceof HTMLButtonElement;
    document.body.replaceChildren(page);
    if (hadFocus) {
      page.querySelector("button")?.focus();
    }
  }
}

function noticePage({ text, actions }: Notice): HTMLElement {
  const buttons = actions.map(({ title, command }) =>
    button(command === "treespec.showLog" ? "secondary" : "primary", title, () =>
      tell({ kind: "run", command }),
    ),
  );
  const message = element("p", "", text);
  message.role = "status";
  return element("main", "notice", message, element("div", "actions", ...buttons));
}
