/** Looks for a server in a fixed order, and logs each step. */

import { existsSync } from "node:fs";
import * as path from "node:path";
import type { LogOutputChannel } from "vscode";
import { interpreterIn, messageOf, type Programs, resolvePath } from "./programs";

export interface Places {
  setting: string;
  workspaceFolder: string | undefined;
  selectedInterpreter: string | undefined;
  privateInterpreter: string;
}

export type Origin = "setting" | "Python environment" | "PATH" | "private environment";

export interface FoundServer {
  origin: Origin;
  program: string;
  /** What comes before the subcommand. */
  args: string[];
  version: string;
}

// -P keeps the working folder off the import path; -I ignores the user's PYTHON* variables too.
const AS_MODULE = ["-P", "-m", "treespec_lsp"];
const AS_ISOLATED_MODULE = ["-I", "-m", "treespec_lsp"];

/** Throws if the setting names a server that does not work: another in its place would mislead. */
export async function findServer(
  places: Places,
  programs: Programs,
  log: LogOutputChannel,
): Promise<FoundServer | undefined> {
  if (places.setting) {
    const program = resolveSetting(places, programs);
    const args = /^python/i.test(path.basename(program)) ? AS_MODULE : [];
    try {
      return await probe("setting", program, args, programs, log);
    } catch (error) {
      throw new Error(
        `treespec.serverPath names ${program}, which cannot be used: ${messageOf(error)}`,
      );
    }
  }
  log.info("setting: treespec.serverPath is empty");

  const steps: [Origin, string[], string[]][] = [
    [
      "Python environment",
      places.selectedInterpreter ? [places.selectedInterpreter] : [],
      AS_MODULE,
    ],
    ["PATH", programs.onPath("treespec"), []],
    ["private environment", [places.privateInterpreter], AS_ISOLATED_MODULE],
  ];
  for (const [origin, candidates, args] of steps) {
    if (candidates.length === 0) {
      log.info(`${origin}: nothing to try`);
    }
    for (const program of candidates) {
      try {
        return await probe(origin, program, args, programs, log);
      } catch (error) {
        log.info(`${origin}: skipping ${program}: ${messageOf(error)}`);
      }
    }
  }
  return undefined;
}

async function probe(
  origin: Origin,
  program: string,
  args: string[],
  programs: Programs,
  log: LogOutputChannel,
): Promise<FoundServer> {
  const output = await programs.run(program, [...args, "--version"], { timeoutSeconds: 60 });
  const version = /^treespec (\S+)$/m.exec(output)?.[1];
  if (!version) {
    throw new Error("it does not answer --version as treespec does");
  }
  log.info(`${origin}: found treespec ${version} at ${program}`);
  return { origin, program, args, version };
}

/** The folder of an environment stands for its interpreter. */
function resolveSetting({ setting, workspaceFolder }: Places, programs: Programs): string {
  const isBareName = path.basename(setting) === setting;
  const named =
    (isBareName && programs.onPath(setting)[0]) || resolvePath(setting, workspaceFolder);
  return existsSync(interpreterIn(named)) ? interpreterIn(named) : named;
}
