/** The language server's features, as VS Code shows them. */

import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { corpus, dict, LEAF, list, node, record, SHOP, spec } from "./samples";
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
    code.write("till.treespec", spec(record("shop.Till")));
    code.write("keyless.treespec", spec(node("builtins.dict", ["a"], [LEAF, LEAF])));
    code.write("names.treespec", spec({ ...pair, context: '["名前"]' }));
    code.write("empty.treespec", "");
    code.write("hole.treespec", spec(list([{ children_spec: [] }])));
    const order = (...fields: string[]) =>
      `from dataclasses import dataclass\n\n\n@dataclass\nclass Batches:\n${fields.map((name) => `    ${name}: int\n`).join("")}`;
    code.write("pkg/v1.py", order("a"));
    code.write("pkg/v2.py", order("tokens", "mask"));
    for (const name of ["north", "south"]) {
      code.write(`pkg/${name}.py`, order("tokens", "mask").replace("Batches", "Crate"));
    }
    code.write("crate.treespec", spec(record("shop.Crate")));
    code.write("batches.treespec", spec(record("shop.Batches")));
    const signature = {
      in_spec: spec(node("builtins.tuple", null, [node("builtins.tuple", null, [LEAF]), dict({})])),
      out_spec: spec(LEAF),
    };
    code.write(
      "program.json",
      JSON.stringify({
        graph_module: {
          module_call_graph: [
            { fqn: "", signature: { ...signature, forward_arg_names: ["image"] } },
          ],
        },
      }),
    );
    await code.start();
    await code.run("View: Focus Problems");
  });
  afterEach(() => code.closeEditors());
  after(() => code.stop());

  test("a misspelt type gets a squiggle and a Problems entry, and a quick fix corrects it", async () => {
    await code.open("typo.json");
    await code.page.locator(".squiggly-error").waitFor();
    const column = spec(dict({ "😀": record("shop.Bacth") })).indexOf("shop.Bacth") + 1;
    await code.expectProblems(
      new RegExp(
        `nothing registers 'shop.Bacth'.*treespec.*unregistered-type.*Ln 1, Col ${column}\\]`,
      ),
    );
    assert.match(await code.status.innerText(), /treespec \d\S* \(PATH\)/);

    await code.moveTo("typo.json", "shop.Bacth");
    await code.applyAction("Quick Fix...", "Change to 'shop.Batch'");
    await code.expectProblems();
    await code.page.keyboard.press("Control+A");
    assert.equal(await code.selectedText(), spec(dict({ "😀": record("shop.Batch") })));
  });

  test("hover gives a node's structure and its type's origin", async () => {
    await code.open("batch.treespec");
    await code.expectHover(
      "batch.treespec",
      "shop.Batch",
      /shop\.Batch\(tokens=\*,\smask=\*\).*shop\.py:18/s,
    );
  });

  test("hover works inside the escaped spec of an index", async () => {
    await code.open("index.json");
    await code.expectHover("index.json", "builtins.dict", /leaves/i);
    await code.expectHover("index.json", "data_spec", /sample.*leaves/is);
  });

  test("hover on an in_spec gives its tree and the signature", async () => {
    await code.open("program.json");
    await code.expectHover(
      "program.json",
      "in_spec",
      /\(\(\*,\),\s\{\}\).*Signature.*forward\(image/s,
    );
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
    await code.expectProblems(/nothing registers 'shop.Cart'/);
    await code.open("shop.py");
    await code.page.keyboard.press("Control+End");
    await code.page.keyboard.insertText(registration);
    await code.open("cart.treespec.json");
    await code.expectProblems();

    await code.open("shop.py");
    await code.run("View: Revert and Close Editor");
    await code.page.locator(".squiggly-error").waitFor();
    code.write("shop.py", `${SHOP}${registration}\n`);
    await code.page.locator(".squiggly-error").waitFor({ state: "detached" });
    await code.expectProblems();
  });

  test("a syntax error is listed once, by VS Code or by the server", async () => {
    await code.open("comma.json");
    await code.expectHover("comma.json", "builtins.list", /\[\*,\s\*\]/);
    await code.expectProblems(/Expected comma.*json/);
    await code.closeEditors();
    await code.open("comma.treespec");
    await code.expectProblems(/treespec.*invalid-json/);
  });

  for (const [name, language] of [
    ["pair.json", "JSON"],
    ["pair.treespec.json", "Treespec"],
  ] as const) {
    test(`${name} is ${language}, and formats without a dialog`, async () => {
      await code.open(name);
      await code.page.locator('[id="status.editor.mode"]', { hasText: language }).waitFor();
      await code.expectHover(name, "builtins.list", /\[\*,\s\*\]/);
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

  test("a fix in another file is saved, so that the command agrees", async () => {
    code.write("shop.py", SHOP);
    for (const [name, type, title, file] of [
      ["cart.treespec.json", "shop.Cart", "Register Cart", "shop.py"],
      ["till.treespec", "shop.Till", "to known-types", "treespec.toml"],
    ] as const) {
      await code.open(name);
      await code.expectProblems(/nothing registers/);
      await code.moveTo(name, type);
      await code.applyAction("Quick Fix...", title);
      await eventually(() => assert(code.read(file).includes(`"${type}"`)));
      await code.expectProblems();
      assert.deepEqual(
        JSON.parse(code.treespec("check", "--output-format", "json", name)).diagnostics,
        [],
      );
    }
  });

  test("registering the class with the spec's fields comes before a similar name", async () => {
    await code.open("batches.treespec");
    await code.expectProblems(/nothing registers 'shop.Batches'.*help: add /s);
    await code.expectHover("batches.treespec", "shop.Batches", /shop\.Batches is not registered\./);
    const hover = await code.page.locator(".monaco-hover:not(.hidden)").first().innerText();
    assert.equal(hover.match(/register_dataclass/g)?.length, 1, hover);
    await code.page.keyboard.press("Escape");
    await code.run("Quick Fix...");
    const preselected = code.page.locator(".action-widget .monaco-list-row.focused");
    assert.match(await preselected.innerText(), /Register Batches .* in pkg\/v2\.py/);
    await code.page.keyboard.press("Enter");
    await eventually(() => assert.match(code.read("pkg/v2.py"), /register_dataclass/));
    await code.expectProblems();
  });

  test("of two classes that fit equally, either can be registered", async () => {
    await code.open("crate.treespec");
    await code.expectProblems(/nothing registers 'shop.Crate'/);
    await code.moveTo("crate.treespec", "shop.Crate");
    await code.run("Quick Fix...");
    const offers = code.page.locator(".action-widget .monaco-list-row", { hasText: "Register" });
    await eventually(async () =>
      assert.match((await offers.allInnerTexts()).join(), /north.*south/s),
    );
    await code.applyAction("Quick Fix...", /Register Crate .* in pkg\/south\.py/);
    await eventually(() => assert.match(code.read("pkg/south.py"), /register_dataclass/));
    await code.expectProblems();
  });

  test("a child without a key is given one", async () => {
    await code.open("keyless.treespec");
    await code.expectProblems(/1 key but 2 children/);
    await code.moveTo("keyless.treespec", '\\"a');
    await code.applyAction("Quick Fix...", "Add the key 'key_1'");
    await code.expectProblems();
  });

  async function accept(label: string): Promise<void> {
    const row = code.page.locator(".suggest-widget.visible .monaco-list-row", { hasText: label });
    await eventually(async () => {
      await code.page.keyboard.press("Control+Space");
      await row.first().click({ timeout: 5000 });
    });
  }

  for (const typed of ["[", "torch"]) {
    test(`a spec is offered after ${typed} in an empty file`, async () => {
      await code.open("empty.treespec");
      await code.page.keyboard.type(typed);
      await accept("torch treespec");
      await code.editorText.getByText("builtins.dict").waitFor();
      await code.expectProblems();
    });
  }

  test("a node is completed key by key, and ends up valid", async () => {
    await code.open("hole.treespec");
    await code.moveTo("hole.treespec", '{"children_spec":[]');
    await accept("type");
    await accept("builtins.dict");
    await code.editorText.getByText("builtins.dict").waitFor();
    await code.page.keyboard.press("Escape");
    await code.page.keyboard.press("ArrowRight");
    await accept("context");
    await code.expectProblems();
  });

  test("Format and Convert give the reason when they cannot work", async () => {
    await code.open("comma.treespec");
    await code.expectProblems(/invalid-json/);
    await code.run("Format Document");
    await code.notification(/cannot format the treespec: invalid JSON: expected ','/).waitFor();
    await code.applyAction("Refactor...", "Convert to the native dialect");
    await code.notification(/cannot convert the treespec: invalid JSON/).waitFor();
    await code.run("Notifications: Clear All Notifications");
  });

  test("formatting keeps a readable key readable", async () => {
    await code.open("names.treespec");
    await code.expectHover("names.treespec", "builtins.list", /名前/);
    await code.run("Format Document");
    await code.page.locator(".tab.active.dirty").waitFor();
    await code.page.keyboard.press("Control+A");
    assert.match(await code.selectedText(), /名前.*\n/);
  });

  test("a spec in MLIR is checked", async () => {
    await code.open("turbine.mlir");
    await code.expectProblems(/nothing registers 'builtins.lsit'/);
  });

  test("an action copies the structure as Python", async () => {
    await code.open("pair.treespec.json");
    await code.moveTo("pair.treespec.json", "builtins.dict");
    await code.applyAction("Refactor...", /Copy/);
    await eventually(async () => assert.match(await code.clipboard(), /\{'pair': \[/));
  });
});
