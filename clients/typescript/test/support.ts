// These tests are started by tests/clients/test_typescript.py, which serves hitherto and a scripted provider.

import assert from "node:assert/strict";
import { Hitherto, type Thread } from "hitherto";

export const {
  HITHERTO_URL: url,
  HITHERTO_KEY: key,
  PROVIDER_URL: providerUrl,
} = process.env as Record<string, string>;
assert.ok(url && providerUrl, "run these tests with `make test ARGS=tests/clients`");

export const hitherto = new Hitherto();
export const newSpace = () => `user-${crypto.randomUUID()}`;
export const newMemory = () => hitherto.space(newSpace());
export const user = (content: string) => ({ role: "user" as const, content });

/** A text; a reply whose calls are each an id, a name and JSON text; or an error's status. */
type Reply = string | { text?: string; calls?: string[][]; pause_after?: string; breaks_after?: string } | number;

export async function script(...replies: Reply[]): Promise<void> {
  await fetch(`${providerUrl}/script`, { method: "POST", body: JSON.stringify(replies) });
}

/** The bodies of the requests that the provider got since `script`. */
export async function requests(): Promise<any[]> {
  return (await fetch(`${providerUrl}/seen`)).json() as Promise<any[]>;
}

/** The thread's messages, with a mark on those that were withdrawn. */
export async function log(thread: Thread): Promise<string[]> {
  const messages = (await Array.fromAsync(thread.entries())).filter((entry) => entry.kind === "message");
  return messages.map((entry) => `${entry.withdrawn ? "(withdrawn) " : ""}${entry.role}: ${entry.text}`);
}

export async function until(holds: () => Promise<boolean>): Promise<void> {
  const giveUp = Date.now() + 20_000;
  while (!(await holds())) {
    assert.ok(Date.now() < giveUp, "it did not happen");
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}
