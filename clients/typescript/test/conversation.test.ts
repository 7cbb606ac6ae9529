// The official AI SDK holds the same conversations through the proxy and through the middleware, in each protocol.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, isStepCount, type ModelMessage, streamText, tool, wrapLanguageModel } from "ai";
import { memoryMiddleware } from "hitherto/ai";
import { z } from "zod";
import { hitherto, key, log, newSpace, providerUrl, requests, script, url, user } from "./support.ts";

type Settings = { baseURL: string; apiKey: string };

const PROTOCOLS = {
  "Chat Completions": (settings: Settings) => createOpenAI(settings).chat("m"),
  Responses: (settings: Settings) => createOpenAI(settings).responses("m"),
  "Anthropic Messages": (settings: Settings) => createAnthropic(settings)("claude-sonnet-4-5"),
};

// The schema adds an argument and reorders the others, so the SDK's copy of a call is not what the model wrote.
const tools = {
  weather: tool({
    inputSchema: z.object({ unit: z.string().default("C"), day: z.string(), city: z.string() }),
    execute: async ({ city }) => ({ city, degrees: 4 }),
  }),
};

for (const [protocol, connect] of Object.entries(PROTOCOLS)) {
  const ways = {
    proxy: (space: string) => connect({ baseURL: `${url}/v1/spaces/${space}/proxy`, apiKey: key! }),
    middleware: (space: string, thread: string) =>
      wrapLanguageModel({
        model: connect({ baseURL: `${providerUrl}/v1`, apiKey: "sk-upstream" }),
        middleware: memoryMiddleware(hitherto.space(space).thread(thread)),
      }),
  };
  describe(protocol, () => {
    for (const [way, modelFor] of Object.entries(ways)) {
      test(`through the ${way}, a streamed conversation uses tools and a second recalls it`, async () => {
        const space = newSpace();
        const calls = [
          ["call_1", "weather", '{"city": "Oslo", "day": "today"}'],
          ["call_2", "weather", '{"city": "Bergen", "day": "today"}'],
        ];
        await script({ text: "Let me look.", calls }, "Both are cold.", "Take a coat.", "Avoid the satay.");
        const messages: ModelMessage[] = [];
        async function say(text: string): Promise<string[]> {
          messages.push(user(text));
          const model = modelFor(space, "first");
          const result = streamText({ model, instructions: "Be brief.", messages, tools, stopWhen: isStepCount(5) });
          const chunks = await Array.fromAsync(result.textStream);
          messages.push(...(await result.responseMessages));
          return chunks;
        }
        const chunks = await say("I am allergic to peanuts. How is the weather in Oslo and Bergen?");
        assert.deepEqual(chunks, ["Let ", "me ", "look.", "Both ", "are ", "cold."]);
        assert.equal((await say("What should I wear?")).join(""), "Take a coat.");

        const memory = hitherto.space(space);
        const { items: threads } = await memory.threads();
        assert.equal(threads.length, 1);
        const logged = (await log(memory.thread(threads[0]!))).join("\n");
        assert.doesNotMatch(logged, /withdrawn/);
        for (const said of ["peanuts", "Let me look.", "Both are cold.", "I wear?", "Take a coat."]) {
          assert.equal(logged.split(said).length, 2, `"${said}" is not once in\n${logged}`);
        }
        assert.equal(logged.match(/^tool: .*degrees/gm)?.length, 2, logged);

        await generateText({ model: modelFor(space, "second"), prompt: "Is there any food that I must not eat?" });
        const [, afterTools, , second] = (await requests()).map((body) => JSON.stringify(body));
        assert.match(afterTools!, /Be brief\./);
        assert.equal(afterTools!.match(/degrees/g)?.length, 2);
        if (protocol.startsWith("Anthropic")) assert.match(afterTools!, /"signature":"signed_\d+"/);
        assert.match(second!, /<mem:.*allergic to peanuts/);
      });
    }
  });
}
