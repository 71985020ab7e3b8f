/** The language server's features, as VS Code shows them. */

import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { corpus, dict, LEAF, list, record, SHOP, spec } from "./samples";
import { eventually, Workbench, which } from "./workbench";

describe("editing a spec", () => {
  const code = new Workbench();
  const pair = dict({ pair: list([LEAF, LEAF]) });

  before(async () => {
    code.putOnPath("treespec", which("treespec"));
    code.write("shop.py", SHOP);
    code.write("typo.json", spec(dict({ "😀": record("shop.Bacth") })));
    code.write("batch.treespec", spec(dict({ batch: record("shop.Batch") })));
    code.write("cart.treespec.json", spec(record("shop.Cart"), 2));
    code.write("comma.json", spec(pair).replace("[1,", "[1 "));
    code.write("comma.treespec", spec(pair).replace("[1,", "[1 "));
    code.write("pair.json", spec(pair));
    code.write("pair.treespec.json", spec(pair));
    code.write("index.json", corpus("litdata/nested/index.json"));
    code.write(
      "turbine.mlir",
      corpus("other/turbine.mlir").toString().replace("builtins.list", "builtins.lsit"),
    );
    await code.start();
    await code.run("View: Focus Problems");
  });
  afterEach(() => code.closeEditors());
  after(() => code.stop());

  async function expectProblems(...patterns: RegExp[]): Promise<void> {
    await eventually(async () => {
      const problems = await code.problems();
      assert.equal(problems.length, patterns.length, problems.join("\n"));
      for (const [index, pattern] of patterns.entries()) {
        assert.match(problems[index] ?? "", pattern);
      }
    });
  }

  /** The menu lists what it had when it opened, so it is opened until the action is in it. */
  async function applyAction(command: string, title: string | RegExp): Promise<void> {
    await eventually(async () => {
      await code.page.keyboard.press("Escape");
      await code.run(command);
      await code.page
        .locator(".action-widget .monaco-list-row", { hasText: title })
        .waitFor({ timeout: 5000 });
    });
    await eventually(async () => {
      const focused = await code.page
        .locator(".action-widget .monaco-list-row.focused")
        .allTextContents();
      if (!focused.some((text) => text.match(title))) {
        await code.page.keyboard.press("ArrowDown");
        assert.fail(`${title} is not chosen yet`);
      }
    });
    await code.page.keyboard.press("Enter");
  }

  async function expectHover(name: string, text: string, pattern: RegExp): Promise<void> {
    await code.moveTo(name, text);
    await eventually(async () => {
      await code.page.keyboard.press("Escape");
      await code.run("Show or Focus Hover");
      await code.page
        .locator(".monaco-hover:not(.hidden)", { hasText: pattern })
        .waitFor({ timeout: 5000 });
    });
  }

  test("a misspelt type gets a squiggle and a Problems entry, and a quick fix mends it", async () => {
    await code.open("typo.json");
    await code.page.locator(".squiggly-error").waitFor();
    const column = spec(dict({ "😀": record("shop.Bacth") })).indexOf("shop.Bacth") + 1;
    await expectProblems(
      new RegExp(
        `nothing registers 'shop.Bacth'.*treespec.*unregistered-type.*Ln 1, Col ${column}\\]`,
      ),
    );
    assert.match(await code.status.innerText(), /treespec \d\S* \(PATH\)/);

    await code.moveTo("typo.json", "shop.Bacth");
    await applyAction("Quick Fix...", "Change to 'shop.Batch'");
    await expectProblems();
    await code.page.keyboard.press("Control+A");
    assert.equal(await code.selectedText(), spec(dict({ "😀": record("shop.Batch") })));
  });

  test("hover gives a node's structure and its type's origin", async () => {
    await code.open("batch.treespec");
    await expectHover(
      "batch.treespec",
      "shop.Batch",
      /shop\.Batch\(tokens=\*,\smask=\*\).*shop\.py:18/s,
    );
  });

  test("hover works inside the escaped spec of an index", async () => {
    await code.open("index.json");
    await expectHover("index.json", "builtins.dict", /leaves/i);
  });

  test("go to definition opens the registration", async () => {
    await code.open("batch.treespec");
    await code.moveTo("batch.treespec", "shop.Batch");
    await code.run("Go to Definition");
    await code.page.locator(".tab.active", { hasText: "shop.py" }).waitFor();
    await code.page.locator('[id="status.editor.selection"]', { hasText: "Ln 18," }).waitFor();
  });

  test("the squiggle clears when a registration is typed, and when one is saved", async () => {
    const registration = 'torch.export.register_dataclass(Cart, serialized_type_name="shop.Cart")';
    await code.open("cart.treespec.json");
    await expectProblems(/nothing registers 'shop.Cart'/);
    await code.open("shop.py");
    await code.page.keyboard.press("Control+End");
    await code.page.keyboard.insertText(registration);
    await code.open("cart.treespec.json");
    await expectProblems();

    await code.open("shop.py");
    await code.run("View: Revert and Close Editor");
    await code.page.locator(".squiggly-error").waitFor();
    code.write("shop.py", `${SHOP}${registration}\n`);
    await code.page.locator(".squiggly-error").waitFor({ state: "detached" });
    await expectProblems();
  });

  test("a syntax error is listed once, by VS Code or by the server", async () => {
    await code.open("comma.json");
    await expectHover("comma.json", "builtins.list", /\[\*,\s\*\]/);
    await expectProblems(/Expected comma.*json/);
    await code.closeEditors();
    await code.open("comma.treespec");
    await expectProblems(/treespec.*invalid-json/);
  });

  for (const [name, language] of [
    ["pair.json", "JSON"],
    ["pair.treespec.json", "Treespec"],
  ] as const) {
    test(`${name} is ${language}, and formats without a dialog`, async () => {
      await code.open(name);
      await code.page.locator('[id="status.editor.mode"]', { hasText: language }).waitFor();
      await expectHover(name, "builtins.list", /\[\*,\s\*\]/);
      await code.run("Format Document");
      await code.page.locator(".tab.active.dirty").waitFor();
      assert.equal(await code.page.locator(".monaco-dialog-box").count(), 0);
    });
  }

  test("type names, keys and literals are highlighted apart", async () => {
    await code.open("cart.treespec.json");
    const classOf = (text: string) =>
      code.editorText.locator("span > span", { hasText: text }).first().getAttribute("class");
    await eventually(async () => {
      const classes = await Promise.all(
        ["shop.Cart", "children_spec", "tokens", "null"].map(classOf),
      );
      assert.equal(new Set(classes.map((names) => names?.split(" ")[0])).size, 4);
    });
  });

  test("a spec in MLIR is checked", async () => {
    await code.open("turbine.mlir");
    await expectProblems(/nothing registers 'builtins.lsit'/);
  });

  test("an action copies the structure as Python", async () => {
    await code.open("pair.treespec.json");
    await code.moveTo("pair.treespec.json", "builtins.dict");
    await applyAction("Refactor...", /Copy/);
    await eventually(async () => assert.match(await code.clipboard(), /\{'pair': \[/));
  });
});
