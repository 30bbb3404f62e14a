import type { FastifyInstance, FastifyReply } from "fastify";

/** Gives each answer that may be held open a signal, which aborts when its client leaves or the server stops. */
export function longAnswers(app: Pick<FastifyInstance, "addHook">): (reply: FastifyReply) => AbortController {
  const open = new Set<AbortController>();
  app.addHook("preClose", async () => {
    for (const answer of open) answer.abort();
  });
  return (reply) => {
    const answer = new AbortController();
    open.add(answer);
    reply.raw.once("close", () => {
      open.delete(answer);
      answer.abort();
    });
    return answer;
  };
}
