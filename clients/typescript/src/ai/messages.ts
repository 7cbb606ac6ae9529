// Converts the AI SDK's prompts and replies to JSON for the server, and back.

import type { LanguageModelMiddleware } from "ai";
import { invalidInput } from "../transport.js";

type Call = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];
export type Prompt = Call["params"]["prompt"];
export type Generated = Awaited<ReturnType<Call["doGenerate"]>>;
export type Content = Generated["content"][number];
export type StreamPart =
  Awaited<ReturnType<Call["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;
type Json = Record<string, any>;

/** A prompt's conversation, without its system text. Each tool result is a message, since each has its own marks. */
export function historyOf(prompt: Prompt): Json[] {
  return prompt.flatMap((message): Json[] => {
    if (message.role === "system") return [];
    if (message.role !== "tool") return [{ role: message.role, content: message.content.map(withBase64) }];
    return message.content.map((part) => {
      if (part.type !== "tool-result") {
        throw invalidInput("the middleware cannot pass on the approval of a tool that the provider itself runs");
      }
      const { output }: Json = part;
      const hitherto = (output.type === "content" ? output.value[0] : output)?.providerOptions?.hitherto;
      return { role: "tool", content: [withBase64(part)], ...(hitherto && { recall: false, metadata: { hitherto } }) };
    });
  });
}

/** A model's reply, as the AI SDK will send it back. */
export function replyOf(content: Content[]): Json[] {
  const parts = content.flatMap((part): Json[] => {
    const providerOptions = part.providerMetadata;
    switch (part.type) {
      case "source":
      case "tool-approval-request":
        return [];
      case "text":
        return part.text ? [{ type: "text", text: part.text, providerOptions }] : [];
      case "tool-call": {
        const { type, toolCallId, toolName, providerExecuted } = part;
        return [{ type, toolCallId, toolName, input: parsed(part.input), providerExecuted, providerOptions }];
      }
      case "tool-result": {
        const { type, toolCallId, toolName, result: value } = part;
        const output = { type: part.isError ? "error-json" : typeof value === "string" ? "text" : "json", value };
        return part.preliminary ? [] : [{ type, toolCallId, toolName, output, providerOptions }];
      }
      default:
        return [withBase64({ ...part, providerMetadata: undefined, providerOptions })];
    }
  });
  return parts.length ? [{ role: "assistant", content: parts }] : [];
}

/** The prompt in a context of the format `vercel`. */
export function promptOf({ instructions, messages }: Json): Prompt {
  return [...instructions, ...messages.map((message: Json) => ({ ...message, content: message.content.map(withUrl) }))];
}

/** Gathers a stream into the content that a single answer would have had. */
export class Reply {
  readonly content: Content[] = [];
  readonly #blocks = new Map<string, Content & { type: "text" | "reasoning" }>();

  take(part: StreamPart): void {
    switch (part.type) {
      case "text-start":
      case "reasoning-start": {
        const block = { type: part.type === "text-start" ? ("text" as const) : ("reasoning" as const), text: "" };
        this.content.push(block);
        this.#blocks.set(`${block.type} ${part.id}`, block);
      } // Falls through, for its metadata.
      case "text-delta":
      case "reasoning-delta":
      case "text-end":
      case "reasoning-end": {
        const block = this.#blocks.get(`${part.type.split("-")[0]} ${part.id}`);
        if (block) {
          block.text += "delta" in part ? part.delta : "";
          block.providerMetadata = part.providerMetadata ?? block.providerMetadata;
        }
        break;
      }
      case "tool-call":
      case "tool-result":
      case "file":
      case "reasoning-file":
      case "custom":
        this.content.push(part);
    }
  }

  /** What the user saw of a reply that broke off. Its calls were never made, and its ids name nothing whole. */
  get shown(): Content[] {
    return this.content.flatMap((part) => (part.type === "text" ? [{ type: "text", text: part.text }] : []));
  }
}

function parsed(input: string): unknown {
  try {
    return JSON.parse(input.trim() || "{}");
  } catch {
    return input; // The log keeps what the model wrote, and prompts repair it.
  }
}

/** Applies `change` to a part, or to the parts of a tool's result. */
function deeply(part: Json, change: (part: Json) => Json): Json {
  if (part.output?.type !== "content") return change(part);
  return { ...part, output: { ...part.output, value: part.output.value.map(change) } };
}

/** With a file's bytes in base64. */
function withBase64(part: Json): Json {
  return deeply(part, (each) =>
    each.data?.data instanceof Uint8Array ? { ...each, data: { type: "data", data: base64(each.data.data) } } : each,
  );
}

/** With a file's link as the URL object that providers expect. */
function withUrl(part: Json): Json {
  return deeply(part, ({ url, ...each }) => {
    const link = url ?? each.data?.url ?? each.data;
    if (typeof link !== "string") return each;
    const data = URL.canParse(link) ? { type: "url", url: new URL(link) } : { type: "data", data: link };
    return { ...each, type: each.type === "image-url" ? "file" : each.type, data };
  });
}

function base64(bytes: Uint8Array): string {
  let binary = "";
  for (let start = 0; start < bytes.length; start += 8192) {
    binary += String.fromCharCode(...bytes.subarray(start, start + 8192));
  }
  return btoa(binary);
}
