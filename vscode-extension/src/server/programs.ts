/** Finds and runs other programs. Every one goes through here, so the rule of trust is kept once. */

import { execFile } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";

export interface RunOptions {
  timeoutSeconds: number;
  signal?: AbortSignal;
  onOutput?: (text: string) => void;
}

export class Programs {
  /**
   * @param workingFolder Where programs start. Python imports from it, so it is never the workspace.
   * @param untrustedFolders Nothing inside these is run or imported.
   */
  constructor(
    private readonly workingFolder: string,
    private readonly untrustedFolders: readonly string[],
  ) {}

  /** Every program of this name on PATH, in order. */
  onPath(name: string): string[] {
    const file =
      process.platform === "win32" && !path.extname(name).match(/exe/i) ? `${name}.exe` : name;
    const folders = splitPaths(process.env.PATH).filter((folder) => path.isAbsolute(folder));
    return [...new Set(folders.map((folder) => path.join(folder, file)))].filter(existsSync);
  }

  get spawnOptions(): { cwd: string; env: NodeJS.ProcessEnv } {
    const env = { ...process.env };
    // PATH counts too: a script may ask for `env python`.
    for (const name of Object.keys(env).filter((each) =>
      /^(PYTHON(PATH|HOME|USERBASE)|PATH)$/i.test(each),
    )) {
      env[name] = splitPaths(env[name])
        .filter((folder) => !this.isUntrusted(folder))
        .join(path.delimiter);
    }
    return { cwd: this.workingFolder, env };
  }

  /** Gives what the program printed, or throws an error whose message is a clause saying why not. */
  async run(program: string, args: readonly string[], options: RunOptions): Promise<string> {
    if (this.isUntrusted(program)) {
      throw new Error("it is inside a workspace that is not trusted");
    }
    if (!existsSync(program)) {
      throw new Error("it does not exist");
    }
    const { timeoutSeconds, signal, onOutput } = options;
    const settings = {
      ...this.spawnOptions,
      timeout: timeoutSeconds * 1000,
      signal,
      windowsHide: true,
    };
    return new Promise((resolve, reject) => {
      const child = execFile(program, args, settings, (error, stdout, stderr) => {
        if (!error) {
          resolve(stdout.trim());
        } else if (error.killed) {
          reject(new Error(`it did not finish within ${timeoutSeconds} seconds`));
        } else if (error.code === "EACCES") {
          reject(new Error("it is not an executable file"));
        } else {
          reject(
            new Error(
              causeIn(stderr) ??
                causeIn(stdout) ??
                `it failed with ${error.signal ?? `code ${error.code}`}`,
            ),
          );
        }
      });
      child.stdin?.end();
      child.stdout?.on("data", (text: string) => onOutput?.(text));
      child.stderr?.on("data", (text: string) => onOutput?.(text));
    });
  }

  /** A link counts on both sides: an environment's interpreter is a link that leads out of it. */
  private isUntrusted(file: string): boolean {
    const absolute = path.resolve(this.workingFolder, file);
    const places = [
      absolute,
      real(absolute),
      path.join(real(path.dirname(absolute)), path.basename(absolute)),
    ];
    return this.untrustedFolders
      .flatMap((folder) => [folder, real(folder)])
      .some((folder) => places.some((place) => isInside(folder, place)));
  }
}

/** The line of a program's output that most likely says why it failed. */
export function causeIn(output: string): string | undefined {
  const lines = output
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean);
  return lines.findLast((line) => /error\b/i.test(line)) ?? lines.at(-1);
}

/** A path from a setting. It may start with `~`, `${workspaceFolder}` or a name in that folder. */
export function resolvePath(setting: string, workspaceFolder: string | undefined): string {
  const base = workspaceFolder ?? homedir();
  const expanded = setting
    .replace(/^~(?=[\\/])/, homedir)
    .replace(/^\$\{workspaceFolder\}/, () => base);
  return path.resolve(base, expanded);
}

export function interpreterIn(environment: string): string {
  return path.join(environment, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function splitPaths(list: string | undefined): string[] {
  return (list ?? "").split(path.delimiter).filter(Boolean);
}

function isInside(folder: string, file: string): boolean {
  const way = path.relative(folder, file);
  return way.split(path.sep)[0] !== ".." && !path.isAbsolute(way);
}

function real(file: string): string {
  return existsSync(file) ? realpathSync.native(file) : file;
}
