/** From a machine with no server to a working one. Each test goes on from the one before. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import * as path from "node:path";
import { after, before, describe, test } from "node:test";
import { corpus } from "./samples";
import { eventually, Workbench, which } from "./workbench";

describe("the first run", () => {
  const code = new Workbench();
  const storage = path.join(code.data, "User/globalStorage/treespec-lsp.treespec");
  const inputs = () => code.view.getByRole("region", { name: "Inputs" }).getByText("7 leaves");

  before(async () => {
    code.write("notes.txt", "");
    code.write("package.json", "{}");
    code.write("model.pt2", corpus("pt2/kwargs.pt2"));
    code.write("../bin/python3.14", "#!/bin/sh\necho 3 10\n", 0o755);
    await code.start();
  });
  after(() => code.stop());

  function useServer(script: string): void {
    const name = `tools/server-${Date.now()}`;
    code.write(name, `#!/bin/sh\n${script}\n`, 0o755);
    code.write(".vscode/settings.json", JSON.stringify({ "treespec.serverPath": name }));
  }

  test("a window without a file of ours looks for no server", async () => {
    await code.open("notes.txt");
    await code.run("Treespec: Show Log");
    assert.equal(code.log(), "");
  });

  test("an unrelated JSON file brings no message, and the search is logged in order", async () => {
    await code.open("package.json");
    await eventually(() =>
      assert.match(
        code.log(),
        /setting: .*Python environment: .*PATH: .*private environment: skipping/s,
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
    const offer = code.notification(/Treespec needs its server.*in the Remote settings/);
    const buttons = offer.locator(".monaco-button");
    await eventually(async () =>
      assert.deepEqual(await buttons.allInnerTexts(), ["Install", "Show Log"]),
    );
    await code.screenshot("first-run");
    await buttons.first().click();
    await code.notification("Python 3.11 or newer is needed").waitFor();
    assert.match(code.log(), /python3\.14 is Python 3\.10/);
  });

  test("a failed install gives pip's reason, and leaves nothing behind", async () => {
    // The environments that this Python makes have a pip that may look nowhere.
    const python = `'${which("python")}' "$@" || exit\nif [ "$3" = venv ]; then printf '[install]\\nno-index = true\\nrequire-hashes = true\\n' > "$5/pip.conf"; fi`;
    code.write("../bin/python3", `#!/bin/sh\n${python}\n`, 0o755);
    await code.view.getByRole("button", { name: "Try Again" }).click();
    await code
      .notification(/pip could not install the server.*ERROR/)
      .waitFor({ timeout: 300_000 });
    assert.deepEqual(readdirSync(storage), []);
  });

  test("a package index that is down is named as the cause", async (context) => {
    const index = createServer((_, response) => response.writeHead(503).end());
    await once(index.listen(0, "127.0.0.1"), "listening");
    context.after(() => index.close());
    const url = `http://127.0.0.1:${(index.address() as AddressInfo).port}/simple`;
    // Python runs this line at its start, so that pip in the new environment has no other index.
    const settings = `PIP_CONFIG_FILE=os.devnull, PIP_INDEX_URL="${url}", PIP_EXTRA_INDEX_URL="", PIP_FIND_LINKS="", PIP_RETRIES="0", no_proxy="127.0.0.1"`;
    const hook = code.write("../index.pth", `import os; os.environ.update(${settings})\n`);
    const copy = `for site in "$5"/lib/*/site-packages; do '${which("cp")}' '${hook}' "$site"; done`;
    const python = `'${which("python")}' "$@" || exit\nif [ "$3" = venv ]; then ${copy}; fi`;
    code.write("../bin/python3", `#!/bin/sh\n${python}\n`);
    await code.view.getByRole("button", { name: "Try Again" }).click();
    await code
      .notification(/package index at .* answered with status 503/)
      .waitFor({ timeout: 300_000 });
  });

  test("one click installs the bundled server, and the model appears", async () => {
    code.putOnPath("python3", which("python"));
    await code.view.getByRole("button", { name: "Try Again" }).click();
    await code.status.getByText("installing").waitFor();
    await code.status.getByText(/private environment|no server/).waitFor({ timeout: 600_000 });
    assert.match(await code.status.innerText(), /private environment/, code.log());
    await inputs().waitFor();
    await code.run("Notifications: Show Notifications");
    await code.page.locator(".notifications-center.visible").waitFor();
    assert.equal(await code.notification("Treespec").count(), 0);
    await code.page.keyboard.press("Escape");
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

  test("a setting may name an environment's folder, and any other folder is explained", async () => {
    code.write(".vscode/settings.json", JSON.stringify({ "treespec.serverPath": ".vscode" }));
    await code.notification(/serverPath names .*\.vscode.*not an executable file/).waitFor();
    const environment = path.resolve(which("python"), "../..");
    code.write(".vscode/settings.json", JSON.stringify({ "treespec.serverPath": environment }));
    await code.status.getByText("(setting)").waitFor();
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
      "from treespec_lsp.lsp.handlers import private; private.PROTOCOL_VERSION = 0; import treespec_lsp.__main__";
    useServer(`exec '${which("python")}' -c '${program}' "$@"`);
    await code.view.getByText("needs a server of the same release").waitFor();
  });

  test("a server that dies is started again, and the third time the signal is named", async () => {
    const pidFile = path.join(code.root, "pid");
    const start = `echo $$ > '${pidFile}' && echo "an unrelated error" >&2`;
    useServer(`[ "$1" = server ] && ${start}\nexec '${which("treespec")}' "$@"`);
    const starts = () => code.log().match(/running treespec/g)?.length ?? 0;
    const earlier = starts();
    for (const number of [1, 2, 3]) {
      await eventually(() => assert.equal(starts(), earlier + number));
      await inputs().waitFor();
      process.kill(Number(readFileSync(pidFile, "utf8")), "SIGKILL");
    }
    const notice = code.notification(/keeps ending unexpectedly.*ended by SIGKILL/);
    assert.doesNotMatch(await notice.innerText(), /unrelated/);
  });
});
