/** The structure view and the comparison. */

import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import type { Locator } from "playwright-core";
import { corpus, dict, LEAF, list, node, spec } from "./samples";
import { eventually, Workbench, which } from "./workbench";

const MARKUP = ['<img src="x"><script>0</script>', "[a](command:b) `c` **d**", "e\x1b[31m\nf"];

describe("the views", () => {
  const code = new Workbench();
  const layers = list(Array(50_000).fill(dict({ weight: LEAF, bias: LEAF })));

  before(async () => {
    code.putOnPath("treespec", which("treespec"));
    code.write("kwargs.pt2", corpus("pt2/kwargs.pt2"));
    code.write("dataclass.pt2", corpus("pt2/dataclass.pt2"));
    code.write("modèle 1.PTE", corpus("other/executorch.pte"));
    code.write("cut.pt2", corpus("pt2/kwargs.pt2").subarray(0, 4000));
    code.write("old.treespec", spec(dict({ image: LEAF, label: list([]), mask: LEAF })));
    code.write("new.treespec", spec(dict({ mask: LEAF, label: list([]), image: LEAF })));
    code.write("big.treespec", spec(dict({ layers }), 1));
    code.write(
      "markup.treespec",
      spec(dict(Object.fromEntries(MARKUP.map((text) => [text, node(text, null, [LEAF])])))),
    );
    await code.start();
  });
  afterEach(() => code.closeEditors());
  after(() => code.stop());

  const card = (name: string) => code.view.getByRole("region", { name, exact: true });

  async function showStructure(name: string): Promise<Locator> {
    await code.open(name);
    await code.run("Treespec: Show Structure");
    await card("Structure").getByRole("treeitem").first().waitFor();
    return card("Structure");
  }

  /** Each row as the texts of its parts. */
  async function expectRows(rows: Locator, expected: string[]): Promise<void> {
    await eventually(async () => {
      const texts = await rows.allInnerTexts();
      assert.deepEqual(
        texts.map((text) => text.trim().replace(/\s+/g, " ")),
        expected,
      );
    });
  }

  test("a .pt2 opens as its signatures", async () => {
    await code.open("kwargs.pt2");
    await expectRows(card("Inputs").getByRole("row"), [
      "# Leaf Dtype Shape Value",
      "0 x float32 [2, 3]",
      "1 pair[0] float32 [2, 3]",
      "2 pair[1] float32 [2, 3]",
      "3 opts['scale'] 2.0",
      "4 opts['name'] 'a'",
      "5 mask float32 [2, 3]",
      "6 bias None",
    ]);
    await card("Outputs").getByRole("treeitem", { name: "['stats']" }).click();
    await expectRows(card("Outputs").getByRole("treeitem"), [
      "dict 2 items #0–3",
      "['logits'] float32[2, 2] #0",
      "['stats'] tuple 3 items #1–3",
    ]);
    await code.view.getByText("No problems").waitFor();
  });

  test("a .pte opens too, whatever its name", async () => {
    await code.open("modèle 1.PTE");
    await expectRows(card("Outputs").getByRole("row"), [
      "# Leaf Dtype Shape",
      "0 output['y'] float32 [2]",
      "1 output['z'] float32 [2]",
    ]);
  });

  test("a damaged archive says so, and is read again when it is replaced", async () => {
    await code.open("cut.pt2");
    await card("Problems").getByText("unreadable-file").waitFor();
    code.write("cut.pt2", corpus("pt2/kwargs.pt2"));
    await card("Inputs").getByText("7 leaves").waitFor();
    assert.equal(await card("Problems").count(), 0);
  });

  test("the needed types follow the workspace's Python, and link to it", async () => {
    await code.open("dataclass.pt2");
    const statuses = card("Types needed to load it").locator(".badge");
    await expectRows(statuses, ["unregistered", "unregistered"]);
    await card("Problems").getByText("nothing registers 'demo.Batch'").waitFor();
    code.write("demo_types.py", corpus("demo_types.py"));
    await expectRows(statuses, ["registered", "registered"]);
    await code.view.getByRole("button", { name: "demo.Batch" }).click();
    await code.page.locator(".tab.active", { hasText: "demo_types.py" }).waitFor();
  });

  test("the tree works by keyboard", async () => {
    await code.open("kwargs.pt2");
    const tree = card("Inputs").getByRole("tree");
    const selected = tree.getByRole("treeitem", { selected: true });
    await selected.waitFor();
    const steps: [string, string, number][] = [
      ["End", "bias None #6", 12],
      ["ArrowLeft", "kwargs dict 3 items #3–6", 12],
      ["ArrowLeft", "kwargs dict 3 items #3–6", 7],
      ["ArrowRight", "kwargs dict 3 items #3–6", 12],
      ["ArrowRight", "opts dict 2 items #3–4", 12],
      ["Space", "opts dict 2 items #3–4", 10],
      ["ArrowDown", "mask float32[2, 3] #5", 10],
      ["Home", "tuple 2 items #0–6", 10],
    ];
    for (const [key, row, rowCount] of steps) {
      await tree.press(key);
      await expectRows(selected, [row]);
      await eventually(async () =>
        assert.equal(await tree.getByRole("treeitem").count(), rowCount),
      );
    }
    await tree.press("Tab");
    await card("Inputs").locator('[role="grid"]:focus').waitFor();
  });

  test("beside a text, the view jumps to a node and follows edits", async () => {
    const structure = await showStructure("old.treespec");
    await structure.getByRole("treeitem", { name: "['label']" }).dblclick();
    await eventually(async () => assert.equal(await code.selectedText(), JSON.stringify(list([]))));
    await code.page.evaluate(
      `navigator.clipboard.writeText(${JSON.stringify(JSON.stringify(list([LEAF])))})`,
    );
    await code.page.keyboard.press("Control+V");
    await expectRows(structure.getByRole("row"), [
      "# Leaf",
      "0 ['image']",
      "1 ['label'][0]",
      "2 ['mask']",
    ]);
  });

  test("100,000 leaves can be reached and filtered, and few are drawn", async () => {
    const structure = await showStructure("big.treespec");
    await structure.getByText("100,000 leaves").waitFor();
    const [tree, grid] = [structure.getByRole("tree"), structure.getByRole("grid")];
    await grid.getByRole("row", { selected: true }).waitFor();
    await grid.press("End");
    await expectRows(grid.getByRole("row", { selected: true }), [
      "99999 ['layers'][49999]['bias']",
    ]);
    await tree.getByRole("treeitem", { name: "['layers']" }).locator(".twistie").click();
    await tree.getByRole("treeitem", { name: "[0]" }).waitFor();
    await tree.press("End");
    await expectRows(tree.getByRole("treeitem", { selected: true }), [
      "[49999] dict 2 items #99998–99999",
    ]);
    assert((await structure.locator(".row").count()) < 100);
    await structure.getByRole("searchbox").fill("[31415]");
    await expectRows(grid.getByRole("row"), [
      "# Leaf",
      "62830 ['layers'][31415]['weight']",
      "62831 ['layers'][31415]['bias']",
    ]);
  });

  test("markup and control characters in keys and names stay text", async () => {
    const structure = await showStructure("markup.treespec");
    const shown = [MARKUP[0] ?? "", MARKUP[1] ?? "", "e\\x1b[31m\\nf"];
    for (const place of [
      structure.getByRole("tree"),
      structure.getByRole("grid"),
      card("Problems"),
      card("Types needed to load it"),
    ]) {
      for (const text of shown) {
        await place.getByText(text).first().waitFor();
      }
    }
    assert.equal(await code.view.locator("main :is(img, script, a, strong)").count(), 0);
  });

  test("the page's policy lets no markup in", async () => {
    const structure = await showStructure("old.treespec");
    const policy = await code.view
      .locator('meta[http-equiv="Content-Security-Policy"]')
      .getAttribute("content");
    assert.match(policy ?? "", /^default-src 'none'; script-src 'nonce-[^']+';/);
    assert.doesNotMatch(policy ?? "", /unsafe|http/);
    await assert.rejects(
      structure.evaluate((section) => section.insertAdjacentHTML("beforeend", "<b></b>")),
      /TrustedHTML/,
    );
  });

  test("two files are compared, in either direction", async () => {
    await code.open("new.treespec");
    await code.run("Treespec: Compare Structure with Another File");
    await code.page
      .locator(".quick-input-list .monaco-list-row", { hasText: "old.treespec" })
      .click();
    await card("Changes").getByText("leaves 0 and 1 trade places").waitFor();
    await expectRows(card("Leaves that move").getByRole("row"), [
      "0 → 1 ['image']",
      "1 → 0 ['mask']",
    ]);
    await code.view.getByRole("button", { name: "Swap Old and New" }).click();
    await expectRows(card("Leaves that move").getByRole("row"), [
      "0 → 1 ['mask']",
      "1 → 0 ['image']",
    ]);
  });
});
