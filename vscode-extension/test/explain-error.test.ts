/** Explain Error: which text it reads, where it shows the answer, and where that leads. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import * as path from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { SHOP } from "./samples";
import { eventually, Workbench, which } from "./workbench";

const UNREGISTERED = "NotImplementedError: Deserializing shop.Batch in pytree is not registered.\n";
const data = (name: string) => readFileSync(path.resolve(__dirname, "../../tests/data", name));
const OF_JAX = data("logs/jax-dict-key-a.log").toString();

describe("Explain Error", () => {
  const code = new Workbench();
  const copy = (text: string) =>
    code.page.evaluate(`window.focus(); navigator.clipboard.writeText(${JSON.stringify(text)})`);

  before(async () => {
    code.putOnPath("treespec", which("treespec"));
    code.write("shop.py", SHOP);
    code.write("error.log", UNREGISTERED);
    await code.start({
      settings: { "terminal.integrated.gpuAcceleration": "off" },
      env: { SHELL: which("bash"), HOME: code.root },
    });
  });
  afterEach(() => code.closeEditors());
  after(() => code.stop());

  test("it takes the selection, and leads to the registration", async () => {
    await code.open("error.log");
    await code.page.keyboard.press("Control+A");
    await code.run("Treespec: Explain Error");
    await code.view.getByText("import shop").first().waitFor();
    await code.view.getByText("Read from the selection in error.log.").waitFor();
    await code.view.getByRole("link", { name: /shop\.py:\d+/ }).click();
    await code.page.locator(".tab.active", { hasText: "shop.py" }).waitFor();
    assert.equal(await code.page.locator(".editor-group-container").count(), 2);
  });

  test("without a selection it takes the clipboard, and says when it knows nothing", async () => {
    await copy(OF_JAX);
    await code.run("Treespec: Explain Error");
    await code.view.getByText("dict lacks 'gate'").waitFor();
    await code.view.getByText("Read from the clipboard.").waitFor();
    assert.equal(await code.view.getByText("import shop").count(), 0);
    await copy("Hello");
    await code.run("Treespec: Explain Error");
    await code.notification(/Treespec cannot explain this.*It read the clipboard/).waitFor();
    await code.run("Notifications: Clear All Notifications");
  });

  test("it finds the model, and offers the failing line", async () => {
    code.write("dyn.pte", data("pte/dyn.pte"));
    const script = code.write("serve.py", 'method = load("dyn.pte")\nmethod.execute(inputs)\n');
    const frames = `Traceback (most recent call last):\n  File "${script}", line 2, in <module>\n`;
    await copy(frames + data("logs/executorch/constant.log"));
    await code.run("Treespec: Explain Error");
    await code.view.getByText("The model is taken to be dyn.pte").waitFor();
    await code.screenshot("explain-model");
    await code.view.getByRole("link", { name: "Go to the failing line: serve.py:2" }).click();
    await code.page.locator('[id="status.editor.selection"]', { hasText: "Ln 2," }).waitFor();
  });

  test("four runs share one pane, and text from the log stays text", async () => {
    await code.open("shop.py");
    for (const key of ["a", "b", "c", "<img>[x](command:y)"]) {
      await copy(`Error: PyTreeDef({'${key}': *}) != PyTreeDef({})`);
      await code.run("Treespec: Explain Error");
      await code.view.getByText(`lacks '${key}'`).waitFor();
    }
    assert.equal(await code.page.locator(".editor-group-container").count(), 2);
    assert.equal(await code.page.locator(".tabs-container .tab").count(), 2);
    assert.equal(await code.view.locator("img, a").count(), 0);
  });

  test("the terminal's selection wins over the clipboard, and its menu has the command", async () => {
    await copy(OF_JAX);
    await code.run("Terminal: Create New Terminal");
    const rows = code.page.locator(".terminal-wrapper.active .xterm-rows");
    await rows.getByText(/[$#]/).waitFor();
    await code.page.keyboard.type('echo "$(<error.log)"\n');
    await rows.getByText("Deserializing").waitFor();
    await code.run("Terminal: Select All");
    await code.run("Treespec: Explain Error");
    await code.view.getByText("Read from the terminal's selection.").waitFor();
    await code.view.getByText("import shop").first().waitFor();
    assert.equal(await code.clipboard(), OF_JAX);

    await code.closeEditors();
    await code.run("Terminal: Select All");
    await code.page.locator(".terminal-wrapper.active .xterm-screen").click({ button: "right" });
    const item = code.page.getByRole("menuitem", { name: "Explain Error with Treespec" });
    // A menu ignores a click in its first moments.
    await eventually(async () => {
      await item.click({ timeout: 5000 });
      await item.waitFor({ state: "detached", timeout: 2000 });
    });
    await code.view.getByText("Read from the terminal's selection.").waitFor();
    await code.screenshot("explain-terminal");
  });
});
