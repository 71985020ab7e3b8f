/** The structure view and the comparison. */

import assert from "node:assert/strict";
import { renameSync, rmSync, symlinkSync } from "node:fs";
import * as path from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import type { Locator } from "playwright-core";
import { corpus, dict, example, LEAF, list, node, spec } from "./samples";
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
    code.write("line.treespec", spec(dict({ layers })));
    code.write("draft.treespec", spec(dict({ draft: LEAF })));
    code.write("draft.pt2", corpus("pt2/kwargs.pt2"));
    const index = JSON.parse(corpus("litdata/nested/index.json").toString());
    code.write(
      "index.json",
      JSON.stringify({ ...index, chunks: Array(200).fill(index.chunks[0]) }),
    );
    code.write("cache.pt2", corpus("hf_dynamo/model.pt2"));
    code.write("far.treespec", spec(dict({ first: list(Array(400).fill(LEAF)), far: list([]) })));
    code.write("sized.pt2", example("versions/v1.pt2"));
    code.write("notes.txt", "");
    for (const folder of ["../disk/run1", "../disk/run2", "v1", "v2"]) {
      code.write(`${folder}/model.pt2`, corpus("pt2/kwargs.pt2"));
    }
    symlinkSync("run1", path.join(code.root, "disk/latest"));
    symlinkSync("../disk/latest", path.join(code.workspace, "checkpoints"));
    await code.start();
  });
  afterEach(() => code.closeEditors());
  after(() => code.stop());

  const card = (name: string) => code.view.getByRole("region", { name, exact: true });

  const problemCount = (errors: string) =>
    code.page.locator('[id="status.problems"]', { hasText: new RegExp(`^\\s*${errors}\\s+0`) });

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

  test("the view leads with the command's signature, highlighted and ready to copy", async () => {
    await code.open("kwargs.pt2");
    await card("Signature").getByRole("button", { name: "Copy" }).click();
    const printed = code.treespec("signature", "kwargs.pt2").trimEnd();
    await eventually(async () => assert.equal(await code.clipboard(), printed));
    assert.equal(await code.view.locator("section").first().locator("pre").innerText(), printed);
    const colours = await card("Signature")
      .locator("pre, .callee, .dtype, .string")
      .evaluateAll((all) =>
        all.map((it) => it.ownerDocument.defaultView.getComputedStyle(it).color),
      );
    assert.equal(new Set(colours).size, 4);
  });

  test("beside Copy, Example opens the command's script", async () => {
    await code.open("kwargs.pt2");
    await card("Signature").getByRole("button", { name: "Example" }).click();
    await code.page.locator('[id="status.editor.mode"]', { hasText: "Python" }).waitFor();
    await code.page.locator(".monaco-editor.focused").waitFor();
    await code.screenshot("example");
    await code.page.keyboard.press("Control+A");
    assert.equal(await code.selectedText(), code.treespec("example", "kwargs.pt2"));
  });

  test("the needs stand under the signature", async () => {
    await code.open("kwargs.pt2");
    const printed = code.treespec("needs", "kwargs.pt2").trim().split("\n").slice(1);
    await expectRows(
      card("Needs").getByRole("row"),
      printed.map((line) => line.trim().replace(/\s+/g, " ")),
    );
    await card("Needs").getByText("loads on").waitFor();
    assert.equal(await code.view.locator("section").nth(1).getAttribute("aria-label"), "Needs");
  });

  test("a long signature is folded, so that its outputs and its end are in sight", async () => {
    await code.open("cache.pt2");
    const text = card("Signature").locator("pre");
    await text.getByText("logits=").waitFor();
    await code.screenshot("long-signature");
    const box = (await text.boundingBox()) ?? assert.fail();
    assert(box.y + box.height < 778, "it ends above the status bar");
    assert(await text.evaluate((pre) => pre.scrollHeight <= pre.clientHeight));
    const folds = text.getByRole("button", { name: /more lines/ });
    assert.equal(await folds.count(), 2);
    while ((await folds.count()) > 0) {
      await folds.first().click();
    }
    assert.equal(await text.innerText(), code.treespec("signature", "cache.pt2").trimEnd());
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
    await code.run("View: Focus Problems");
    await code.expectProblems(/treespec.*unreadable-file/);
    await code.run("View: Toggle Panel Visibility");
    code.write("cut.pt2", corpus("pt2/kwargs.pt2"));
    await card("Inputs").getByText("7 leaves").waitFor();
    assert.equal(await card("Problems").count(), 0);
  });

  test("the needed types follow the workspace's Python, and link to it", async () => {
    await code.open("dataclass.pt2");
    const statuses = card("Types needed to load it").locator(".badge");
    await expectRows(statuses, ["unregistered", "unregistered"]);
    await card("Problems").getByText("nothing registers 'demo.Batch'").waitFor();
    const faulty = card("Inputs")
      .getByRole("treeitem")
      .filter({ has: code.view.locator(".error") });
    assert.match(await faulty.innerText(), /demo\.Batch/);
    await problemCount("2").waitFor();
    code.write("demo_types.py", corpus("demo_types.py"));
    await problemCount("0").waitFor();
    await expectRows(statuses, ["registered", "registered"]);
    await code.view.getByRole("button", { name: "demo.Batch" }).click();
    await code.page.locator(".tab.active", { hasText: "demo_types.py" }).waitFor();
  });

  test("a new view works by keyboard at once", async () => {
    await code.open("kwargs.pt2");
    const tree = card("Inputs").getByRole("tree");
    const selected = tree.getByRole("treeitem", { selected: true });
    await selected.waitFor();
    await card("Inputs").locator('[role="tree"]:focus').waitFor();
    const steps: [string, string, number][] = [
      ["End", "bias None #6", 9],
      ["ArrowUp", "mask float32[2, 3] #5", 9],
      ["ArrowUp", "['name'] 'a' #4", 9],
      ["ArrowLeft", "opts dict 2 items #3–4", 9],
      ["ArrowLeft", "opts dict 2 items #3–4", 7],
      ["ArrowRight", "opts dict 2 items #3–4", 9],
      ["Space", "opts dict 2 items #3–4", 7],
      ["ArrowDown", "mask float32[2, 3] #5", 7],
      ["Home", "x float32[2, 3] #0", 7],
    ];
    for (const [key, row, rowCount] of steps) {
      await code.page.keyboard.press(key);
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

  test("after Enter has led to the text, the keys go on where they were", async () => {
    const structure = await showStructure("old.treespec");
    const selected = structure.getByRole("treeitem", { selected: true });
    await structure.locator('[role="tree"]:focus').waitFor();
    await code.page.keyboard.press("ArrowDown");
    await code.page.keyboard.press("Enter");
    await code.page.locator(".monaco-editor.focused").waitFor();
    await code.page.locator(".tab", { hasText: "Structure of old.treespec" }).click();
    await structure.locator('[role="tree"]:focus').waitFor();
    await code.page.keyboard.press("ArrowDown");
    await expectRows(selected, ["['label'] list 0 items"]);
  });

  test("in a narrow pane no dtype or shape is cut, and the lists scroll to them", async (context) => {
    context.after(() => code.page.setViewportSize({ width: 1280, height: 800 }));
    await code.open("kwargs.pt2");
    await card("Inputs").getByRole("row", { name: "mask" }).waitFor();
    await code.page.setViewportSize({ width: 560, height: 800 });
    const parts = card("Inputs").getByText(/float32|\[2, 3\]/);
    await eventually(async () => {
      assert(((await code.view.locator("main").boundingBox())?.width ?? Infinity) < 310);
      const hidden = await parts.evaluateAll((all) =>
        all
          .filter((part) => {
            part.scrollIntoView({ inline: "end", block: "nearest" });
            const edge = part.closest(".list").getBoundingClientRect().right;
            return (
              part.scrollWidth > part.clientWidth || part.getBoundingClientRect().right > edge + 1
            );
          })
          .map((part) => part.textContent),
      );
      assert.deepEqual(hidden, []);
    });
  });

  test("a spec on one long line is not wrapped", async () => {
    await code.open("line.treespec");
    await code.page.locator(".codelens-decoration", { hasText: "100,000 leaves" }).waitFor();
    assert.equal(await code.editorText.locator(".view-line").count(), 1);
  });

  test("a link on the first line leads to a spec that is too far along to be drawn", async () => {
    assert(code.read("index.json").indexOf("data_spec") > 10_000);
    await code.open("index.json");
    await code.page.locator(".codelens-decoration a", { hasText: "data_spec" }).click();
    await card("Sample").getByRole("treeitem").first().waitFor();
  });

  test("a jump past what VS Code draws of a line says so, and formatting shows the node", async () => {
    const structure = await showStructure("far.treespec");
    await structure.getByRole("treeitem", { name: "['far']" }).click();
    const notice = code.notification(/past the 10,000 characters/);
    await notice.getByRole("button", { name: "Format Document" }).click();
    await code.page.locator(".tab.active.dirty").waitFor();
    await code.page
      .locator('[id="status.editor.selection"]', { hasText: /Ln 40\d.*selected/ })
      .waitFor();
    await code.screenshot("formatted");
    assert.deepEqual(JSON.parse(await code.selectedText()), list([]));
  });

  test("so does a jump through the outline", async () => {
    await code.open("far.treespec");
    await code.page.locator(".codelens-decoration", { hasText: "400 leaves" }).waitFor();
    await code.page.keyboard.press("Control+Shift+O");
    await code.page.keyboard.type("far");
    await code.page.locator(".quick-input-list .monaco-list-row", { hasText: "['far']" }).click();
    await code.notification(/past the 10,000 characters/).waitFor();
    await code.run("Notifications: Clear All Notifications");
  });

  async function renameInExplorer(name: string, newName: string): Promise<void> {
    await code.page
      .locator(".explorer-folders-view .monaco-list-row", { hasText: name })
      .click({ modifiers: ["Control"] });
    await code.page.keyboard.press("F2");
    await code.page.locator(".explorer-folders-view input").fill(newName);
    await code.page.keyboard.press("Enter");
  }

  async function rename(name: string, newName: string): Promise<void> {
    await renameInExplorer(name, newName);
    await code.view.getByRole("heading", { name: newName }).waitFor();
    await code.view.getByText("No problems").waitFor();
  }

  test("a view follows its file to a new name", async () => {
    await showStructure("draft.treespec");
    await rename("draft.treespec", "final.treespec");
    await code.page.locator(".tab", { hasText: "Structure of final.treespec" }).waitFor();
    code.write("final.treespec", spec(dict({ final: LEAF })));
    await expectRows(card("Structure").getByRole("row"), ["# Leaf", "0 ['final']"]);
    await code.closeEditors();
    await code.open("draft.pt2");
    await card("Inputs").waitFor();
    await rename("draft.pt2", "final.pt2");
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

  async function compare(name: string, oldName: string): Promise<void> {
    await code.open(name);
    await code.run("Treespec: Compare Structure with Another File");
    const input = code.page.locator(".quick-input-box input");
    await code.page.locator(".quick-input-title", { hasText: "Old File" }).waitFor();
    await eventually(async () => {
      await input.fill(path.join(code.workspace, oldName), { timeout: 5000 });
      await input.press("Enter");
      await input.waitFor({ state: "hidden", timeout: 2000 });
    });
  }

  test("two files are compared, in either direction", async () => {
    await compare("new.treespec", "old.treespec");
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

  test("a model is compared with a stored signature, as the command compares them", async () => {
    const stored = code.treespec("signature", "--output-format", "json", "kwargs.pt2");
    code.write("baseline.json", stored.replace("float32", "int64"));
    await compare("kwargs.pt2", "baseline.json");
    const message = await card("Changes").locator("td div div").last().innerText();
    assert(
      code
        .treespec("diff", "baseline.json", "kwargs.pt2")
        .includes(`breaking: input x: ${message}`),
    );
    code.write("baseline.json", stored);
    await code.view.getByText("The signatures are the same").waitFor();
    code.write("baseline.json", corpus("other/executorch.pte"));
    await card("Not compared").getByText("the old file does not record").first().waitFor();
  });

  test("a listed model says how it stands against its baseline, and leads to the changes", async () => {
    const stored = code.treespec("signature", "--output-format", "json", "sized.pt2");
    code.write("sized.signature.json", stored);
    code.write(
      "treespec.toml",
      '[models.sized]\npath = "sized.pt2"\nbaseline = "sized.signature.json"\n',
    );
    await code.open("sized.pt2");
    await code.view.getByText("matches its baseline").waitFor();
    code.write("sized.signature.json", stored.replace("[3, 64]", "[3, 128]"));
    await code.view.getByText("1 breaking change since sized.signature.json").waitFor();
    await code.screenshot("baseline");
    await code.view.getByRole("button", { name: "Compare" }).click();
    await card("Changes").getByText("128").waitFor();
  });

  test("a possibly breaking change is not counted as breaking", async () => {
    const stored = JSON.parse(code.treespec("signature", "--output-format", "json", "sized.pt2"));
    code.write("loose.json", JSON.stringify(stored));
    stored.specs[0].guards = ["unreadable(A)"];
    code.write("guarded.json", JSON.stringify(stored));
    await compare("guarded.json", "loose.json");
    await card("Changes").waitFor();
    await expectRows(code.view.locator("main > header .badge"), ["1 possibly breaking change"]);
  });

  test("files of one name are told apart, also when one cannot be compared", async () => {
    await compare("v2/model.pt2", "v1/model.pt2");
    await code.page.locator(".tab", { hasText: "v1/model.pt2 → v2/model.pt2" }).waitFor();
    await code.view.getByText("The signatures are the same").waitFor();
    code.write("v1/model.pt2", "broken");
    await code.view.getByText("The old file model.pt2 cannot be compared").waitFor();
    await code.waitForLog(/compare was refused/);
    assert.doesNotMatch(code.log(), /Traceback/);
  });

  test("a model behind links out of the workspace is followed, and so are the links", async () => {
    await code.open("checkpoints/model.pt2");
    await code.view.getByText("No problems").waitFor();
    renameSync(
      code.write("../disk/cut", code.read("v2/model.pt2").slice(0, 99)),
      path.join(code.root, "disk/run1/model.pt2"),
    );
    await card("Problems").getByText("unreadable-file").waitFor();
    rmSync(path.join(code.root, "disk/latest"));
    symlinkSync("run2", path.join(code.root, "disk/latest"));
    await code.view.getByText("No problems").waitFor();

    await code.closeEditors();
    await compare("checkpoints/model.pt2", "kwargs.pt2");
    await code.view.getByText("The signatures are the same").waitFor();
    code.write("../disk/run2/model.pt2", corpus("pt2/namedtuple.pt2"));
    await card("Changes").waitFor();
  });

  async function reload(): Promise<void> {
    const reloaded = code.page.waitForEvent("load");
    await code.run("Developer: Reload Window");
    await reloaded;
  }

  test("a comparison that is hidden after a reload follows a rename", async () => {
    code.write("before.treespec", code.read("old.treespec"));
    await compare("new.treespec", "before.treespec");
    await card("Changes").waitFor();
    await code.open("notes.txt");
    await reload();
    await code.page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
    await code.run("Developer: Show Running Extensions");
    await code.page.locator(".runtime-extensions-editor", { hasText: "Treespec" }).waitFor();
    await renameInExplorer("before.treespec", "after.treespec");
    await code.page.locator(".explorer-folders-view").getByText("after.treespec").waitFor();
    await code.page.locator(".tab", { hasText: "before.treespec → new.treespec" }).click();
    await code.page.locator(".tab", { hasText: "after.treespec → new.treespec" }).waitFor();
    await card("Changes").getByText("leaves 0 and 1 trade places").waitFor();
  });

  test("both views come back after a reload", async () => {
    await compare("new.treespec", "old.treespec");
    await card("Changes").waitFor();
    await showStructure("old.treespec");
    await reload();
    await card("Structure").getByRole("treeitem", { name: "['label']" }).waitFor();
    await code.page.locator(".tab", { hasText: "old.treespec → new.treespec" }).click();
    await card("Changes").getByText("leaves 0 and 1 trade places").waitFor();
  });
});
