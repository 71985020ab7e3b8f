/** Findings and help in Python files, as VS Code shows them. */

import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { corpus } from "./samples";
import { eventually, Workbench, which } from "./workbench";

describe("a Python file that loads a model", () => {
  const code = new Workbench();

  before(async () => {
    code.putOnPath("treespec", which("treespec"));
    code.write("model.pt2", corpus("pt2/kwargs.pt2"));
    const load = 'import torch\n\nmodel = torch.export.load("model.pt2").module()\n';
    const call = `${load}model(x, pair, opts=opts, bias=None,`;
    code.write("serve.py", `${call} masks=mask)\n`);
    code.write("call.py", `${call} )\n`);
    code.write("typing.py", `${call} masks=mask)\n`);
    code.write("result.py", `${call} mask=mask)\n`.replace("\nmodel(", "\nout = model("));
    code.write("unknown.py", `${call} masks=mask)\n`.replace('"model.pt2"', "input()"));
    await code.start();
    await code.run("View: Focus Problems");
  });
  afterEach(() => code.closeEditors());
  after(() => code.stop());

  test("a misspelt keyword gets a squiggle, and a quick fix corrects it", async () => {
    await code.open("serve.py");
    await code.page.locator(".squiggly-warning").waitFor();
    await code.expectProblems(/the model has no keyword 'masks'.*call-mismatch/s);

    await code.moveTo("serve.py", "masks");
    await code.applyAction("Quick Fix", "Change to 'mask'");

    await code.expectProblems();
  });

  test("the path has the signature on hover, and its definition is the view", async () => {
    await code.open("serve.py");
    await code.expectHover("serve.py", "model.pt2", /forward\(.*mask:/s);

    await code.page.keyboard.press("Escape");
    await code.run("Go to Definition");

    await code.view.getByText("mask").first().waitFor();
  });

  test("inside the call there is signature help, and the missing keyword is offered", async () => {
    await code.open("call.py");
    await code.page.locator(".squiggly-warning").waitFor();
    await code.moveTo("call.py", " )");

    await eventually(async () => {
      await code.page.keyboard.press("Control+Shift+Space");
      await code.page
        .locator(".parameter-hints-widget .parameter.active", { hasText: "mask" })
        .waitFor({ timeout: 5000 });
    });
    await code.page.keyboard.press("Control+Space");

    await eventually(async () => {
      const rows = code.page.locator(".suggest-widget.visible .monaco-list-row");
      assert.match((await rows.allTextContents()).join(), /mask=/);
    });
  });

  test("a quote after the result offers its keys", async () => {
    await code.open("result.py");
    await code.expectHover("result.py", "out =", /logits/);
    await code.page.keyboard.press("Escape");
    await code.page.keyboard.press("Control+End");
    await code.page.keyboard.type("out['", { delay: 120 });
    await code.page
      .locator(".suggest-widget.visible .monaco-list-row", { hasText: "stats" })
      .waitFor();
  });

  test("on a load of an unknown path, an action names the model", async () => {
    await code.open("unknown.py");
    await code.moveTo("unknown.py", "load(");
    await code.applyAction("Quick Fix", /model\.pt2/);
    await code.expectProblems(/no keyword 'masks'/);
  });

  test("typing shows no new finding and hides no old one, until it pauses", async () => {
    await code.open("typing.py");
    await code.expectProblems(/'masks'/);
    const before = await code.problems();
    await code.page.keyboard.press("Control+End");
    await code.page.evaluate(`
      window.seen = new Set();
      new MutationObserver(() => seen.add(document.getElementById("status.problems").innerText.trim()))
        .observe(document.querySelector(".statusbar"), { subtree: true, childList: true, characterData: true });
    `);

    await code.page.keyboard.type("y = model(x, pair, opts=opts, mask=mask, bias=None)", {
      delay: 120,
    });

    assert.deepEqual(await code.problems(), before);
    assert.equal(await code.page.evaluate("seen.size"), 1);
    await code.page.keyboard.type("\nmodel(x)", { delay: 120 });
    await eventually(async () => assert.match((await code.problems()).join(), /Ln 6,/));
  });
});
