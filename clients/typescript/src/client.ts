// The store, a space, a thread and a run. Their generated base classes have a method for each route.

import { RunRoutes, SpaceRoutes, StoreRoutes, ThreadRoutes } from "./generated/routes.js";
import type { StartRun } from "./generated/schemas.js";
import { type ClientOptions, HithertoError, invalidInput, segment, sleep, Transport } from "./transport.js";

const RENEWAL_MS = 8_000;

/** A hitherto server. */
export class Hitherto extends StoreRoutes {
  constructor(options: ClientOptions = {}) {
    super(new Transport(options), "/v1");
  }

  /** One user's, agent's or repository's memory. It comes into being with its first write. */
  space(name: string): Memory {
    return new Memory(this.transport, `${this.path}/spaces/${segment(name)}`);
  }
}

/** A space. */
export class Memory extends SpaceRoutes {
  /** The thread of that name. It comes into being with its first write. */
  thread(name: string): Thread {
    return new Thread(this.transport, this.path, name);
  }

  /** A run by its id, whether it is still going or ended long ago. */
  run(id: number): Run {
    return new Run(this.transport, this.path, id);
  }
}

export interface RunOptions extends StartRun {
  /** Seconds between renewals of the 30-second lease. By default 10. */
  renewEvery?: number;
  /** Ends the wait for the thread, and is passed on to the work. */
  signal?: AbortSignal;
}

/** A named conversation that outlives processes. */
export class Thread extends ThreadRoutes {
  readonly memory: Memory;
  readonly name: string;

  constructor(transport: Transport, spacePath: string, name: string) {
    super(transport, `${spacePath}/threads/${segment(name)}`);
    this.memory = new Memory(transport, spacePath);
    this.name = String(name);
  }

  /**
   * Holds the thread while `work` runs, and returns its result. If it throws, the run ends as interrupted.
   *
   * The work's signal aborts if the lease is lost. Pass it to model calls, whose replies could no longer be logged.
   */
  async run<T>(work: (run: Run, signal: AbortSignal) => T | Promise<T>, options: RunOptions = {}): Promise<T> {
    const { renewEvery = 10, signal, ...start } = options;
    if (typeof work !== "function") throw invalidInput("run takes a function, which is called with the run");
    if (!(renewEvery > 0 && renewEvery < 30)) throw invalidInput("renewEvery is above 0 and below 30 seconds");
    const run = this.memory.run((await this.startRun(start, { signal })).id);
    const [finished, lost] = [new AbortController(), new AbortController()];
    keepRenewing(run, renewEvery * 1000, finished.signal).catch((error) => lost.abort(error));
    let result: T;
    try {
      result = await work(run, AbortSignal.any(signal ? [lost.signal, signal] : [lost.signal]));
    } catch (error) {
      finished.abort();
      await run.end({ interrupted: true }).catch((also) => {
        throw new AggregateError([error, also], `run ${run.id} failed, and could not be ended`, { cause: error });
      });
      throw error;
    }
    finished.abort();
    const { status } = await run.end();
    if (status === "interrupted") {
      throw new HithertoError({ type: "LeaseLost", message: `run ${run.id} was interrupted before its work ended` });
    }
    return result;
  }
}

/** One wake-up of the agent on a thread. */
export class Run extends RunRoutes {
  readonly memory: Memory;
  readonly id: number;

  constructor(transport: Transport, spacePath: string, id: number) {
    super(transport, `${spacePath}/runs/${segment(id)}`);
    this.memory = new Memory(transport, spacePath);
    this.id = id;
  }
}

/** Until `finished`. It throws only if the server refuses: through an outage, the lease may well still hold. */
async function keepRenewing(run: Run, every: number, finished: AbortSignal): Promise<void> {
  await sleep(every, finished);
  while (!finished.aborted) {
    const due = sleep(every, finished);
    // With a time limit, so that one hanging request does not hold up the next.
    await run.renew({ signal: AbortSignal.any([finished, AbortSignal.timeout(RENEWAL_MS)]) }).catch((error) => {
      if (error instanceof HithertoError && ["LeaseLost", "NotFound", "Unauthenticated"].includes(error.type)) {
        throw error;
      }
    });
    await due;
  }
}
