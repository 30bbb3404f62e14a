/** HLO's tokens, transfers to and from the host, collectives, and calls to code that it does not hold. */

import { attr, dialectType, Trait, tensorType, ui32 } from "@passmill/ir";
import type { HloKit } from "./kit.ts";

export function communicationOps(kit: HloKit) {
  const token = dialectType(`${kit.name}.token`);
  const effects = () => "unknown" as const;
  const channel = kit.structure("channel_handle", [], ["handle", "type"]);
  const transfer = {
    channel_handle: channel,
    is_host_transfer: attr.bool.or(false),
    source_target_pairs: attr.dense.optional,
  };
  const group = { replica_groups: attr.any, channel_handle: channel.optional };
  const global = { ...group, use_global_device_ids: attr.flag };
  const collective = { operands: ["...operands"], results: "variadic", effects } as const;
  const reducing = { ...collective, regions: 1, traits: Trait.SingleBlock } as const;
  const optionalInt = attr.int.optional;

  return {
    create_token: kit.op("create_token", { infer: () => token }),
    after_all: kit.op("after_all", { operands: ["...inputs"], infer: () => token }),
    replica_id: kit.op("replica_id", { infer: () => tensorType([], ui32) }),
    partition_id: kit.op("partition_id", { infer: () => tensorType([], ui32) }),

    infeed: kit.op("infeed", {
      operands: ["token"],
      attributes: { infeed_config: attr.string.or(""), layout: attr.any.optional },
      results: "variadic",
      effects,
    }),
    outfeed: kit.op("outfeed", {
      operands: ["...inputs", "token"],
      attributes: { outfeed_config: attr.string.or("") },
      infer: () => token,
      effects,
    }),
    send: kit.op("send", { operands: ["...inputs", "token"], attributes: transfer, infer: () => token, effects }),
    recv: kit.op("recv", { operands: ["token"], attributes: transfer, results: "variadic", effects }),

    all_gather: kit.op("all_gather", { ...collective, attributes: { ...global, all_gather_dim: attr.int } }),
    all_reduce: kit.op("all_reduce", { ...reducing, attributes: global }),
    reduce_scatter: kit.op("reduce_scatter", { ...reducing, attributes: { ...global, scatter_dimension: attr.int } }),
    all_to_all: kit.op("all_to_all", {
      ...collective,
      attributes: { ...group, split_dimension: optionalInt, concat_dimension: optionalInt, split_count: optionalInt },
    }),
    collective_broadcast: kit.op("collective_broadcast", { ...collective, attributes: group }),
    collective_permute: kit.op("collective_permute", {
      ...collective,
      attributes: { source_target_pairs: attr.dense, channel_handle: channel.optional },
    }),
    cross_replica_sum: kit.op("cross-replica-sum", { ...collective, attributes: { replica_groups: attr.any } }),

    custom_call: kit.op("custom_call", {
      operands: ["...inputs"],
      attributes: {
        call_target_name: attr.string,
        has_side_effect: attr.bool.or(false),
        backend_config: attr.any.optional,
        api_version: attr.int32.optional,
        called_computations: attr.symbols.optional,
        operand_layouts: attr.any.optional,
        result_layouts: attr.any.optional,
        output_operand_aliases: attr.any.optional,
      },
      results: "variadic",
      effects: ({ has_side_effect }) => (has_side_effect ? "unknown" : []),
    }),
  };
}
