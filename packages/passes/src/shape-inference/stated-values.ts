/** The two places where TensorFlow's shape inference puts one value in the place of another. */

import { tf } from "@passmill/dialects";
import { constantOf, hasBody, type Operation, Rewriter, tensorType } from "@passmill/ir";
import type { Program } from "../manager/program.ts";
import type { Sweep } from "./sweep.ts";

/** A list answers with the element shape that it was made with, which its refined type no longer shows. */
export function keepStatedShape(maker: Operation, { values }: Sweep): void {
  const stated = (
    tf.EmptyTensorList.match(maker) ??
    tf.TensorListReserve.match(maker) ??
    tf.TensorListFromTensor.match(maker)
  )?.element_shape;
  if (!stated) return;
  // Past control flow, the list might be another.
  const lists = new Set([maker.result]);
  for (const list of lists) {
    for (const user of list.users.filter(({ operands }) => operands[0] === list)) {
      if (tf.containerUses.get(user.definition)?.role === "passes") lists.add(user.result);
      if (!tf.TensorListElementShape.is(user)) continue;
      const { result } = user;
      if (!values.tryRefine(result, tensorType(stated.shape, result.element))) continue;
      result.replaceUsesWith(new Rewriter().before(user).cast("tf", stated, result.type));
    }
  }
}

/** A host computation's shape function receives what the device sends, so it may use the constants among that. */
export function giveHostsConstants(program: Program): void {
  const graph = program.callGraph();
  program.module.walk((op) => {
    const view = tf.XlaHostCompute.match(op);
    const name = view?.shape_inference_graph;
    const host = name !== undefined && graph.callers(name).length === 1 ? program.symbols.function(name) : undefined;
    if (!view || !host || !hasBody(host)) return;
    const receives = (it: Operation): boolean =>
      it.name === "tf._XlaRecvAtHost" && it.attributes.string("key") === view.send_key;
    for (const received of host.body
      .ops()
      .filter(receives)
      .flatMap(({ results }) => results)) {
      const sent = view.inputs.at(received.index);
      const constant = sent && constantOf(sent);
      if (!constant || !received.useCount || !received.op) continue;
      const rewriter = new Rewriter().before(received.op);
      received.replaceUsesWith(rewriter.cast("tf", tf.constant(rewriter, constant), received.type));
    }
  });
}
