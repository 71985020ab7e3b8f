/** The virtual environment that the extension makes for the wheel that it ships. */

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import * as path from "node:path";
import type { LogOutputChannel } from "vscode";
import { interpreterIn, messageOf, type Programs } from "./programs";

const PYTHON_NAMES = [
  "python3",
  "python",
  "python3.14",
  "python3.13",
  "python3.12",
  "python3.11",
  "py",
];
const VERSION_SCRIPT = "import sys; print('%d %d' % sys.version_info[:2])";
const PREFIX = "server-";

export class PrivateEnvironment {
  private readonly wheel: string;
  private readonly folder: string;

  constructor(
    extensionFolder: string,
    private readonly storage: string,
    private readonly log: LogOutputChannel,
  ) {
    const bundled = path.join(extensionFolder, "bundled");
    this.wheel = path.join(
      bundled,
      readdirSync(bundled).find((name) => name.endsWith(".whl")) ?? "",
    );
    // Named for the wheel's bytes, so that an updated extension never runs an older server.
    const digest = createHash("sha256").update(readFileSync(this.wheel)).digest("hex");
    this.folder = path.join(storage, PREFIX + digest.slice(0, 12));
  }

  get interpreter(): string {
    return interpreterIn(this.folder);
  }

  /** The environment gets its name only when it is complete, so a failed install leaves nothing. */
  async install(
    programs: Programs,
    preferredPython: string | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const pythons = await this.findPythons(programs, preferredPython);
    await mkdir(this.storage, { recursive: true });
    const draft = await mkdtemp(path.join(this.storage, "draft-"));
    const onOutput = (text: string) => this.log.info(text.trimEnd());
    const run = (program: string, ...args: string[]) => {
      this.log.info(`running ${program} ${args.join(" ")}`);
      return programs.run(program, ["-I", "-m", ...args], {
        timeoutSeconds: 600,
        signal,
        onOutput,
      });
    };
    try {
      await firstThatWorks(pythons, (python) => run(python, "venv", "--clear", draft)).catch(
        (error) => {
          throw new Error(
            `Python could not make a virtual environment; on Debian and Ubuntu, install python3-venv. ${messageOf(error)}`,
          );
        },
      );
      const pipLog = path.join(draft, "pip.log");
      const flags = ["--no-input", "--disable-pip-version-check", "--log", pipLog];
      await run(interpreterIn(draft), "pip", "install", ...flags, this.wheel).catch((error) => {
        const isNotFound = messageOf(error).includes("No matching distribution");
        const cause = (isNotFound && indexFailure(pipLog)) || messageOf(error);
        throw new Error(
          `pip could not install the server and the packages that it needs. ${cause}`,
        );
      });
      for (const name of (await readdir(this.storage)).filter((each) => each.startsWith(PREFIX))) {
        await this.remove(path.join(this.storage, name));
      }
      await rename(draft, this.folder);
    } finally {
      if (existsSync(draft)) {
        await this.remove(draft);
      }
    }
  }

  private async findPythons(programs: Programs, preferred: string | undefined): Promise<string[]> {
    const onPath = PYTHON_NAMES.flatMap((name) => programs.onPath(name));
    const candidates = [...new Set(preferred ? [preferred, ...onPath] : onPath)];
    const versions = await Promise.all(
      candidates.map((python) => this.versionOf(python, programs)),
    );
    const usable = candidates.filter((_, index) => (versions[index] ?? 0) >= 11);
    if (usable.length === 0) {
      throw new Error(
        "Python 3.11 or newer is needed, and none was found. Put one on PATH or select it in the Python extension, then try again.",
      );
    }
    return usable;
  }

  /** The minor version of a Python 3. */
  private async versionOf(python: string, programs: Programs): Promise<number | undefined> {
    try {
      const output = await programs.run(python, ["-I", "-c", VERSION_SCRIPT], {
        timeoutSeconds: 60,
      });
      const [major, minor] = output.split(" ").map(Number);
      this.log.info(`${python} is Python ${major}.${minor}`);
      return major === 3 ? minor : undefined;
    } catch (error) {
      this.log.info(`skipping ${python}: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Windows refuses while another window runs a server from the folder. */
  private async remove(folder: string): Promise<void> {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch((error) =>
      this.log.warn(`could not remove ${folder}: ${messageOf(error)}`),
    );
  }
}

/** pip reports an index that fails as a package that does not exist. Only its log has the cause. */
function indexFailure(logFile: string): string | undefined {
  const log = existsSync(logFile) ? readFileSync(logFile, "utf8") : "";
  const failures = [...log.matchAll(/Could not fetch URL (\S+): (.*) - skipping/g)];
  const [, url, reason = ""] = failures.findLast((found) => !found[2]?.startsWith("404")) ?? [];
  const status = /too many (\d+) error responses|^(\d{3}) /.exec(reason);
  const cause = status ? `answered with status ${status[1] ?? status[2]}` : `failed: ${reason}`;
  return url && `The package index at ${url} ${cause}. Try again later, or check pip's settings.`;
}

async function firstThatWorks(
  pythons: string[],
  attempt: (python: string) => Promise<unknown>,
): Promise<void> {
  let firstError: unknown;
  for (const python of pythons) {
    try {
      await attempt(python);
      return;
    } catch (error) {
      firstError ??= error;
    }
  }
  throw firstError;
}
