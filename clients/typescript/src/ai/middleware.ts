import type { LanguageModelMiddleware } from "ai";
import type { Run, Thread } from "../client.js";
import { type Content, type Generated, historyOf, promptOf, Reply, replyOf, type StreamPart } from "./messages.js";

export interface MiddlewareOptions {
  /** The most tokens that a prompt may take, with its instructions and tools. By default 8,000. */
  budget?: number;
  /** `sync` says that every call has the whole conversation, as with `useChat`. By default hitherto tells. */
  mode?: "auto" | "sync";
}

/** For `wrapLanguageModel`. It logs what is new in each call, sends the prompt from memory, and logs the reply. */
export function memoryMiddleware(
  conversation: Thread | Run,
  { budget, mode }: MiddlewareOptions = {},
): LanguageModelMiddleware {
  // The SDK retries a failed call from the start, and a lone message that is added again would count as new.
  let unanswered: string | undefined;

  async function logReply(content: Content[], usage?: Generated["usage"]): Promise<void> {
    unanswered = undefined;
    const messages = replyOf(content);
    const counts = usage && {
      input_tokens: usage.inputTokens.total ?? 0,
      input_tokens_details: { cached_tokens: usage.inputTokens.cacheRead ?? 0 },
      output_tokens: usage.outputTokens.total ?? 0,
    };
    if (messages.length || counts) await conversation.add({ messages, usage: counts, mode: "append" });
  }

  return {
    specificationVersion: "v4",

    async transformParams({ params }) {
      const options = { signal: params.abortSignal };
      const messages = historyOf(params.prompt);
      const asked = JSON.stringify(messages);
      if (asked !== unanswered) await conversation.add({ messages, mode }, options);
      unanswered = asked;
      const instructions = params.prompt.flatMap((each) => (each.role === "system" ? [each.content] : [])).join("\n\n");
      // A schema for the answer is sent with the prompt too, so it is counted like a tool.
      const tools = [
        ...(params.tools ?? []),
        ...(params.responseFormat?.type === "json" ? [params.responseFormat] : []),
      ];
      const { request } = await conversation.context({ budget, instructions, tools, format: "vercel" }, options);
      return { ...params, prompt: promptOf(request) };
    },

    async wrapGenerate({ doGenerate }) {
      const result = await doGenerate();
      await logReply(result.content, result.usage);
      return result;
    },

    async wrapStream({ doStream }) {
      const result = await doStream();
      return { ...result, stream: logged(result.stream, logReply) };
    },
  };
}

/** Passes a stream on as it arrives. Its reply is logged before its end is passed on, or when it breaks off. */
function logged(
  stream: ReadableStream<StreamPart>,
  logReply: (content: Content[], usage?: Generated["usage"]) => Promise<void>,
): ReadableStream<StreamPart> {
  const reader = stream.getReader();
  const reply = new Reply();
  let logging: Promise<void> | undefined;
  const logShown = () => (logging ??= reply.shown.length ? logReply(reply.shown) : Promise.resolve());
  return new ReadableStream({
    async pull(controller) {
      const { done, value: part } = await reader.read().catch(async (error) => {
        await logShown();
        throw error;
      });
      if (done) {
        await logShown();
        return controller.close();
      }
      reply.take(part);
      if (part.type === "finish") {
        await (part.finishReason.unified === "error" ? logShown() : (logging ??= logReply(reply.content, part.usage)));
      }
      controller.enqueue(part);
    },
    async cancel(reason) {
      await Promise.all([reader.cancel(reason), logShown()]);
    },
  });
}
