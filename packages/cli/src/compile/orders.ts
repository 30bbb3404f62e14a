/** From the command's arguments to what is to be compiled, and how. */

import { statSync } from "node:fs";
import type { CompileOptions } from "@passmill/worker";
import { DEFAULT_OPTIONS } from "@passmill/worker/options";
import { findModels, type Model } from "./inputs.ts";

export interface Order extends Model {
  readonly options: CompileOptions;
}

const isManifest = (path: string): boolean =>
  /\.(ya?ml|json)$/i.test(path) && statSync(path, { throwIfNoEntry: false })?.isFile() === true;

/** `given` holds the flags that the user wrote, which go before a manifest's options. */
export async function findOrders(
  inputs: readonly string[],
  skipped: readonly string[],
  given: Partial<CompileOptions>,
): Promise<Order[]> {
  const orders = new Map<string, Order>();
  for (const input of inputs) {
    const listed = isManifest(input)
      ? (await import("./manifest.ts")).readManifest(input, skipped)
      : findModels([input], skipped).map((model) => ({ model, options: {} }));
    for (const { model, options: own } of listed) {
      const options = { ...DEFAULT_OPTIONS, ...own, ...given };
      orders.set(JSON.stringify([model.identity, model.name, options]), { ...model, options });
    }
  }
  return [...orders.values()];
}
