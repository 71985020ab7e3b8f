/** Keeps one server running, and restarts it when what it was chosen by changes. */

import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { REFRESH } from "../view/protocol";
import { Client } from "./client";
import { findEnvironments } from "./environments";
import { Notifier } from "./messages";
import { PrivateEnvironment } from "./private-environment";
import { messageOf, Programs } from "./programs";
import { PythonExtensions } from "./python-extension";
import { type FoundServer, findServer } from "./search";

export type ServerState =
  | { kind: "starting" | "installing" | "missing" }
  | { kind: "failed"; message: string; remedy: "restart" | "install" }
  | { kind: "running"; found: FoundServer; client: Client };

const MOST_CRASHES = 3;
const CRASH_MEMORY_MS = 3 * 60_000;
const START_TIMEOUT_MS = 120_000;

export class Server {
  state: ServerState = { kind: "starting" };
  /** Whether the user has opened a spec. Until then the extension keeps out of sight. */
  isInDemand = false;

  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly projectChanged = new vscode.EventEmitter<void>();
  readonly onDidChangeProject = this.projectChanged.event;

  private readonly python: PythonExtensions;
  private readonly privateEnvironment: PrivateEnvironment;
  private readonly notifier = new Notifier();
  private readonly closing = new AbortController();
  private queue: Promise<void> = Promise.resolve();
  private hasBeenStarted = false;
  private isRestartQueued = false;
  private searchedInterpreter: string | undefined;
  private crashTimes: number[] = [];

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.python = new PythonExtensions(log, () => this.updateSettings());
    this.privateEnvironment = new PrivateEnvironment(
      context.extensionPath,
      context.globalStorageUri.fsPath,
      log,
    );
    context.subscriptions.push(
      this.python,
      this.notifier,
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.updateSettings()),
      this.changed,
      this.projectChanged,
      vscode.workspace.onDidGrantWorkspaceTrust(() =>
        this.restartIfStarted("the workspace is now trusted"),
      ),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("treespec.serverPath")) {
          this.restartIfStarted("treespec.serverPath changed");
        } else if (
          ["json.validate", "treespec.environment"].some((name) => event.affectsConfiguration(name))
        ) {
          void this.updateSettings();
        }
      }),
    );
  }

  /** The first call starts the server. A window that needs none never runs one. */
  ensureStarted(): void {
    if (!this.hasBeenStarted) {
      void this.restart("a file may need it");
    }
  }

  demand(): void {
    this.ensureStarted();
    if (!this.isInDemand) {
      this.isInDemand = true;
      this.enter(this.state);
    }
  }

  /** The state once a start that is under way has ended. If no server runs, the user is told. */
  async whenSettled(): Promise<ServerState> {
    this.demand();
    await this.queue;
    if (this.state.kind !== "running") {
      this.notifier.show(this.state);
    }
    return this.state;
  }

  /** Reasons that come in a burst share one restart. */
  restart(reason: string): Promise<void> {
    this.log.info(`starting the server, because ${reason}`);
    this.hasBeenStarted = true;
    if (this.isRestartQueued) {
      return this.queue;
    }
    this.isRestartQueued = true;
    return this.enqueue("restart", async () => {
      this.isRestartQueued = false;
      await this.stop({ kind: "starting" });
      await this.start();
    });
  }

  install(): Promise<void> {
    this.isInDemand = true;
    // The offer to install can outlast its cause, since a message cannot be taken back.
    if (this.state.kind === "installing" || this.state.kind === "running") {
      return this.queue;
    }
    return this.enqueue("install", async () => {
      await this.stop({ kind: "installing" });
      const title = "Installing the Treespec server";
      const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
      await vscode.window.withProgress(options, async (_, token) => {
        const cancelled = new AbortController();
        token.onCancellationRequested(() => cancelled.abort());
        const signal = AbortSignal.any([cancelled.signal, this.closing.signal]);
        try {
          await this.privateEnvironment.install(
            this.programs(),
            (await findEnvironments(this.python)).selectedInterpreter,
            signal,
          );
        } catch (error) {
          if (!signal.aborted) {
            throw error;
          }
        }
      });
      void this.restart("the install has ended");
    });
  }

  async shutDown(): Promise<void> {
    this.closing.abort();
    await this.queue;
    await this.stop({ kind: "starting" });
  }

  private restartIfStarted(reason: string): void {
    if (this.hasBeenStarted) {
      void this.restart(reason);
    }
  }

  /** Tells a running server. It restarts only if another interpreter may now hold the server. */
  private async updateSettings(): Promise<void> {
    if (!this.hasBeenStarted) {
      return;
    }
    return this.enqueue("restart", async () => {
      const { state } = this;
      const environments = await findEnvironments(this.python);
      if (environments.selectedInterpreter !== this.searchedInterpreter) {
        void this.restart("another interpreter was selected");
      } else if (state.kind === "running") {
        await state.client.sendSettings(environments);
        this.changed.fire();
      }
    });
  }

  /** Runs `work` after all that came before it, so that two servers never run at once. */
  private enqueue(remedy: "restart" | "install", work: () => Promise<void>): Promise<void> {
    this.queue = this.queue
      .then(() => (this.closing.signal.aborted ? undefined : work()))
      .catch((error) => {
        const what = remedy === "install" ? "be installed" : "start";
        this.fail(`The Treespec server could not ${what}: ${messageOf(error)}`, remedy);
      });
    return this.queue;
  }

  private async start(): Promise<void> {
    const programs = this.programs();
    const environments = await findEnvironments(this.python);
    this.searchedInterpreter = environments.selectedInterpreter;
    const places = {
      setting: vscode.workspace.getConfiguration("treespec").get("serverPath", "").trim(),
      workspaceFolder: vscode.workspace.workspaceFolders?.[0]?.uri.fsPath,
      selectedInterpreter: environments.selectedInterpreter,
      privateInterpreter: this.privateEnvironment.interpreter,
    };
    const found = await findServer(places, programs, this.log);
    if (!found) {
      this.enter({ kind: "missing" });
      return;
    }
    const closed = new AbortController();
    const client: Client = new Client(found, programs, environments, this.log, () => {
      closed.abort();
      void this.recover(client);
    });
    client.onNotification(REFRESH, () => this.projectChanged.fire());
    try {
      // The client's own promise never settles if the server is silent, or ends at a bad moment.
      const silence = sleep(START_TIMEOUT_MS, undefined, { signal: closed.signal, ref: false });
      const givenUp = silence.finally(() => Promise.reject(new Error("it did not answer")));
      await Promise.race([client.start(), givenUp]);
    } catch (error) {
      const reason = (await client.reasonForEnding()) ?? messageOf(error);
      await this.release(client);
      throw new Error(`${found.program}: ${reason}`);
    }
    this.log.info(`running treespec ${found.version} (${found.origin})`);
    this.enter({ kind: "running", found, client });
  }

  private async stop(next: ServerState): Promise<void> {
    const previous = this.state;
    this.enter(next);
    if (previous.kind === "running") {
      await this.release(previous.client);
    }
  }

  private async release(client: Client): Promise<void> {
    await client
      .dispose()
      .catch((error) => this.log.info(`stopping the server: ${messageOf(error)}`));
  }

  private async recover(client: Client): Promise<void> {
    if (this.state.kind !== "running" || this.state.client !== client) {
      return;
    }
    const now = Date.now();
    this.crashTimes = [...this.crashTimes.filter((time) => now - time < CRASH_MEMORY_MS), now];
    if (this.crashTimes.length < MOST_CRASHES) {
      void this.restart("it ended unexpectedly");
    } else {
      this.crashTimes = [];
      const reason = (await client.reasonForEnding()) ?? "it closed its connection";
      this.fail(
        `The Treespec server keeps ending unexpectedly. The last time, ${reason}.`,
        "restart",
      );
    }
  }

  private fail(message: string, remedy: "restart" | "install"): void {
    this.log.error(message);
    this.enter({ kind: "failed", message, remedy });
  }

  private enter(state: ServerState): void {
    this.state = state;
    this.changed.fire();
    void vscode.commands.executeCommand(
      "setContext",
      "treespec.isServerRunning",
      state.kind === "running",
    );
    if (this.isInDemand && !this.closing.signal.aborted) {
      this.notifier.show(state);
    }
  }

  private programs(): Programs {
    const folders = vscode.workspace.isTrusted ? [] : (vscode.workspace.workspaceFolders ?? []);
    return new Programs(
      this.context.extensionPath,
      folders.map((folder) => folder.uri.fsPath),
    );
  }
}
