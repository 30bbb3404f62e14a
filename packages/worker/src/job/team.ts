/** The threads that share one module. They talk to each other directly, so the main thread never waits on a pass. */

import { MessageChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads";

/** One member's end of things. */
export interface Seat {
  readonly member: number;
  /** To each other member, by its number. */
  readonly ports: readonly (MessagePort | undefined)[];
  /** For each member, how many messages it was sent; then a flag that the team has broken up. */
  readonly signals: Int32Array;
}

export function makeSeats(size: number): Seat[] {
  const signals = new Int32Array(new SharedArrayBuffer(4 * (size + 1)));
  const ports = Array.from({ length: size }, () => new Array<MessagePort | undefined>(size).fill(undefined));
  for (let a = 0; a < size; a++) {
    for (let b = 0; b < a; b++) ({ port1: ports[a][b], port2: ports[b][a] } = new MessageChannel());
  }
  return ports.map((own, member) => ({ member, ports: own, signals }));
}

/** Wakes every member that waits, and makes its exchange throw. */
export function breakUp({ signals }: Seat): void {
  for (let i = signals.length - 1; i >= 0; i--) {
    Atomics.add(signals, i, 1);
    Atomics.notify(signals, i);
  }
}

export class BrokenUp extends Error {}

export function send({ ports, signals }: Seat, to: number, message: unknown): void {
  ports[to]?.postMessage(message);
  Atomics.add(signals, to, 1);
  Atomics.notify(signals, to);
}

/** Blocks this thread until the next message of that member is here. */
export function receive<T>({ member, ports, signals }: Seat, from: number): T {
  const port = ports[from];
  for (;;) {
    const seen = Atomics.load(signals, member);
    const received = port && receiveMessageOnPort(port);
    if (received) return received.message;
    if (Atomics.load(signals, ports.length)) throw new BrokenUp("another thread of this job has stopped");
    Atomics.wait(signals, member, seen);
  }
}

export function exchange<T>(seat: Seat, message: T): T[] {
  const others = seat.ports.map((_, member) => member).filter((member) => member !== seat.member);
  for (const member of others) send(seat, member, message);
  return seat.ports.map((_, member) => (member === seat.member ? message : receive<T>(seat, member)));
}
