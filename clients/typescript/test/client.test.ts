import assert from "node:assert/strict";
import { test } from "node:test";
import { Hitherto, HithertoError } from "hitherto";
import { hitherto, log, newMemory, newSpace, user } from "./support.ts";

test("names may hold anything that a URL can carry", async () => {
  const name = `${newSpace()}/ä %2F?#`;
  const memory = hitherto.space(name);
  await memory.thread("a/b c").add({ messages: user("I moved to Lisbon in May.") });
  assert.equal((await memory.recall({ query: "Where do I live?" })).hits[0]?.thread, "a/b c");
  assert.ok((await Array.fromAsync(hitherto.spaces())).includes(name));
  for (const bad of ["", "..", undefined, null, NaN, {}]) {
    assert.throws(() => hitherto.space(bad as string), { type: "InvalidInput" });
  }
});

test("a list is one page when awaited, and all of them when iterated", async () => {
  const memory = newMemory();
  for (const value of ["Redis", "Postgres", "C++ & Go"])
    await memory.facts.add({ subject: "a&b", attribute: "uses", value });
  const query = { subject: "a&b", limit: 2 };
  assert.equal((await memory.facts.list(query)).items.length, 2);
  assert.equal((await Array.fromAsync(memory.facts.list(query))).length, 3);
  assert.equal(await memory.facts.retract({ subject: "a&b", attribute: "uses" }), undefined);
  assert.equal(await memory.facts.get({ subject: "a&b", attribute: "uses" }), null);
});

test("a refusal has the server's type and words", async () => {
  const thread = newMemory().thread("chat");
  const error = await thread.context({ budget: 10, instructions: "Be kind. ".repeat(50) }).catch((error) => error);
  assert.ok(error instanceof HithertoError && error.needed! > 100);
  assert.deepEqual([error.type, error.status], ["BudgetTooSmall", 422]);
  // @ts-expect-error The types refuse it too.
  await assert.rejects(thread.context({ budjet: 4000 }), /budjet is not an argument/);
  await assert.rejects(hitherto.space("other").stats(), { type: "NotAllowed" });
  await assert.rejects(new Hitherto({ key: "hitherto_0" }).spaces(), { type: "Unauthenticated" });
  assert.throws(() => new Hitherto({ key: "" }), /HITHERTO_KEY/);
  assert.throws(() => new Hitherto({ url: "localhost:8765" }), /must look like/);
});

test("a write whose answer is lost is sent again, and happens once", async () => {
  const failures = [
    () => Promise.reject(new TypeError("fetch failed")),
    async () => new Response("Down", { status: 502 }),
  ];
  const flaky = new Hitherto({ fetch: (...request) => fetch(...request).then((ok) => failures.pop()?.() ?? ok) });
  const thread = flaky.space(newSpace()).thread("chat");
  await thread.add({ messages: user("Hello") });
  assert.deepEqual([failures, await log(thread)], [[], ["user: Hello"]]);
});

test("a call that would happen twice is not sent again, unless it was refused for its rate", async () => {
  const limited = Response.json({ error: { type: "RateLimited", message: "" } }, { status: 429 });
  let sent = 0;
  const broken = new Hitherto({ fetch: async () => (sent++ ? Promise.reject(new TypeError("reset")) : limited) });
  await assert.rejects(broken.space("user-1").tools.call({ name: "memory_note" }), { type: "ConnectionError" });
  assert.equal(sent, 2);
});

test("a signal ends a request and its retries", async () => {
  const stop = new AbortController();
  await assert.rejects(newMemory().stats({}, { signal: AbortSignal.abort() }), { name: "AbortError" });
  const failing = new Hitherto({
    fetch: async (...request) => {
      if (stop.signal.aborted) return fetch(...request);
      setTimeout(() => stop.abort());
      return new Response("Down", { status: 503, headers: { "Retry-After": "30" } });
    },
  });
  await assert.rejects(failing.spaces({}, { signal: stop.signal }), { name: "AbortError" });
});

test("a file is imported, and a document is kept", async () => {
  const memory = newMemory();
  const report = await memory.import(new Blob(["- The café opens at nine.\n"]), { name: "my notes.md" });
  assert.equal(report.added, 1);
  assert.match((await memory.brief({ query: "When does the café open?" })).text, /café opens at nine/);
  await memory.documents.put({ name: "help/refunds.md", text: "# Refunds\n\nA refund takes five days." });
  assert.equal((await memory.documents.search({ query: "refund" })).hits[0]?.document, "help/refunds.md");
});
