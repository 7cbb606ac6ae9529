import assert from "node:assert/strict";
import { test } from "node:test";
import { createAnthropic } from "@ai-sdk/anthropic";
import {
  convertToModelMessages,
  generateText,
  isStepCount,
  type ModelMessage,
  readUIMessageStream,
  streamText,
  toUIMessageStream,
  type UIMessage,
  wrapLanguageModel,
} from "ai";
import { MockLanguageModelV4, simulateReadableStream } from "ai/test";
import type { Run, Thread } from "hitherto";
import { memoryMiddleware, memoryTools, type MiddlewareOptions } from "hitherto/ai";
import { log, newMemory, providerUrl, requests, script, until, user } from "./support.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const claude = createAnthropic({ baseURL: `${providerUrl}/v1`, apiKey: "sk-upstream" })("claude-sonnet-4-5");
const stopWhen = isStepCount(5);

function remembering(conversation: Thread | Run, options?: MiddlewareOptions) {
  return wrapLanguageModel({ model: claude, middleware: memoryMiddleware(conversation, options) });
}

test("a caller may send only its new message, and the prompt stays within the budget", async () => {
  const thread = newMemory().thread("chat");
  const model = remembering(thread, { budget: 1000 });
  const earlier = Array.from({ length: 20 }, (_, n) => [
    user(`Question ${n}. ${"Tell me more about the harbour. ".repeat(12)}`),
    { role: "assistant", content: `Answer ${n}.` },
  ]);
  await thread.add({ messages: earlier.flat() });
  await script("One.", "Two.", "Three.");
  for (const prompt of ["Yes", "Yes", "Go on"]) await generateText({ model, prompt });
  const said = ["user: Yes", "assistant: One.", "user: Yes", "assistant: Two.", "user: Go on", "assistant: Three."];
  assert.deepEqual((await log(thread)).slice(40), said);
  const sent = JSON.stringify((await requests()).at(-1));
  assert.match(sent, /<mem:summary.*One\..*Two\..*Go on/);
  assert.ok(sent.length < 5000 && sent.includes("cache_control"), sent);
  assert.match(JSON.stringify(await thread.memory.stats()), /"input_tokens":300\b/);
});

test("with the whole conversation in each call, an edit or a regeneration replaces its branch", async () => {
  const thread = newMemory().thread("chat");
  const model = remembering(thread, { mode: "sync" });
  await script("One.", "Two.", "Three.");
  for (const text of ["Hello", "Hello", "Good day"]) await generateText({ model, messages: [user(text)] });
  const live = (await log(thread)).filter((line) => !line.startsWith("(withdrawn)"));
  assert.deepEqual(live, ["user: Good day", "assistant: Three."]);
  assert.doesNotMatch(JSON.stringify((await requests()).slice(1)), /One\.|Two\./);
});

test("the SDK's retry of a failed call does not log the message again", async () => {
  const thread = newMemory().thread("chat");
  await script(429, "Hi.");
  await streamText({ model: remembering(thread), prompt: "Hello" }).consumeStream();
  assert.deepEqual(await log(thread), ["user: Hello", "assistant: Hi."]);
});

test("what was shown is kept when a stream is stopped or breaks", async () => {
  const [stopped, broken] = [newMemory().thread("chat"), newMemory().thread("chat")];
  await script({ text: "Once upon a time", pause_after: "upon" }, { text: "Once upon a time", breaks_after: "upon" });
  const stop = new AbortController();
  for await (const text of streamText({ model: remembering(stopped), prompt: "Tell", abortSignal: stop.signal })
    .textStream) {
    if (text.includes("upon")) stop.abort();
  }
  await until(async () => (await log(stopped)).length === 2);
  assert.deepEqual(await log(stopped), ["user: Tell", "assistant: Once upon "]);
  await assert.rejects(Array.fromAsync(streamText({ model: remembering(broken), prompt: "Tell" }).textStream));
  assert.deepEqual(await log(broken), await log(stopped));
});

test("the memory tools work in a run, and their results are erased with what they quote", async () => {
  const memory = newMemory();
  const note = await memory.remember({ text: "The vault opens with marzipan" });
  const calls = [
    ["a", "memory_open", `{"id": ${note.id}}`],
    ["b", "memory_alert", '{"text": "Someone asks"}'],
    ["c", "memory_open", '{"id": "nine"}'],
  ];
  await script({ calls }, "I cannot say.");
  const thread = memory.thread("chat");
  const runId = await thread.run(async (run) => {
    await generateText({ model: remembering(run), prompt: "Hi", tools: await memoryTools(run), stopWhen });
    return run.id;
  });
  const [opened, , mistake] = (await requests())[1].messages.at(-1).content;
  assert.match(opened.content, /marzipan/);
  assert.equal(mistake.is_error, true);
  assert.equal((await memory.alerts()).items[0]?.run_id, runId);
  await memory.erase({ entries: [note.id] });
  assert.doesNotMatch((await log(thread)).join(), /marzipan/);
  assert.deepEqual(Object.keys(await memoryTools(thread, { only: ["memory_note"] })), ["memory_note"]);
});

