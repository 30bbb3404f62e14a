import type { Run } from "@passmill/triage/answers";
import type { Job } from "@passmill/worker";
import type { Model } from "./inputs.ts";

/** Where `compile` sends its models: this process, or a farm. */
export interface Backend<M extends Model> {
  /**
   * Returns the model's finished job, having written its outputs to `outputStem` plus their extensions. It is called
   * for all the models at once. It throws only if the rest cannot be compiled either.
   */
  compile(model: M, outputStem: string): Promise<Job>;
  /** Once every job has finished: the run that they make up. Undefined if a farm would take none of them. */
  conclude(jobs: readonly Job[]): Promise<Run | undefined>;
  /** Stops whatever is still under way. */
  close(): Promise<void>;
}
