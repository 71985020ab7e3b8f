/** Which environment is read, in a workspace of two folders. Each test goes on from the last. */

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { record, SHOP, spec } from "./samples";
import { standIn } from "./stand-ins/packaging";
import { Workbench, which } from "./workbench";

describe("the environment of each folder", () => {
  const code = new Workbench();
  const [FIRST, SECOND] = [/nothing registers 'first.Batch'/, /nothing registers 'second.Batch'/];
  const row = (text: string) =>
    code.page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first();

  function environment(folder: string, module?: string): void {
    code.write(`${folder}/pyvenv.cfg`, "version = 3.11.0\n");
    code.write(`${folder}/bin/python`, "");
    const source = module ? SHOP.replace("shop.Batch", `${module}.Batch`) : "";
    code.write(`${folder}/lib/python3.11/site-packages/${module ?? "other"}.py`, source);
  }

  before(async () => {
    code.putOnPath("treespec", which("treespec"));
    for (const name of ["first", "second"]) {
      code.write(`${name}/${name}.treespec`, spec(record(`${name}.Batch`)));
      environment(`${name}/serving`, name);
      environment(`${name}/bare`);
    }
    code.write("first/notes.md", "");
    await code.start({
      folders: ["first", "second"],
      extensions: [await standIn(code, "python"), await standIn(code, "vscode-python-envs")],
    });
    await code.run("View: Focus Problems");
  });
  after(() => code.stop());

  test("the Python extension is asked for each folder's own interpreter", async () => {
    await code.open("first/first.treespec");
    await code.expectHover("first/first.treespec", "first.Batch", /import first/);
    await code.open("second/second.treespec");
    await code.expectHover("second/second.treespec", "second.Batch", /import second/);
    await code.expectProblems();
    await code.run("Clear the Interpreter");
    await code.expectProblems(FIRST, SECOND);
  });

  test("without an interpreter, the finding offers to choose its folder's environment", async () => {
    await code.moveTo("second/second.treespec", "second.Batch");
    await code.applyAction("Quick Fix...", "Choose the Python environment");
    await row("serving").click();
    await code.expectProblems(FIRST);
    assert.deepEqual(JSON.parse(code.read("second/.vscode/settings.json")), {
      "treespec.environment": "serving",
    });
  });

  test("the status item offers it too, and the choice can be taken back", async () => {
    await code.status.click();
    await row("Automatic").click();
    await code.expectProblems(FIRST, SECOND);
  });

  test("Python Environments is asked once it is active, and is followed", async () => {
    await code.open("first/notes.md");
    await code.run("Treespec: Restart Server");
    await code.waitForLog(/skipping .*first\/bare\/bin\/python/);
    await code.open("second/second.treespec");
    await code.run("Use the Next Environment");
    await code.waitForLog(/first\/bare\/bin\/python.*first\/serving\/bin\/python/s);
    await code.expectHover("second/second.treespec", "second.Batch", /import second/);
    await code.expectProblems();
  });
});
