/** What differs between the replicas of a `tf_device.replicate`. */

import { tf_device } from "@passmill/dialects";
import { attr, type Operation, type Value } from "@passmill/ir";

/** What one replica gets for the block argument at `index`. */
export function replicaInput(replicate: Operation, index: number, replica: number): Value {
  const { operands, body } = replicate;
  const { n } = tf_device.replicate.view(replicate);
  // operands = groups * n + packed, and arguments = groups + packed
  const groups = (operands.length - body.arguments.length) / (n - 1);
  return operands[index < groups ? index * n + replica : groups * n + index - groups];
}

/** For each alias, the device that it stands for in each replica. */
export function deviceAliases(replicate: Operation): Map<string | undefined, readonly string[]> {
  const { devices } = tf_device.replicate.view(replicate);
  return new Map(devices?.entries.map(([alias, list]) => [alias, attr.strings.decode(list) ?? []]));
}
