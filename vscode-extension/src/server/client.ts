/** The language client for one run of one server. */

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import {
  CloseAction,
  DidChangeConfigurationNotification,
  ErrorAction,
  LanguageClient,
} from "vscode-languageclient/node";
import { causeIn, type Programs } from "./programs";
import type { FoundServer } from "./search";

const SPEC_LANGUAGES = ["treespec", "json", "jsonc", "cpp", "mlir"];
// These hold no specs, but their unsaved text decides what is registered.
const OVERLAY_LANGUAGES = ["python", "toml"];
const KEPT_LINES = 20;

export class Client extends LanguageClient {
  readonly output: ServerOutput;

  constructor(
    server: FoundServer,
    programs: Programs,
    private readonly python: string | undefined,
    log: vscode.LogOutputChannel,
    onClosed: () => void,
  ) {
    const output = new ServerOutput(log);
    const forward = (input: NodeJS.ReadableStream) => output.forward(input);
    super(
      "treespec",
      "Treespec",
      { command: server.program, args: [...server.args, "server"], options: programs.spawnOptions },
      {
        documentSelector: [
          ...[...SPEC_LANGUAGES, ...OVERLAY_LANGUAGES].map((language) => ({
            scheme: "file",
            language,
          })),
          ...SPEC_LANGUAGES.map((language) => ({ scheme: "untitled", language })),
        ],
        outputChannel: log,
        stdioOptions: { stdout: forward, stderr: forward },
        initializationOptions: settingsFor(python),
        initializationFailedHandler: () => false,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => {
            onClosed();
            return { action: CloseAction.DoNotRestart, handled: true };
          },
        },
      },
    );
    this.output = output;
  }

  sendSettings(): Promise<void> {
    const settings = { treespec: settingsFor(this.python) };
    return this.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  /** Protocol errors go to the log alone. `Server` tells the user, once and in plain words. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** What the server writes to standard error. */
class ServerOutput {
  private readonly lastLines: string[] = [];
  private ended: Promise<unknown> | undefined;

  constructor(private readonly log: vscode.LogOutputChannel) {}

  forward(input: NodeJS.ReadableStream): void {
    const lines = createInterface({ input }).on("line", (line) => {
      this.log.info(`server: ${line}`);
      this.lastLines.push(line);
      this.lastLines.splice(0, this.lastLines.length - KEPT_LINES);
    });
    this.ended = new Promise((resolve) => lines.once("close", resolve));
  }

  /** Why the server ended, if it said. That can arrive just after the news of its end. */
  async lastWords(): Promise<string | undefined> {
    await Promise.race([this.ended, sleep(2000)]);
    return causeIn(this.lastLines.join("\n"));
  }
}

function settingsFor(python: string | undefined): object {
  const isJsonChecked = vscode.workspace.getConfiguration("json").get("validate.enable", false);
  return {
    python: python ?? null,
    syntaxCheckedLanguages: isJsonChecked ? ["json", "jsonc"] : [],
    clientCommands: ["treespec.copyText"],
  };
}
