// Here the server's lease lasts two seconds.

import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Hitherto } from "hitherto";
import { newMemory, newSpace, user } from "./support.ts";

describe("a run", { concurrency: true }, () => {
  test("outlasts its lease, also when a renewal fails, and then frees the thread", async () => {
    let renewals = 0;
    const flaky = new Hitherto({
      retries: 0,
      fetch: (url, init) =>
        /renew$/.test(`${url}`) && ++renewals === 2 ? Promise.reject(new Error()) : fetch(url, init),
    });
    const thread = flaky.space(newSpace()).thread("fleet");
    const run = await thread.run(
      async (run) => {
        await sleep(2500);
        await assert.rejects(thread.startRun(), { type: "ThreadBusy" });
        return run;
      },
      { renewEvery: 0.2 },
    );
    const before = renewals;
    assert.equal((await run.record()).status, "completed");
    await thread.add({ messages: user("Hello") });
    await sleep(400);
    assert.equal(renewals, before);
  });

  test("that is not renewed in time is lost to the next, and says so", async () => {
    const thread = newMemory().thread("fleet");
    await assert.rejects(
      thread.run(() => thread.startRun({ wait: 20 })),
      { type: "LeaseLost" },
    );
  });

  test("that loses its thread aborts its signal", async () => {
    const running = newMemory()
      .thread("fleet")
      .run(
        async (run, signal) => {
          await Promise.all([once(signal, "abort"), run.end({ interrupted: true })]);
          signal.throwIfAborted();
        },
        { renewEvery: 0.2 },
      );
    await assert.rejects(running, { type: "LeaseLost" });
  });

  test("whose work throws ends as interrupted", async () => {
    const thread = newMemory().thread("fleet");
    await assert.rejects(
      thread.run(() => Promise.reject(new Error("no luck"))),
      /no luck/,
    );
    assert.equal((await thread.runs()).items[0]?.status, "interrupted");
  });
});
