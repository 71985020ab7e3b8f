/** A real VS Code (code-server) with the packaged extension installed, seen through Chromium. */

import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Browser,
  chromium,
  type FrameLocator,
  type Locator,
  type Page,
} from "playwright-core";

const EXTENSION = path.resolve(__dirname, "..");
/** Generous, because only a failing test waits this long. */
const TIMEOUT_MS = 1000 * Number(process.env.EDITOR_TIMEOUT_SECONDS ?? 90);

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "files.autoSave": "off",
  "git.enabled": false,
  "json.schemaDownload.enable": false,
  "telemetry.telemetryLevel": "off",
  "workbench.editor.enablePreview": false,
  "workbench.editorLargeFileConfirmation": 1024,
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};
// What code-server's launcher and Python's own wrappers need, for a PATH without Python.
const SHELL_TOOLS = [
  "node",
  "sh",
  "bash",
  "env",
  "dirname",
  "basename",
  "readlink",
  "realpath",
  "uname",
];

export function which(name: string): string {
  const candidates = (process.env.PATH ?? "")
    .split(path.delimiter)
    .map((folder) => path.resolve(folder, name));
  return candidates.find(fs.existsSync) ?? assert.fail(`the editor tests need ${name} on PATH`);
}

/** Retries until `check` stops throwing, and throws its last error when the time is up. */
export async function eventually(check: () => unknown): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    try {
      await check();
      return;
    } catch (error) {
      if (Date.now() > deadline) {
        throw error;
      }
      await sleep(100);
    }
  }
}

