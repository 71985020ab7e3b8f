/** The language client for one run of one server. */

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import {
  CloseAction,
  DidChangeConfigurationNotification,
  ErrorAction,
  LanguageClient,
  type MessageTransports,
} from "vscode-languageclient/node";
import { PROTOCOL_VERSION, type RequestName, type Requests } from "../view/protocol";
import type { Environments } from "./environments";
import { causeIn, type Programs } from "./programs";
import type { FoundServer } from "./search";

const SPEC_LANGUAGES = ["treespec", "json", "jsonc", "cpp", "mlir"];
// The unsaved text of these decides what is registered.
const OVERLAY_LANGUAGES = ["python", "toml"];
export const LANGUAGES = [...SPEC_LANGUAGES, ...OVERLAY_LANGUAGES];
const KEPT_LINES = 20;
const CAUSE_AGE_MS = 3000;
const LOG_ENTRY = /^\d\d:\d\d:\d\d [A-Z]+ /;

export class Client extends LanguageClient {
  private readonly output: ServerOutput;
  private ending: Promise<[number | null, NodeJS.Signals | null]> | undefined;

  constructor(
    server: FoundServer,
    programs: Programs,
    environments: Environments,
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
          ...LANGUAGES.map((language) => ({ scheme: "file", language })),
          ...SPEC_LANGUAGES.map((language) => ({ scheme: "untitled", language })),
        ],
        outputChannel: log,
        stdioOptions: { stdout: forward, stderr: forward },
        initializationOptions: settingsFor(environments),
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

  /** Asks one of the views' questions about a file. */
  ask<Name extends RequestName>(
    name: Name,
    uri: vscode.Uri,
    params: object,
  ): Promise<Requests[Name]["result"]> {
    const envelope = { ...params, uri: uri.toString(), protocol: PROTOCOL_VERSION };
    return this.sendRequest(`treespec/${name}`, envelope);
  }

  sendSettings(environments: Environments): Promise<void> {
    const settings = { treespec: settingsFor(environments) };
    return this.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  /** How the server ended, as a clause; nothing if it still runs. */
  async reasonForEnding(): Promise<string | undefined> {
    // The process closes just after the news that its connection has.
    const ending = await Promise.race([this.ending, sleep(2000)]);
    if (!ending) {
      return undefined;
    }
    const [code, signal] = ending;
    if (signal) {
      const hint = signal === "SIGKILL" ? ", as happens when memory runs out" : "";
      return `it was ended by ${signal}${hint}`;
    }
    const cause = causeIn(this.output.lastUnloggedLines());
    return `it exited with code ${code}${cause ? `: ${cause}` : ""}`;
  }

  protected override async createMessageTransports(encoding: string): Promise<MessageTransports> {
    const transports = await super.createMessageTransports(encoding);
    this.ending = new Promise((resolve) =>
      this.serverProcess?.once("close", (...ending) => resolve(ending)),
    );
    return transports;
  }

  /** Protocol errors go to the log alone. `Server` tells the user, once and in plain words. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** What the server writes to standard error. */
class ServerOutput {
  private recent: { line: string; time: number }[] = [];

  constructor(private readonly log: vscode.LogOutputChannel) {}

  forward(input: NodeJS.ReadableStream): void {
    createInterface({ input }).on("line", (line) => {
      this.log.info(`server: ${line}`);
      this.recent = [...this.recent.slice(-KEPT_LINES), { line, time: Date.now() }];
    });
  }

  /** What may explain an exit: output from just before it that is not an entry of the log. */
  lastUnloggedLines(): string {
    return this.recent
      .filter(({ line, time }) => Date.now() - time < CAUSE_AGE_MS && !LOG_ENTRY.test(line))
      .map(({ line }) => line)
      .join("\n");
  }
}

function settingsFor({ python, pythonByFolder }: Environments): object {
  const isJsonChecked = vscode.workspace.getConfiguration("json").get("validate.enable", false);
  return {
    python,
    pythonByFolder,
    syntaxCheckedLanguages: isJsonChecked ? ["json", "jsonc"] : [],
    clientCommands: ["chooseEnvironment", "copyText", "saveFile", "showStructure"].map(
      (name) => `treespec.${name}`,
    ),
  };
}
