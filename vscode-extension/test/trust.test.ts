/** A workspace that offers its own programs in every way. Each leaves a mark when it is run. */

import assert from "node:assert/strict";
import { mkdirSync, readdirSync } from "node:fs";
import * as path from "node:path";
import { after, before, describe, test } from "node:test";
import { record, SHOP, spec } from "./samples";
import { standIn } from "./stand-ins/packaging";
import { eventually, Workbench, which } from "./workbench";

describe("workspace trust", () => {
  const code = new Workbench();
  const marks = path.join(code.root, "marks");
  const squiggle = () => code.page.locator(".squiggly-error");

  function markingProgram(name: string, mark: string, program: string): string {
    return code.write(name, `#!/bin/sh\n: > '${marks}/${mark}'\nexec '${program}' "$@"\n`, 0o755);
  }

  before(async () => {
    mkdirSync(marks);
    code.putOnPath("treespec", which("treespec"));
    code.write("batch.treespec", spec(record("shop.Batch")));
    code.write(".vscode/settings.json", JSON.stringify({ "treespec.serverPath": "tools/server" }));
    markingProgram("tools/server", "setting", which("treespec"));
    const onPath = markingProgram("scripts/treespec", "PATH", which("treespec"));
    markingProgram("serving/bin/python", "interpreter", which("python"));
    code.write("serving/pyvenv.cfg", "version = 3.11.0\n");
    code.write("serving/lib/python3.11/site-packages/shop.py", SHOP);
    code.write("treespec_lsp.py", `open('${marks}/working-folder', 'w')`);
    const customize = code.write("lib/sitecustomize.py", `open('${marks}/PYTHONPATH', 'w')`);
    await code.start({
      trust: "ask",
      settings: { "security.workspace.trust.startupPrompt": "never" },
      extensions: [await standIn(code, "python")],
      env: {
        PATH: [path.dirname(onPath), code.bin].join(path.delimiter),
        PYTHONPATH: path.dirname(customize),
      },
    });
  });
  after(() => code.stop());

  test("in Restricted Mode specs are checked, and nothing from the workspace runs", async () => {
    await code.page.locator('[id="status.workspaceTrust"]').waitFor();
    await code.open("batch.treespec");
    await squiggle().waitFor();
    await code.status.getByText("(PATH)").waitFor();
    assert.match(
      code.log(),
      /skipping .*scripts\/treespec: it is inside a workspace that is not trusted/,
    );
    assert.deepEqual(readdirSync(marks), []);
    await code
      .notification("Restricted Mode ignores this workspace's treespec.serverPath")
      .waitFor();
  });

  test("with trust the workspace's server runs, and reads the selected environment", async () => {
    await code.run("Workspaces: Manage Workspace Trust");
    await code.page
      .getByRole("button", { name: /^Trust/ })
      .first()
      .click();
    await code.status.getByText("(setting)").waitFor();
    assert.deepEqual(readdirSync(marks).sort(), ["PYTHONPATH", "setting"]);
    await code.notification("Restricted Mode ignores").waitFor({ state: "detached" });
    await code.closeEditors();
    await code.open("batch.treespec");
    await code.run("Treespec: Show Structure");
    await code.view.getByText("registered", { exact: true }).waitFor();
    assert.equal(await squiggle().count(), 0);
  });

  test("without the setting, the selected interpreter comes before PATH", async () => {
    code.write(".vscode/settings.json", "{}");
    await code.status.getByText("(Python environment)").waitFor();
    await eventually(() =>
      assert.deepEqual(readdirSync(marks).sort(), ["PYTHONPATH", "interpreter", "setting"]),
    );
  });

  test("a change of interpreter restarts the server, and changes what is registered", async () => {
    await code.run("Clear the Interpreter");
    await code.status.getByText("(PATH)").waitFor();
    await code.view.getByText("unregistered", { exact: true }).waitFor();
    assert.deepEqual(readdirSync(marks).sort(), ["PATH", "PYTHONPATH", "interpreter", "setting"]);
  });
});
