/** Which environment is read, in a workspace of two folders. Each test goes on from the last. */

import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import * as path from "node:path";
import { after, before, describe, test } from "node:test";
import type { Locator } from "playwright-core";
import { corpus, record, SHOP, spec } from "./samples";
import { standIn } from "./stand-ins/packaging";
import { eventually, Workbench, which } from "./workbench";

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

  /** Until it is shown, the list still holds the rows of its last use. */
  async function openPicker(opener: Locator): Promise<void> {
    await opener.click();
    await code.page.locator(".quick-input-title", { hasText: "Choose the Environment" }).waitFor();
  }

  async function expectTooltip(pattern: RegExp): Promise<void> {
    await eventually(async () => {
      await code.page.mouse.move(600, 400);
      await code.status.hover();
      const hover = code.page.locator(".workbench-hover", { hasText: "Environment" });
      assert.match(await hover.innerText({ timeout: 5000 }), pattern);
    });
  }

  before(async () => {
    code.putOnPath("treespec", which("treespec"));
    for (const name of ["first", "second"]) {
      code.write(`${name}/${name}.treespec`, spec(record(`${name}.Batch`)));
      environment(`${name}/serving`, name);
      environment(`${name}/bare`);
      code.write(`${name}/conda/conda-meta/history`, "");
      code.write(`${name}/condabin/conda`, `#!/bin/sh\n: > '${code.root}/conda-ran'\n`, 0o755);
    }
    code.write("first/notes.md", "");
    await code.start({
      env: { HOME: code.root },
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
    await expectTooltip(/second\/serving\s+From:\sthe\sPython\sextension/);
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

  test("the tooltip names the environment that is read, and where that choice comes from", async () => {
    await expectTooltip(/second\/serving\s+From:\sthe\ssetting\streespec\.environment/);
    const settings = code.write("second/treespec.toml", 'python = "bare"\n');
    await expectTooltip(/second\/bare\s+From:\sthe\spython\ssetting\sin\ssecond\/treespec\.toml/);
    await code.screenshot("tooltip");
    await openPicker(code.status);
    await code.page.getByPlaceholder(/No choice here counts until .*treespec\.toml/).waitFor();
    await code.page.keyboard.press("Escape");
    rmSync(settings);
    await code.expectProblems(FIRST);
  });

  test("the picker marks the choice, refuses a plain folder, and ignores an empty answer", async () => {
    const before = code.read("second/.vscode/settings.json");
    await openPicker(code.status);
    assert.match(await row("Current choice").innerText(), /serving/);
    assert.equal(await row("conda").count(), 0, "it has no packages");
    await code.screenshot("picker");
    await row("Enter a Path").click();
    const [input, message] = ["-box input", "-message"].map((part) =>
      code.page.locator(`.quick-input${part}`),
    );
    await message?.getByText("The folder of a virtual").waitFor();
    await input?.fill(".vscode");
    await code.page.keyboard.press("Enter");
    await message?.getByText("neither a Python environment").waitFor();
    await input?.fill("");
    await code.page.keyboard.press("Enter");
    await input?.waitFor({ state: "hidden" });
    await openPicker(code.status);
    assert.match(await row("Current choice").innerText(), /serving/);
    await code.page.keyboard.press("Escape");
    assert.equal(code.read("second/.vscode/settings.json"), before);
  });

  test("the status item offers it too, and the choice can be taken back", async () => {
    await openPicker(code.status);
    await row("Automatic").click();
    await code.expectProblems(FIRST, SECOND);
  });

  test("an environment without the model's library leads to the picker, and not to errors", async () => {
    code.write("second/gpt.pt2", corpus("pt2/hf_gpt2_cache.pt2"));
    await openPicker(code.status);
    await row("bare").click();
    await code.open("second/gpt.pt2");
    await code.view.getByText("This file needs transformers").waitFor();
    await code.view.getByText("so its types are not checked").waitFor();
    await code.screenshot("absent-library");
    assert.equal(await code.view.locator(".error").count(), 0);
    assert.doesNotMatch(await code.view.locator(".problems").innerText(), /register|known-types/);
    await openPicker(code.view.getByRole("button", { name: "Choose Environment" }));
    await row("Automatic").click();
    await code.run("View: Close Editor");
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

  test("for a conda environment without Python, conda itself is neither run nor read", async () => {
    await code.run("Use the Next Environment");
    await code.notification(/interpreter is ignored.*second\/conda, which/).waitFor();
    assert(!existsSync(path.join(code.root, "conda-ran")));
  });
});