export class Workbench {
  readonly root = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "treespec-")));
  readonly workspace = path.join(this.root, "shop");
  readonly data = path.join(this.root, "data");
  /** All of VS Code's PATH. It has no Python and no server until a test puts one there. */
  readonly bin = path.join(this.root, "bin");
  page!: Page;

  private server: ChildProcess | undefined;
  private browser: Browser | undefined;

  constructor() {
    for (const folder of [this.workspace, this.bin, path.join(this.data, "User")]) {
      fs.mkdirSync(folder, { recursive: true });
    }
    // However this process ends, the editor ends with it. Playwright does the same for Chromium.
    process.once("exit", () => {
      this.killServer();
      this.removeFiles();
    });
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.once(signal, () => process.exit(1));
    }
  }

  async start(
    options: {
      trust?: "ask";
      settings?: object;
      extensions?: string[];
      env?: object;
      folders?: string[];
    } = {},
  ): Promise<void> {
    const [codeServer, executablePath] = [which("code-server"), which("chromium")];
    const vsix = path.join(EXTENSION, "treespec.vsix");
    assert(fs.existsSync(vsix), "treespec.vsix is missing; run `make vsix`");
    for (const name of SHELL_TOOLS) {
      this.putOnPath(name, which(name));
    }
    const config = this.write("../config.yaml", "auth: none\n");
    this.write("../data/User/settings.json", JSON.stringify({ ...SETTINGS, ...options.settings }));
    const env = {
      ...process.env,
      PATH: this.bin,
      VIRTUAL_ENV: undefined,
      CONDA_PREFIX: undefined,
      NODE_TEST_CONTEXT: undefined,
      EXTENSIONS_GALLERY: "{}",
      XDG_DATA_HOME: this.root,
      TMPDIR: this.root,
      // Without this, VS Code takes its PATH from a login shell.
      VSCODE_CLI: "1",
      ...options.env,
    };
    const common = [
      "--config",
      config,
      "--user-data-dir",
      this.data,
      "--extensions-dir",
      path.join(this.root, "extensions"),
    ];
    const installs = [vsix, ...(options.extensions ?? [])].flatMap((file) => [
      "--install-extension",
      file,
    ]);
    execFileSync(codeServer, [...common, ...installs], { env, stdio: "pipe" });

    const flags = [
      "--bind-addr",
      "127.0.0.1:0",
      "--disable-telemetry",
      "--disable-update-check",
      "--disable-proxy",
    ];
    const trust = options.trust ? [] : ["--disable-workspace-trust"];
    const server = spawn(codeServer, [...common, ...flags, ...trust], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.server = server;
    const address = await new Promise<string>((resolve, reject) => {
      server.once("exit", (code) => reject(new Error(`code-server ended with status ${code}`)));
      createInterface(server.stdout).on("line", (line) => {
        const found = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(line)?.[1];
        if (found) {
          resolve(found);
        }
      });
    });

    this.browser = await chromium.launch({
      executablePath,
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ],
    });
    this.page = await this.browser.newPage({
      viewport: { width: 1280, height: 800 },
      permissions: ["clipboard-read", "clipboard-write"],
    });
    this.page.setDefaultTimeout(TIMEOUT_MS);
    const folders = options.folders?.map((name) => ({ path: name }));
    const query = folders
      ? { workspace: this.write("all.code-workspace", JSON.stringify({ folders })) }
      : { folder: this.workspace };
    await this.page.goto(`${address}/?${new URLSearchParams(Object.entries(query))}`);
    await this.page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
  }

  async stop(): Promise<void> {
    const ended = this.server?.exitCode === null && once(this.server, "exit");
    this.killServer();
    await Promise.all([ended, this.browser?.close()]);
  }

  /** Writes a file, named from the workspace folder, and gives its absolute path. */
  write(name: string, content: string | Buffer, mode?: number): string {
    const file = path.resolve(this.workspace, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content, { mode });
    return file;
  }

  read(name: string): string {
    return fs.readFileSync(path.resolve(this.workspace, name), "utf8");
  }

  /** What the command prints in the workspace folder. */
  treespec(...args: string[]): string {
    return spawnSync(which("treespec"), args, { cwd: this.workspace, encoding: "utf8" }).stdout;
  }

  /** A script and not a link, since a linked Python would lose its virtual environment. */
  putOnPath(name: string, program: string): void {
    this.write(path.join(this.bin, name), `#!/bin/sh\nexec '${program}' "$@"\n`, 0o755);
  }

  async open(name: string): Promise<void> {
    const hasText = path.basename(name);
    await this.pick(path.join(this.workspace, name), hasText);
    await this.page.locator(".editor-group-container.active .tab.active", { hasText }).waitFor();
    // The tab comes before the text does, and keys that are pressed in between are lost.
    if (!/\.pt[2e]$/i.test(name)) {
      await this.page.locator(`.monaco-editor.focused[data-uri$="/${name}"]`).waitFor();
    }
  }

  async run(command: string): Promise<void> {
    await this.pick(`>${command}`, command);
  }

  async closeEditors(): Promise<void> {
    await this.page.keyboard.press("Escape");
    await eventually(async () => {
      if ((await this.page.locator(".tabs-container .tab").count()) > 0) {
        await this.run("View: Revert and Close Editor");
        assert.fail("an editor is still open");
      }
    });
  }

  /** Puts the cursor just inside the first `text` of an open file that is as it was saved. */
  async moveTo(name: string, text: string): Promise<void> {
    const content = this.read(name);
    assert(content.includes(text));
    const lines = content.slice(0, content.indexOf(text) + 1).split("\n");
    await this.pick(`:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`, `line ${lines.length}`);
  }

  async selectedText(): Promise<string> {
    await this.page.keyboard.press("Control+C");
    return this.clipboard();
  }

  clipboard(): Promise<string> {
    return this.page.evaluate<string>("navigator.clipboard.readText()");
  }

  /** The entries of the Problems panel, which has to be open. */
  problems(): Promise<string[]> {
    return this.page.locator('.markers-panel .monaco-list-row[aria-level="2"]').allTextContents();
  }

  async expectProblems(...patterns: RegExp[]): Promise<void> {
    await eventually(async () => {
      const problems = await this.problems();
      assert.equal(problems.length, patterns.length, problems.join("\n"));
      for (const [index, pattern] of patterns.entries()) {
        assert.match(problems[index] ?? "", pattern);
      }
    });
  }

  /** The menu lists what it had when it opened, so it is opened until the action is in it. */
  async applyAction(command: string, title: string | RegExp): Promise<void> {
    await eventually(async () => {
      await this.page.keyboard.press("Escape");
      await this.run(command);
      await this.page
        .locator(".action-widget .monaco-list-row", { hasText: title })
        .waitFor({ timeout: 5000 });
    });
    await eventually(async () => {
      const focused = await this.page
        .locator(".action-widget .monaco-list-row.focused")
        .allTextContents();
      if (!focused.some((text) => text.match(title))) {
        await this.page.keyboard.press("ArrowDown");
        assert.fail(`${title} is not chosen yet`);
      }
    });
    await this.page.keyboard.press("Enter");
  }

  async expectHover(name: string, text: string, pattern: RegExp): Promise<void> {
    await this.moveTo(name, text);
    await eventually(async () => {
      await this.page.keyboard.press("Escape");
      await this.run("Show or Focus Hover");
      await this.page
        .locator(".monaco-hover:not(.hidden)", { hasText: pattern })
        .waitFor({ timeout: 5000 });
    });
  }

  notification(text: string | RegExp): Locator {
    return this.page.locator(".notification-list-item", { hasText: text }).first();
  }

  get status(): Locator {
    return this.page.locator('[id="treespec-lsp.treespec.server"]');
  }

  get editorText(): Locator {
    return this.page.locator(".editor-group-container.active .editor-instance .view-lines").first();
  }

  /** The content of the newest webview. */
  get view(): FrameLocator {
    return this.page
      .locator("iframe.webview.ready")
      .last()
      .contentFrame()
      .frameLocator("#active-frame");
  }

  /** With `EDITOR_SCREENSHOTS` set to a folder, this keeps a picture of the window there. */
  async screenshot(name: string): Promise<void> {
    const folder = process.env.EDITOR_SCREENSHOTS;
    if (folder) {
      await this.page.screenshot({ path: path.join(folder, `${name}.png`) });
    }
  }

  log(): string {
    const logs = path.join(this.data, "logs");
    const names = fs.readdirSync(logs, { recursive: true, encoding: "utf8" });
    const own = names.filter((name) => name.endsWith("Treespec.log"));
    return own.map((name) => fs.readFileSync(path.join(logs, name), "utf8")).join("");
  }

  waitForLog(pattern: RegExp): Promise<void> {
    return eventually(() => assert.match(this.log(), pattern));
  }

  /** Retried from the start, since an editor that is still opening can take the focus and close the box. */
  private async pick(typed: string, rowText: string): Promise<void> {
    const briefly = { timeout: 5000 };
    await eventually(async () => {
      // A box that opened before the extensions were registered never lists their commands.
      if (await this.page.locator(".quick-input-box input").isVisible()) {
        await this.page.keyboard.press("Escape");
      }
      await this.page.keyboard.press("F1");
      await this.page.locator(".quick-input-box input").fill(typed, briefly);
      await this.page
        .locator(".quick-input-list .monaco-list-row", { hasText: rowText })
        .first()
        .click(briefly);
    });
  }

  private removeFiles(): void {
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 10 });
  }

  private killServer(): void {
    if (this.server?.pid !== undefined) {
      try {
        // The minus names the process group, which holds the extension host and our server too.
        process.kill(-this.server.pid, "SIGKILL");
      } catch (error) {
        assert.equal((error as NodeJS.ErrnoException).code, "ESRCH");
      }
      this.server = undefined;
    }
  }
}
