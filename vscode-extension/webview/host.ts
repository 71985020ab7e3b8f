/** The webview's line to the extension. */

import type {
  FromWebview,
  RequestName,
  Requests,
  ShownFiles,
  ToWebview,
} from "../src/view/protocol";

declare function acquireVsCodeApi(): {
  postMessage(message: FromWebview): void;
  setState(state: ShownFiles): void;
};

type Event = Extract<ToWebview, { kind: "show" | "notice" }>;

const api = acquireVsCodeApi();
const waiting = new Map<number, (result: unknown) => void>();
let lastId = 0;

export function tell(message: FromWebview): void {
  api.postMessage(message);
}

/**
 * Asks the server. The promise never settles if the file changes meanwhile, or if the server
 * refuses: a newer drawing or a notice takes over, so no caller can draw something stale.
 */
export function ask<Name extends RequestName>(
  name: Name,
  params: Requests[Name]["params"],
): Promise<Requests[Name]["result"]> {
  const id = ++lastId;
  tell({ kind: "ask", id, name, params });
  return new Promise((resolve) => waiting.set(id, resolve as (result: unknown) => void));
}

export function listen(onEvent: (event: Event) => void): void {
  window.addEventListener("message", ({ data }: MessageEvent<ToWebview>) => {
    if (data.kind === "remember") {
      api.setState(data.files);
    } else if (data.kind === "answer") {
      waiting.get(data.id)?.(data.result);
      waiting.delete(data.id);
    } else if (data.kind !== "refusal" || waiting.has(data.id)) {
      waiting.clear();
      onEvent(data.kind === "refusal" ? { kind: "notice", notice: data.notice } : data);
    }
  });
  tell({ kind: "ready" });
}
