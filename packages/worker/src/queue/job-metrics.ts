import { Counter, Histogram, Registry } from "prom-client";
import type { Job } from "../job-state.ts";

const SECONDS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000];

/** Counts the jobs that one process finishes. */
export class JobMetrics {
  private readonly registry = new Registry();
  /** Milliseconds by pass. A counter checks and hashes its labels at each call, and a job has dozens of passes. */
  private readonly uncounted = new Map<string, number>();
  private readonly jobs = this.counter("passmill_jobs_total", "Finished jobs", "status");
  private readonly cache = this.counter(
    "passmill_cache_results_total",
    "Results taken from the cache, or put in it",
    "result",
  );
  private readonly passes = this.counter("passmill_pass_seconds_total", "Time in each pass", "pass");
  private readonly waits = this.histogram("passmill_job_wait_seconds", "From a job's acceptance until it is compiled");
  private readonly compiles = this.histogram("passmill_job_compile_seconds", "How long a job takes to compile");

  /** A worker has series of its own, so that none goes down when another worker leaves. */
  constructor(worker?: string) {
    if (worker) this.registry.setDefaultLabels({ worker });
  }

  count({ status, compilation, cacheKey, cachedFrom }: Job): void {
    this.jobs.inc({ status });
    if (cacheKey) this.cache.inc({ result: cachedFrom ? "hit" : "miss" });
    if (!compilation || cachedFrom) return;
    this.waits.observe(compilation.queuedMilliseconds / 1000);
    this.compiles.observe(compilation.milliseconds / 1000);
    for (const [pass, time] of Object.entries(compilation.passMilliseconds))
      this.uncounted.set(pass, (this.uncounted.get(pass) ?? 0) + time);
  }

  asJson(): ReturnType<Registry["getMetricsAsJSON"]> {
    for (const [pass, time] of this.uncounted) this.passes.inc({ pass }, time / 1000);
    this.uncounted.clear();
    return this.registry.getMetricsAsJSON();
  }

  private counter(name: string, help: string, label: string): Counter {
    return new Counter({ name, help, labelNames: [label], registers: [this.registry] });
  }

  private histogram(name: string, help: string): Histogram {
    return new Histogram({ name, help, buckets: SECONDS, registers: [this.registry] });
  }
}