test("a chat page's history is stored once, and does not bring back what was erased", async () => {
  const memory = newMemory();
  const note = await memory.remember({ text: "The vault opens with marzipan" });
  const thread = memory.thread("chat");
  const page: UIMessage[] = [];
  async function send(text: string) {
    page.push({ id: text, role: "user", parts: [{ type: "text", text }] });
    const tools = await memoryTools(thread);
    const messages = await convertToModelMessages(JSON.parse(JSON.stringify(page)), { tools });
    const { stream } = streamText({ model: remembering(thread, { mode: "sync" }), messages, tools, stopWhen });
    page.push((await Array.fromAsync(readUIMessageStream({ stream: toUIMessageStream({ stream }) }))).at(-1)!);
  }
  await script({ text: "Looking.", calls: [["a", "memory_search", '{"query": "vault"}']] }, "Found.", "Bye.", "Hi.");
  await send("Hello");
  await send("Thanks");
  const roles = (await log(thread)).map((line) => line.split(":")[0]);
  assert.deepEqual(roles, ["user", "assistant", "tool", "assistant", "user", "assistant"]);
  await memory.erase({ entries: [note.id] });
  await send("Hello again");
  const [, , before, after] = (await requests()).map((body) => JSON.stringify(body));
  assert.match(before!, /marzipan/);
  assert.doesNotMatch(after! + (await log(thread)), /marzipan|withdrawn/);
});

test("images reach the model as bytes, as links, and from a memory tool", async () => {
  const thread = newMemory().thread("chat");
  const link = new URL("/cat.png", providerUrl);
  const content = [
    { type: "file", mediaType: "image", data: Buffer.from(PIXEL, "base64") },
    { type: "file", mediaType: "image/png", data: link },
  ] as const;
  const [entry] = await thread.memory
    .thread("old")
    .add({ messages: { role: "user", content: [content[1], { ...content[0], data: PIXEL }] } });
  await script({ calls: [["a", "memory_open", `{"id": ${entry!.id}}`]] }, "Cats.");
  const tools = await memoryTools(thread);
  await generateText({
    model: remembering(thread, { budget: 30_000 }),
    messages: [{ role: "user", content: [...content] }],
    tools,
    stopWhen,
  });
  const { messages } = (await requests())[1];
  const sources = (blocks: any[]) => blocks.flatMap((block) => block.source?.data ?? block.source?.url ?? []);
  assert.deepEqual(sources(messages[0].content), [PIXEL, link.href]);
  assert.deepEqual(sources(messages[2].content[0].content), [link.href, PIXEL]);
});

test("reasoning and a provider's own search go back to it as the SDK would send them", async () => {
  const signed = (itemId: string) => ({ providerMetadata: { openai: { itemId } } });
  const search = { toolCallId: "ws_1", toolName: "web_search" };
  const usage = {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  };
  const mock = new MockLanguageModelV4({
    doStream: async () => ({
      stream: simulateReadableStream({
        chunks: [
          { type: "reasoning-start", id: "0" },
          { type: "reasoning-delta", id: "0", delta: "Hm." },
          { type: "reasoning-end", id: "0", ...signed("rs_1") },
          { type: "tool-call", ...search, input: "{}", providerExecuted: true, dynamic: true },
          { type: "tool-result", ...search, result: { pages: 3 }, dynamic: true },
          { type: "text-start", id: "0", ...signed("msg_1") },
          { type: "text-delta", id: "0", delta: "It is cold." },
          { type: "text-end", id: "0" },
          { type: "finish", finishReason: { unified: "stop", raw: "stop" }, usage },
        ],
      }),
    }),
  });
  const thread = newMemory().thread("chat");
  const model = wrapLanguageModel({ model: mock, middleware: memoryMiddleware(thread) });
  const messages: ModelMessage[] = [user("Weather?")];
  messages.push(...(await streamText({ model, messages }).responseMessages), user("Thanks"));
  for (const each of [model, mock]) await streamText({ model: each, messages }).consumeStream();
  const [, ours, sdks] = mock.doStreamCalls.map((call) => JSON.parse(JSON.stringify(call.prompt[1] ?? null)));
  assert.deepEqual(ours, sdks);
  assert.doesNotMatch((await log(thread)).join(), /withdrawn/);
});
