import { jsonSchema, tool, type ToolSet } from "ai";
import { Run, type Thread } from "../client.js";

export interface ToolOptions {
  /** The tools to offer, such as `memory_search`. By default, all that the key may call. */
  only?: string[];
  /** Bounds each result. By default 1,500. */
  maxTokens?: number;
}

/** The memory tools, for the AI SDK's `tools`. Decisions, alerts and requests to forget go to the thread or run. */
export async function memoryTools(conversation: Thread | Run, { only, maxTokens }: ToolOptions = {}): Promise<ToolSet> {
  if (only?.length === 0) return {};
  const { tools } = conversation.memory;
  const place = conversation instanceof Run ? { run_id: conversation.id } : { thread: conversation.name };
  const { definitions } = await tools.list({ only });
  const entries = definitions.map(({ name, description, parameters }) => [
    name,
    tool({
      description,
      inputSchema: jsonSchema<Record<string, unknown>>(parameters),
      strict: false, // Strict mode would make every optional argument required.
      async execute(input, { abortSignal: signal }) {
        const call = { name, arguments: input, max_tokens: maxTokens, ...place };
        const { text, is_error, images, message } = await tools.call(call, { signal });
        return { text, isError: is_error, images, quotes: message.metadata.hitherto.quotes as number[] };
      },
      toModelOutput({ output: { text, isError, images, quotes } }) {
        // The middleware logs these ids with the result, so that it is erased with what it quotes.
        const providerOptions = { hitherto: { quotes } };
        if (!images.length) return { type: isError ? "error-text" : "text", value: text, providerOptions };
        return { type: "content", value: [{ type: "text", text, providerOptions }, ...images.map(imagePart)] };
      },
    }),
  ]);
  return Object.fromEntries(entries);
}

function imagePart(url: string) {
  const [, mediaType = "image", data] = /^data:([^;,]+);base64,(.*)$/s.exec(url) ?? [];
  return {
    type: "file",
    mediaType,
    data: data ? ({ type: "data", data } as const) : ({ type: "url", url: new URL(url) } as const),
  } as const;
}
