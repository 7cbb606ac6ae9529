// Sends requests: the key, errors, retries and pages.

export interface ClientOptions {
  /** The server. By default `HITHERTO_URL`, or else `http://127.0.0.1:8765`. */
  url?: string;
  /** A key from `hitherto keys create`. By default `HITHERTO_KEY`. */
  key?: string;
  /** How often a request is sent again after a lost connection, a 429 or a 503. By default 3. */
  retries?: number;
  fetch?: typeof fetch;
}

export interface RequestOptions {
  signal?: AbortSignal;
  /** Makes a write happen once across your own retries too. Otherwise each call gets a new one. */
  idempotencyKey?: string;
}

export type Upload = Blob | Uint8Array<ArrayBuffer> | ArrayBuffer | string;

export interface Page<T> {
  items: T[];
  next: string | null;
}

/** `await` gives the first page, and `for await` gives every item of every page. */
export type Pages<T> = Promise<Page<T>> & AsyncIterable<T>;

interface Request {
  method: string;
  path: string;
  query?: object;
  body?: object;
  file?: Upload;
  /** False for a write that would happen twice. */
  retry?: boolean;
}

export class HithertoError extends Error {
  override readonly name = "HithertoError";
  /** The server's name for it, such as `ThreadBusy`. `ConnectionError` means that hitherto did not answer. */
  readonly type: string;
  /** The HTTP status, if there was an answer. */
  readonly status: number | undefined;
  /** With `BudgetTooSmall`, a budget that would do. */
  readonly needed: number | undefined;

  constructor(problem: { type: string; message: string; needed?: number }, status?: number, options?: ErrorOptions) {
    super(problem.message, options);
    this.type = problem.type;
    this.status = status;
    this.needed = problem.needed;
  }
}

export function invalidInput(message: string): HithertoError {
  return new HithertoError({ type: "InvalidInput", message });
}

/** A name or an id as one part of a path. */
export function segment(name: string | number): string {
  // A missing user id must not put everyone in the space "undefined", and URLs resolve dots.
  if (!Number.isInteger(name) && (typeof name !== "string" || ["", ".", ".."].includes(name))) {
    throw invalidInput(`a name or an id cannot be ${typeof name === "string" ? `"${name}"` : name}`);
  }
  return encodeURIComponent(name);
}

const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 30_000;

export class Transport {
  readonly #url: string;
  readonly #key: string;
  readonly #retries: number;
  readonly #fetch: typeof fetch | undefined;

  constructor(options: ClientOptions) {
    const environment = globalThis.process?.env ?? {};
    this.#url = (options.url ?? (environment.HITHERTO_URL || "http://127.0.0.1:8765")).trim().replace(/\/+$/, "");
    this.#key = (options.key ?? environment.HITHERTO_KEY ?? "").trim();
    this.#retries = options.retries ?? 3;
    this.#fetch = options.fetch;
    if (!/^https?:\/\/[^/?#@]+(\/[^?#]*)?$/i.test(this.#url)) {
      throw invalidInput("the server's url must look like http://127.0.0.1:8765");
    }
    if (!/^[!-~]+$/.test(this.#key)) {
      throw invalidInput("pass a key, or set HITHERTO_KEY: `hitherto keys create` makes one");
    }
  }

  async send<T>(request: Request, { signal, idempotencyKey }: RequestOptions = {}): Promise<T> {
    const url = this.#url + request.path + queryString(request.query);
    const headers: Record<string, string> = { Authorization: `Bearer ${this.#key}` };
    if (request.method !== "GET") {
      headers["Content-Type"] = request.file === undefined ? "application/json" : "application/octet-stream";
      headers["Idempotency-Key"] = idempotencyKey ?? crypto.randomUUID();
    }
    const body = request.file ?? (request.body && JSON.stringify(request.body));
    for (let attempt = 0; ; attempt++) {
      let response: Response | undefined;
      try {
        response = await (this.#fetch ?? fetch)(url, { method: request.method, headers, body, signal });
        return await answerOf<T>(response);
      } catch (cause) {
        signal?.throwIfAborted();
        const error = cause instanceof HithertoError ? cause : this.#unanswered(cause, response?.status);
        const mayHavePassed = error.type === "ConnectionError" || error.type === "StoreError";
        const isWorthRetrying = error.status === 429 || (mayHavePassed && request.retry !== false);
        if (!isWorthRetrying || attempt >= this.#retries) throw error;
        const asked = Number(response?.headers.get("Retry-After")) * 1000;
        await sleep(Math.min(asked || FIRST_DELAY_MS * 2 ** attempt, LONGEST_DELAY_MS), signal);
      }
    }
  }

  pages<T>(request: Request, options?: RequestOptions): Pages<T> {
    const first = this.send<Page<T>>(request, options);
    const following = (path: string) => this.send<Page<T>>({ method: "GET", path }, options);
    return Object.assign(first, {
      async *[Symbol.asyncIterator]() {
        for (let page = await first; ; page = await following(page.next)) {
          yield* page.items;
          if (page.next === null) return;
        }
      },
    });
  }

  #unanswered(cause: unknown, status: number | undefined): HithertoError {
    const what = status ? `the answer (status ${status}) is cut off, or is not hitherto's` : "no answer";
    return new HithertoError({ type: "ConnectionError", message: `${this.#url}: ${what}` }, status, { cause });
  }
}

/** What a client, a space, a thread and a run share: a connection, and the path that their routes start with. */
export class Routes {
  protected readonly transport: Transport;
  protected readonly path: string;

  constructor(transport: Transport, path: string) {
    this.transport = transport;
    this.path = path;
  }
}

async function answerOf<T>(response: Response): Promise<T> {
  if (response.status === 204) return undefined as T;
  const answer = await response.json();
  if (response.ok) return answer as T;
  const { error } = answer as { error?: ConstructorParameters<typeof HithertoError>[0] };
  throw error?.type ? new HithertoError(error, response.status) : new Error(JSON.stringify(answer));
}

function queryString(query: object = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((each): [string, string] => [name, String(each)]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/** Ends early, without an error, if the signal aborts. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    if (signal?.aborted) wake();
    else signal?.addEventListener("abort", wake);
  });
}
