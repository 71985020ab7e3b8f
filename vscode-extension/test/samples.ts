/** The files that the tests open. */

import { readFileSync } from "node:fs";
import * as path from "node:path";

export const LEAF = { type: null, context: null, children_spec: [] };

export function node(type: string, context: unknown, children: object[]): object {
  return { type, context: JSON.stringify(context), children_spec: children };
}

export function list(children: object[]): object {
  return node("builtins.list", null, children);
}

export function dict(children: Record<string, object>): object {
  return node("builtins.dict", Object.keys(children), Object.values(children));
}

/** A dataclass with the fields of those in `SHOP`. */
export function record(name: string): object {
  return node(name, [["tokens", "mask"], []], [LEAF, LEAF]);
}

export function spec(root: object, indent?: number): string {
  return JSON.stringify([1, root], null, indent);
}

export function corpus(name: string): Buffer {
  return readFileSync(path.resolve(__dirname, "../../tests/data/corpus", name));
}

export function example(name: string): Buffer {
  return readFileSync(path.resolve(__dirname, "../../examples", name));
}

/** `shop.Batch` is registered, and `shop.Cart` is not. */
export const SHOP = `import dataclasses

import torch


@dataclasses.dataclass
class Batch:
    tokens: torch.Tensor
    mask: torch.Tensor


@dataclasses.dataclass
class Cart:
    tokens: torch.Tensor
    mask: torch.Tensor


torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")
`;
