/** From a machine with no server to a working one. Each test goes on from the one before. */

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import * as path from "node:path";
import { after, before, describe, test } from "node:test";
import { corpus } from "./samples";
import { eventually, Workbench, which } from "./workbench";

describe("the first run", () => {
  const code = new Workbench();
  const storage = path.join(code.data, "User/globalStorage/treespec-lsp.treespec");
  const inputs = () => code.view.getByRole("region", { name: "Inputs" }).getByText("7 leaves");

  before(async () => {
    code.write("package.json", "{}");
    code.write("model.pt2", corpus("pt2/kwargs.pt2"));
    code.write("../bin/python3", "#!/bin/sh\necho 3 10\n", 0o755);
    await code.start();
  });
  after(() => code.stop());

  function useServer(script: string): void {
    const name = `tools/server-${Date.now()}`;
    code.write(name, `#!/bin/sh\n${script}\n`, 0o755);
    code.write(".vscode/settings.json", JSON.stringify({ "treespec.serverPath": name }));
  }

  test("an unrelated JSON file brings no message, and the search is logged in order", async () => {
    await code.open("package.json");
    await eventually(() =>
      assert.match(
        code.log(),
        /setting: .*Python environment: .*PATH: .*private environment: passing over/s,
      ),
    );
    // In its first moments, VS Code can ignore a request to show a log.
    await eventually(async () => {
      await code.run("Treespec: Show Log");
      const line = code.page.locator(".part.panel .view-line", { hasText: /private\senvironment/ });
      await line.waitFor({ timeout: 5000 });
    });
    assert.equal(await code.notification("Treespec").count(), 0);
    assert.equal(await code.status.count(), 0);
  });

  test("a model brings the offer, and too old a Python is named as the obstacle", async () => {
    await code.open("model.pt2");
    await code
      .notification("Treespec needs its server")
      .getByRole("button", { name: "Install" })
      .click();
    await code.notification("Python 3.11 or newer is needed").waitFor();
    assert.match(code.log(), /is Python 3\.10/);
  });

  test("a failed install gives pip's reason, and leaves nothing behind", async () => {
    // The environments that this Python makes have a pip that may look nowhere.
    const python = `'${which("python")}' "$@" || exit\nif [ "$3" = venv ]; then printf '[install]\\nno-index = true\\nrequire-hashes = true\\n' > "$5/pip.conf"; fi`;
    code.write("../bin/python3", `#!/bin/sh\n${python}\n`);
    await code.view.getByRole("button", { name: "Try Again" }).click();
    await code
      .notification(/pip could not install the server.*ERROR/)
      .waitFor({ timeout: 300_000 });
    assert.deepEqual(readdirSync(storage), []);
  });

  test("one click installs the bundled server, and the model appears", async () => {
    code.putOnPath("python3", which("python"));
    await code.view.getByRole("button", { name: "Try Again" }).click();
    await code.status.getByText("installing").waitFor();
    await code.status.getByText(/private environment|no server/).waitFor({ timeout: 600_000 });
    assert.match(await code.status.innerText(), /private environment/, code.log());
    await inputs().waitFor();
  });

  test("Restart Server searches again, and PATH comes before the private environment", async () => {
    code.putOnPath("treespec", which("treespec"));
    await code.run("Treespec: Restart Server");
    await code.status.getByText("(PATH)").waitFor();
    await inputs().waitFor();
  });

  test("a setting that names nothing is reported, and no other server stands in", async () => {
    code.write(".vscode/settings.json", JSON.stringify({ "treespec.serverPath": "gone/treespec" }));
    await code.notification(/serverPath names .*gone\/treespec.*does not exist/).waitFor();
    await code.status.getByText("no server").waitFor();
  });

  test("a server that ends at once is quoted", async () => {
    useServer(
      `[ "$1" = --version ] && echo treespec 0.1.0 && exit\necho "ModuleNotFoundError: No module named 'pygls'" >&2; exit 1`,
    );
    await code.notification(/could not start.*No module named 'pygls'/).waitFor();
    assert.equal(await code.notification(/client|connection/i).count(), 0);
  });

  test("a server of another release is named in the view", async () => {
    const program =
      "from treespec_lsp.lsp.handlers import structure; structure.PROTOCOL_VERSION = 0; import treespec_lsp.__main__";
    useServer(`exec '${which("python")}' -c '${program}' "$@"`);
    await code.view.getByText("needs a server of the same release").waitFor();
  });

  test("a server that dies is started again", async () => {
    const pidFile = path.join(code.root, "pid");
    useServer(`[ "$1" = server ] && echo $$ > '${pidFile}'\nexec '${which("treespec")}' "$@"`);
    await inputs().waitFor();
    const pid = Number(readFileSync(pidFile, "utf8"));
    rmSync(pidFile);
    process.kill(pid, "SIGKILL");
    await eventually(() => assert(existsSync(pidFile)));
    await code.status.getByText("(setting)").waitFor();
    await inputs().waitFor();
  });
});
