/**
 * What the server, the extension and the webview say to each other.
 *
 * The server's side is treespec_lsp/lsp/handlers/structure.py. Nobody else speaks this protocol,
 * so it may change freely, as long as both sides raise their version.
 */

export const PROTOCOL_VERSION = 3;

/** The server sends this when a registration or a setting may have changed its answers. */
export const REFRESH = "treespec/refresh";

/** Each is sent as `treespec/<name>`, with the file's `uri` and the `protocol` version added. */
export interface Requests {
  structure: { params: object; result: Structure };
  nodes: { params: Window & { folds: Fold[] }; result: Page<NodeRow> };
  leaves: { params: Window & { query: string }; result: Page<LeafRow> };
  locate: { params: { spec: number; path: NodePath }; result: Place | null };
  compare: { params: { oldUri: string }; result: Comparison };
  example: { params: object; result: Example };
  environment: { params: object; result: ReadEnvironment };
  /** Why a path is no Python environment, or null if it is one. */
  environmentFault: { params: { path: string }; result: string | null };
}

export type RequestName = keyof Requests;

/** Which child to take at each level. Unlike a node's index, it outlasts most edits. */
export type NodePath = number[];

export interface Window {
  spec: number;
  start: number;
  count: number;
}

/** Some consecutive items of a list, and the length of all of it. */
export interface Page<Item> {
  total: number;
  items: Item[];
}

export interface Fold {
  path: NodePath;
  isOpen: boolean;
}

export interface Place {
  uri: string;
  range: Record<"start" | "end", { line: number; character: number }>;
}

export interface Structure {
  /** The lines that `treespec signature` prints; none for a file of bare specs. */
  signature: Page<string>;
  /** The rows that `treespec needs` prints. */
  needs: Page<Need>;
  /** Null unless the project's settings list this file as a model. */
  baseline: Baseline | null;
  hasExample: boolean;
  specs: Page<Spec>;
  problems: Page<Problem>;
  types: Page<NeededType>;
  /** Whether an editor can show the file, so that a node can be jumped to. */
  isText: boolean;
}

export interface Need {
  label: string;
  text: string;
}

export interface Baseline {
  tone: "good" | "warning" | "error";
  verdict: string;
  text: string;
  /** Null where there is nothing to compare with. */
  uri: string | null;
}

/** A script that calls the model, or else why there is none. */
export interface Example {
  script: string | null;
  obstacle: string | null;
}

/** The Python environment whose packages the server reads for a file. */
export interface ReadEnvironment {
  path: string;
  origin: "setting" | "editor" | "VIRTUAL_ENV" | "CONDA_PREFIX" | "project" | "own";
  settingsUri: string | null;
}

export type LeafColumn = "dtype" | "shape" | "encoding" | "value";

export interface Spec {
  title: string;
  caption: string;
  leafCount: number;
  /** The columns that the file has something to say in. */
  columns: LeafColumn[];
  hasValidShape: boolean;
}

export interface NodeRow {
  path: NodePath;
  /** From 0. A call's arguments are at the top, without the nodes that only group them. */
  level: number;
  position: number;
  parentRow: number | null;
  siblings: number;
  key: string;
  /** Empty for a leaf. */
  type: string;
  detail: string;
  leaves: string;
  /** Null for a node without children. */
  isOpen: boolean | null;
  /** That of the worst problem of this node, whose message is `problem`. */
  severity: Problem["severity"] | null;
  problem: string;
}

export interface LeafRow extends Record<LeafColumn, string> {
  path: NodePath;
  number: number;
  label: string;
}

export interface Problem {
  severity: "error" | "warning";
  rule: string;
  message: string;
  help: string | null;
  where: string;
  place: Place | null;
  /** Whether it may go away if another Python environment is read. */
  isMissingType: boolean;
}

export interface NeededType {
  name: string;
  status: "registered" | "conditional" | "unregistered";
  origin: string;
  place: Place | null;
  /** The library that registers it, if the environment lacks that altogether. */
  absentLibrary: string | null;
}

export type Verdict = "breaking" | "possibly breaking" | "compatible";

export interface Comparison {
  breakingCount: number;
  possiblyBreakingCount: number;
  /** Whether dtypes and sizes were compared too, and not the trees alone. */
  hasLeaves: boolean;
  changes: Page<{ where: string; verdict: Verdict; verdictText: string; message: string }>;
  notCompared: Page<string>;
  moves: Page<{ where: string; oldIndex: number; newIndex: number }>;
}

export interface Action {
  title: string;
  command:
    | `treespec.${"chooseEnvironment" | "installServer" | "restart" | "showLog"}`
    | "workbench.trust.manage";
}

export interface Notice {
  text: string;
  actions: Action[];
}

export type Subject =
  | { kind: "structure"; name: string }
  | { kind: "comparison"; name: string; oldName: string; oldUri: string };

/** The webview keeps these, so that it can be brought back after a reload of the window. */
export interface ShownFiles {
  uri: string;
  oldUri: string | undefined;
  /** The time of the latest rename that these names take in. */
  asOf?: number;
}

export type ToWebview =
  | { kind: "remember"; files: ShownFiles }
  | { kind: "show"; subject: Subject }
  | { kind: "notice"; notice: Notice }
  | { kind: "answer"; id: number; result: unknown }
  | { kind: "refusal"; id: number; notice: Notice };

export type FromWebview =
  | { kind: "ready" }
  | { kind: "ask"; id: number; name: RequestName; params: object }
  | { kind: "reveal"; place: Place; keepFocus: boolean }
  | { kind: "run"; command: Action["command"] }
  | { kind: "copy"; text: string }
  | { kind: "openScript"; text: string }
  | { kind: "compare"; oldUri: string }
  | { kind: "swap" };
