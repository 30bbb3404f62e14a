/** Recursion along a graph's edges that takes no stack: a task yields the tasks that must finish before it goes on. */
export type Task = Generator<Task, void, void>;

export function perform(task: Task): void {
  const stack = [task];
  while (stack.length) {
    const next = stack[stack.length - 1].next();
    if (next.done) stack.pop();
    else stack.push(next.value);
  }
}
