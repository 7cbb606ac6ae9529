// Generated from the server's OpenAPI document by `make types`. Do not edit.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
  schemas: {
    Acknowledge: {
      id: number;
      /** @default  */
      note?: string;
    };
    Add: {
      /** @description Or a provider's whole reply, which brings its own usage. */
      messages: Record<string, any>[] | Record<string, any>;
      /** @description The provider's token counts for the call that produced them. */
      usage?: Record<string, any> | null;
      /**
       * @description `append` says that all are new, and `sync` that they are the whole conversation. With `auto`, hitherto tells.
       * @default auto
       * @enum {string}
       */
      mode?: "auto" | "append" | "sync";
    };
    AddLesson: {
      text: string;
      /** @description The situations that it is for. */
      when?: string | string[] | null;
      /** @description The names of the tools that it is about. */
      tool?: string | string[] | null;
      /** @description The errors that it answers. */
      error?: string | string[] | null;
      /** @description Tests of the observation, such as `queue > 100`. */
      condition?: string | string[] | null;
    };
    AddRule: {
      text: string;
      /** @description Null for every thread of the space. */
      thread?: string | null;
      /** @description When it ends by itself. */
      until?: string | null;
    };
    AdoptLesson: {
      id: string;
      /** @description Words of your own, in place of the candidate's. */
      text?: string | null;
    };
    Alert: {
      text: string;
    };
    AnswerTools: {
      /** @description The run that makes the call, if you hold one. */
      run_id?: number | null;
      /**
       * @description Without a run, it gets the call's decision, alert or request to forget.
       * @default agent
       */
      thread?: string;
      /**
       * @description Bounds each result.
       * @default 1500
       */
      max_tokens?: number;
      /** @description The model's message, its Responses items, or the provider's whole reply. */
      reply: Record<string, any>[] | Record<string, any>;
      /** @description The tools that the model was offered, if not all of them. */
      only?: string[] | null;
    };
    Approve: {
      id: number;
      /** @default true */
      approved?: boolean;
      /** @default  */
      note?: string;
    };
    Brief: {
      /** @description A question, or the recent messages. */
      query: string | Record<string, any>[];
      /** @default 4000 */
      budget?: number;
      /**
       * @description Begin with the always-loaded tier.
       * @default true
       */
      core?: boolean;
    };
    Briefing: {
      text: string;
    };
    BuildContext: {
      /** @default 8000 */
      budget?: number;
      /** @default  */
      instructions?: string;
      /** @description Counted against the budget. */
      tools?: Record<string, any>[] | null;
      /**
       * @description Volatile state: shown, never remembered.
       * @default
       */
      live?: string;
      /**
       * @description Store nothing and call no model. A reader may ask for this.
       * @default false
       */
      preview?: boolean;
      /**
       * @default openai
       * @enum {string}
       */
      format?: "openai" | "responses" | "anthropic" | "vercel";
      /**
       * @description Add the tokens by tier, why each memory is there, and what was left out.
       * @default false
       */
      explain?: boolean;
    };
    ById: {
      id: number;
    };
    CallTool: {
      /** @description The run that makes the call, if you hold one. */
      run_id?: number | null;
      /**
       * @description Without a run, it gets the call's decision, alert or request to forget.
       * @default agent
       */
      thread?: string;
      /**
       * @description Bounds each result.
       * @default 1500
       */
      max_tokens?: number;
      name: string;
      /** @description An object, or JSON text. */
      arguments?: Record<string, any> | string | null;
      /**
       * @description The model's id for the call, which goes into `message`.
       * @default
       */
      call_id?: string;
    };
    /** @description A lesson of contributing spaces that too few of them have learned for it to be shared without approval. */
    Candidate: {
      id: string;
      text: string;
      /** @enum {string} */
      kind: "rule" | "example" | "correction" | "fix";
      spaces: number;
    };
    /** @description One thing that a changeset did. */
    Change: {
      kind: string;
      action: string;
      id: number;
      name: string;
      /** @default  */
      before: string;
      /** @default  */
      after: string;
      /** @default  */
      why: string;
      /** @default [] */
      sources: components["schemas"]["Evidence"][];
    };
    /** @description What one consolidation changed, or one proposed edit of core. It can be undone by itself. */
    Changeset: {
      id: number;
      /** @enum {string} */
      kind: "consolidation" | "proposal";
      /** Format: date-time */
      at: string;
      /** @enum {string} */
      status: "pending" | "applied" | "rejected" | "undone" | "withdrawn" | "dry run";
      changes: components["schemas"]["Change"][];
      /** @default  */
      reason: string;
      flag: string | null;
      /** @default 0 */
      episodes: number;
      /** @default 0 */
      model_calls: number;
      /** @default 0 */
      waiting: number;
      failure: string | null;
      /** @default 0 */
      deleted_entries: number;
      rejected: {
        [key: string]: number;
      };
      rejections: components["schemas"]["Rejection"][];
    };
    /** @description How many summaries `thread.compact` wrote, and how many model calls that took. */
    Compaction: {
      summaries: number;
      model_calls: number;
      failure: string | null;
    };
    /** @description What is left out stays as it is, and null puts a setting back to its default. */
    Configure: {
      daily_tokens?: number | null;
      retention_days?: number | null;
      /** @description Shared spaces. The key must open or share each new one. */
      reads?: string[] | null;
      mask_credentials?: boolean | null;
      needs_approval?: boolean | null;
      many_people?: boolean | null;
      max_situations?: number | null;
      rewrite_queries?: boolean | null;
      judge_salience?: boolean | null;
      hold_out?: number | null;
      /** @description A shared space, which must accept this one too. */
      contributes_to?: string | null;
      /** @description The spaces that may contribute, such as `customer-*`. */
      accepts?: string[] | null;
      time_zone?: string | null;
      recent_conversations?: boolean | null;
    };
    Consolidate: {
      /** @default false */
      dry_run?: boolean;
    };
    /** @description A prompt. */
    Context: {
      /**
       * @description Fields for the provider's request: `messages`; `input` for Responses; `system` and `messages` for Anthropic;
       *     `instructions` and `messages` for the Vercel AI SDK.
       */
      request: Record<string, any>;
      tokens: number;
      /** @description The lessons chosen for this turn, best first. An outcome's `used` can name some of them. */
      lesson_ids: number[];
      /** @description Null unless `explain` asked for it. */
      explanation: components["schemas"]["Explanation"] | null;
    };
    Core: {
      markdown: string;
      sections: {
        [key: string]: string;
      };
      max_bytes: number;
    };
    CoreEdit: {
      id: number;
      section: string;
      text: string;
      /** @enum {string} */
      origin: "external" | "agent" | "user" | "operator";
      /** Format: date-time */
      at: string;
      changeset_id: number | null;
    };
    /** @description What is null stays as it was. */
    CorrectFact: {
      id: number;
      value?: string | number | boolean | null;
      valid_from?: string | null;
      pinned?: boolean | null;
    };
    CorrectLesson: {
      id: number;
      text: string;
    };
    Day: {
      date: string;
      spend: {
        [key: string]: components["schemas"]["Spend"];
      };
      /** @default 0 */
      entries: number;
      /** @default 0 */
      prompts: number;
      tiers: {
        [key: string]: number;
      };
      /** @default 0 */
      good_outcomes: number;
      /** @default 0 */
      bad_outcomes: number;
      mean_outcome: number | null;
    };
    Decide: {
      what: string;
      because: string;
      /** @default  */
      expect?: string;
      /** @description Seconds until the decision comes back in the prompt to be checked. */
      check_after?: number | null;
      /**
       * @description Such as `queue < 100`: checked by code against the first observation once it is due.
       * @default
       */
      condition?: string;
    };
    Decision: {
      id: number;
      thread: string;
      what: string;
      because: string;
      expect: string;
      /** Format: date-time */
      at: string;
      check_at: string | null;
      /** @enum {string} */
      status: "recorded" | "open" | "due" | "met" | "missed" | "unchecked";
      run_id: number | null;
      /** @default  */
      note: string;
      /** @default  */
      condition: string;
    };
    DeleteDocument: {
      name: string;
    };
    /** @description A named text that the caller keeps. */
    Document: {
      id: number;
      name: string;
      title: string;
      text: string;
      metadata: Record<string, any>;
      recall: boolean;
      version: number;
      /** Format: date-time */
      created_at: string;
      /** Format: date-time */
      updated_at: string;
      space: string | null;
    };
    End: {
      /**
       * @description True if the run did not finish its work.
       * @default false
       */
      interrupted?: boolean;
    };
    /** @description One immutable row of the log. */
    Entry: {
      id: number;
      /** @enum {string} */
      kind:
        | "message"
        | "instructions"
        | "observation"
        | "feedback"
        | "note"
        | "rule"
        | "revocation"
        | "decision"
        | "resolution"
        | "outcome"
        | "approval"
        | "alert"
        | "answer"
        | "error";
      /** @enum {string} */
      role: "system" | "user" | "assistant" | "tool";
      /** @enum {string} */
      origin: "external" | "agent" | "user" | "operator";
      text: string;
      /** Format: date-time */
      at: string;
      /** @description The message as it was given. For other kinds, a chat message that holds `text`. */
      message: Record<string, any>;
      speaker: string | null;
      /** @description Its thread's name. A note has none, nor has a rule for the whole space. */
      thread: string | null;
      run_id: number | null;
      /** @description The entry or run that this one answers or judges. */
      about_id: number | null;
      key: string | null;
      /** @description The caller's own. */
      metadata: Record<string, any>;
      /** @description The fields of its kind, such as a decision's reason or an outcome's score. */
      data: Record<string, any>;
      recall: boolean;
      withdrawn: boolean;
      /** @description The minutes that `at` was ahead of UTC when it was given, if it was given with an offset. */
      utc_offset: number | null;
    };
    Episode: {
      entry_id: number;
      thread: string | null;
      run_id: number | null;
      entries: components["schemas"]["Entry"][];
    };
    /** @description One of: `matching`; ids; `thread`; `everything`. */
    Erase: {
      /** @description A literal text, in any letter case. */
      matching?: string | null;
      entries?: number[] | null;
      facts?: number[] | null;
      lessons?: number[] | null;
      documents?: number[] | null;
      thread?: string | null;
      /** @default false */
      everything?: boolean;
      /** @default false */
      dry_run?: boolean;
    };
    Error: {
      error: components["schemas"]["Problem"];
    };
    /** @description The words of an entry that something was learned from. */
    Evidence: {
      entry_id: number;
      quote: string;
    };
    /** @description What a prompt holds, and why. */
    Explanation: {
      budget: number;
      tokens: number;
      /** @description Tokens by tier. They add up to `tokens`. */
      tiers: {
        [key: string]: number;
      };
      included: components["schemas"]["Included"][];
      left_out: components["schemas"]["LeftOut"][];
    };
    /** @description One value of a subject's attribute, and when it held. */
    Fact: {
      id: number;
      subject: string;
      attribute: string;
      value: string | number | boolean;
      /** Format: date-time */
      valid_from: string;
      /** @description When it was replaced or retracted, or when it expires. */
      valid_until: string | null;
      /** Format: date-time */
      learned_at: string;
      /** @enum {string} */
      origin: "external" | "agent" | "user" | "operator";
      pinned: boolean;
      /** @description Whether it was added beside the attribute's other values, rather than set in their place. */
      many: boolean;
      /** @description After a `correction` it never held, and `valid_until` is `valid_from`. */
      ended_by: ("replacement" | "retraction" | "expiry" | "correction") | null;
      sources: components["schemas"]["Evidence"][];
      /** @description The fact as a sentence that stands alone, if a model read it from a conversation. */
      text: string | null;
      /** @description The people and things that it concerns, besides its subject. */
      about: string[];
      /** @description When it took place or will, as exactly as is known: `2026`, `2026-05` or `2026-05-14`. */
      happened: string | null;
      /** @description Later words that contradict it and do not settle which is right. Stating it again clears this. */
      disputed: components["schemas"]["Evidence"] | null;
    };
    Feedback: {
      text: string;
      /**
       * @description Keep it in every prompt until it is revoked. That takes the operator's role.
       * @default false
       */
      standing?: boolean;
      /** @description The id of the decision or the reply that it concerns. */
      about?: number | null;
    };
    Forget: {
      subject: string;
      /** @description Entries and facts that an earlier preview listed wrongly. */
      keep?: number[] | null;
      /** @default false */
      dry_run?: boolean;
    };
    Forgetting: {
      /** @description For `approve`. It is 0 after a dry run. */
      id: number;
      subject: string;
      entries: components["schemas"]["Entry"][];
      facts: components["schemas"]["Fact"][];
      /** @description Facts from those entries that are about something else, and stay. */
      kept: components["schemas"]["Fact"][];
      others: {
        [key: string]: number;
      };
      degraded: string | null;
    };
    Health: {
      /**
       * @default ok
       * @constant
       */
      status: "ok";
    };
    /** @description A passage of one entry or document, word for word but for masked credentials. */
    Hit: {
      text: string;
      speaker: string | null;
      /** @enum {string} */
      role: "system" | "user" | "assistant" | "tool";
      /** @enum {string} */
      origin: "external" | "agent" | "user" | "operator";
      kind:
        | (
            | "message"
            | "instructions"
            | "observation"
            | "feedback"
            | "note"
            | "rule"
            | "revocation"
            | "decision"
            | "resolution"
            | "outcome"
            | "approval"
            | "alert"
            | "answer"
            | "error"
          )
        | "document";
      /** Format: date-time */
      at: string;
      /** @description 0 for a passage of a document. */
      entry_id: number;
      run_id: number | null;
      /** @description None for a note. */
      thread: string | null;
      score: number;
      /** @description What each signal added to the score. One that counted for none of the hits is left out. */
      why: {
        [key: string]: number;
      };
      /** @description What a bare "Yes" or "No" answered, or the call behind a tool's result. */
      question: string | null;
      /** @description The name of the document that it is from. */
      document: string | null;
    };
    Hits: {
      hits: components["schemas"]["Hit"][];
      /** @description Why the search could not use everything that it normally does. */
      degraded: string | null;
    };
    /** @description What `memory.import_` added, and what it left out. */
    ImportReport: {
      /** @default 0 */
      added: number;
      /** @default 0 */
      known: number;
      threads: string[];
      formats: {
        [key: string]: number;
      };
      skipped: {
        [key: string]: components["schemas"]["Skipped"];
      };
      errors: string[];
    };
    /** @description Something that memory put into the prompt. `source_id` is the entry, summary, fact or lesson. */
    Included: {
      tier: string;
      text: string;
      source_id: number | null;
      why: string;
    };
    LeftOut: {
      what: string;
      why: string;
    };
    /** @description How to act in a kind of situation: advice, a worked example, a correction or a fix, with its track record. */
    Lesson: {
      id: number;
      text: string;
      /** @enum {string} */
      kind: "rule" | "example" | "correction" | "fix";
      /** @enum {string} */
      status: "probation" | "proven" | "retired";
      wins: number;
      losses: number;
      /** @enum {string} */
      origin: "external" | "agent" | "user" | "operator";
      /** Format: date-time */
      at: string;
      situations: components["schemas"]["Situation"][];
      sources: components["schemas"]["Evidence"][];
      /** @default  */
      reason: string;
      space: string | null;
      lift: components["schemas"]["Lift"] | null;
    };
    /** @description How much more often runs succeed with a lesson than when it is withheld, from -1 to 1, with a 95% interval. */
    Lift: {
      effect: number;
      low: number;
      high: number;
      shown: number;
      withheld: number;
    };
    /** @description A document without its text. */
    ListedDocument: {
      id: number;
      name: string;
      title: string;
      metadata: Record<string, any>;
      recall: boolean;
      version: number;
      /** Format: date-time */
      created_at: string;
      /** Format: date-time */
      updated_at: string;
      /** @description The shared space that holds it, if it is not this space's own. */
      space: string | null;
    };
    LogError: {
      text: string;
    };
    News: {
      has_news: boolean;
    };
    /** @description A number of a thread's newest observation. */
    Number: {
      path: string;
      thread: string;
      observer: string | null;
      /** Format: date-time */
      at: string;
      value: number;
      /** @description None until there is enough history. For a counter, the range of `rate`. */
      usual: components["schemas"]["Range"] | null;
      /** @description For a counter, how fast it has just risen, per hour. */
      rate: number | null;
      /** @description Whether it is out of its usual range, however long it has been. */
      outside: boolean;
    };
    Observe: {
      /** @description Text or JSON. */
      seen: unknown;
      /** @description Keys that do not count as a change. */
      ignore?: string[];
      /** @description Keys that name the records of a list or a table, where the guess is wrong. */
      identify?: string[];
      /** @description It is compared with the thread's last observation by the same observer. */
      observer?: string | null;
    };
    Observed: {
      changed: boolean;
    };
    Outcome: {
      /** @description The runs of one task, which share the outcome's weight; or the entry of one reply. */
      run_ids: number[];
      score: number | ("accepted" | "corrected" | "ignored");
      /**
       * @default metric
       * @enum {string}
       */
      source?: "human" | "metric" | "check";
      /** @default  */
      note?: string;
      /** @description Narrows the credit to these lessons. */
      used?: number[] | null;
    };
    ChangesetPage: {
      items: components["schemas"]["Changeset"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    ContextPage: {
      items: components["schemas"]["Context"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    CoreEditPage: {
      items: components["schemas"]["CoreEdit"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    DecisionPage: {
      items: components["schemas"]["Decision"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    EntryPage: {
      items: components["schemas"]["Entry"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    FactPage: {
      items: components["schemas"]["Fact"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    LessonPage: {
      items: components["schemas"]["Lesson"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    ListedDocumentPage: {
      items: components["schemas"]["ListedDocument"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    NumberPage: {
      items: components["schemas"]["Number"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    PointPage: {
      items: components["schemas"]["Point"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    ReadingPage: {
      items: components["schemas"]["Reading"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    RulePage: {
      items: components["schemas"]["Rule"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    RunRecordPage: {
      items: components["schemas"]["RunRecord"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    SummaryPage: {
      items: components["schemas"]["Summary"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    ThingPage: {
      items: components["schemas"]["Thing"][];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    NamePage: {
      items: string[];
      /** @description The path and query of the next page, or null on the last. */
      next: string | null;
    };
    /** @description One reading, or several summed up. */
    Point: {
      /** Format: date-time */
      at: string;
      value: number;
      low: number;
      high: number;
      last: number;
      total: number;
      count: number;
      increase: number | null;
    };
    Problem: {
      /** @description The name of the Python exception, such as ThreadBusy, or of the guard that refused. */
      type: string;
      message: string;
      /** @description With BudgetTooSmall, a budget that would do. */
      needed?: number | null;
    };
    Profile: {
      /** @description Most important first. */
      facts: components["schemas"]["Fact"][];
      /** @description What they have said of themselves, in messages that no fact came from. */
      remarks: components["schemas"]["Evidence"][];
    };
    ProposeCore: {
      section: string;
      /** @description Empty text removes the section. */
      text: string;
      /** @default  */
      because?: string;
    };
    /** @description With either `text` or `file`. */
    PutDocument: {
      name: string;
      /** @description Markdown or plain text. */
      text?: string | null;
      /** @description A file in Base64. The ending of `name` says whether it is HTML, PDF, Word or text. */
      file?: string | null;
      metadata?: Record<string, any> | null;
      /**
       * @description False keeps it out of prompts and `recall`.
       * @default true
       */
      recall?: boolean;
      /** @description Refuse if the document is at another version. 0 stands for none. */
      if_version?: number | null;
    };
    /** @description It unpacks as `low, high`. */
    Range: {
      low: number;
      high: number;
    };
    /** @description A number of an observation, beside what is usual for it. */
    Reading: {
      path: string;
      value: number;
      usual: components["schemas"]["Range"];
      rate: number | null;
    };
    ReasonToWake: {
      /** @description Null if the model need not be called. */
      reason: string | null;
    };
    Recall: {
      query: string;
      /**
       * @description Null, with a budget, fills the budget.
       * @default 10
       */
      limit?: number | null;
      /** @description The most tokens that the hits' texts may take together. */
      budget?: number | null;
      /** @description Inclusive. */
      since?: string | null;
      /** @description Exclusive, unless it is the same date as `since`. */
      until?: string | null;
      thread?: string | null;
      speaker?: string | null;
      role?: ("system" | "user" | "assistant" | "tool") | null;
      /** @description Each key must have that value in the entry's metadata. */
      metadata?: Record<string, any> | null;
      /**
       * @description Documents are searched too, unless this is false or there is any filter but `metadata`.
       * @default true
       */
      documents?: boolean;
    };
    /** @description The ids of what an erasure removed or rewrote, or would. It never holds the erased text. */
    Receipt: {
      /** Format: date-time */
      at: string;
      dry_run: boolean;
      entries: number[];
      facts: number[];
      lessons: number[];
      situations: number[];
      summaries: number[];
      core_edits: number[];
      prompts: number[];
      threads: number[];
      documents: number[];
    };
    /** @description Something that the model proposed and code refused. */
    Rejection: {
      proposal: string;
      why: string;
    };
    Remember: {
      text: string;
      at?: string | null;
    };
    RequestApproval: {
      call_id: string;
    };
    Resolve: {
      id: number;
      met: boolean;
      /** @default  */
      note?: string;
    };
    RetireLesson: {
      id: number;
      /** @default  */
      reason?: string;
    };
    RetractFact: {
      subject: string;
      attribute: string;
      /** @description Null for all of the attribute's values. */
      value?: string | number | boolean | null;
      at?: string | null;
    };
    Rewind: {
      entry_id: number;
    };
    RollBackCore: {
      edit_id: number;
    };
    Rule: {
      id: number;
      text: string;
      thread: string | null;
      /** Format: date-time */
      at: string;
      until: string | null;
    };
    /** @description When a run started and ended, and how. */
    RunRecord: {
      id: number;
      thread: string;
      /** Format: date-time */
      started_at: string;
      ended_at: string | null;
      /** @enum {string} */
      status: "running" | "completed" | "interrupted";
    };
    SearchDocuments: {
      query: string;
      /**
       * @description Null, with a budget, fills the budget.
       * @default 10
       */
      limit?: number | null;
      budget?: number | null;
      /**
       * @description Only documents whose name starts with this.
       * @default
       */
      prefix?: string;
      /** @description Each key must have that value in the document's metadata. */
      metadata?: Record<string, any> | null;
      /**
       * @description Whether shared spaces' documents are searched too.
       * @default true
       */
      shared?: boolean;
    };
    SearchFacts: {
      query: string;
      /** @default 10 */
      limit?: number;
    };
    Settings: {
      /** @default 1000000 */
      daily_tokens: number;
      retention_days: number | null;
      /** @default [] */
      reads: string[];
      /** @default false */
      mask_credentials: boolean;
      /** @default false */
      needs_approval: boolean;
      /** @default false */
      many_people: boolean;
      /** @default 5000 */
      max_situations: number;
      /** @default false */
      rewrite_queries: boolean;
      /** @default false */
      judge_salience: boolean;
      /** @default 0 */
      hold_out: number;
      contributes_to: string | null;
      /** @default [] */
      accepts: string[];
      time_zone: string | null;
      /** @default true */
      recent_conversations: boolean;
    };
    Situation: {
      id: number;
      text: string;
      wins: number;
      losses: number;
      retired: boolean;
      /**
       * @default request
       * @enum {string}
       */
      trigger: "request" | "tool" | "error" | "state";
    };
    Skipped: {
      count: number;
      first: string;
    };
    /** @description Model calls for one purpose. `cost` is in US dollars, and leaves out models that have no listed price. */
    Spend: {
      /** @default 0 */
      calls: number;
      /** @default 0 */
      failures: number;
      /** @default 0 */
      input_tokens: number;
      /** @default 0 */
      cached_tokens: number;
      /** @default 0 */
      output_tokens: number;
      /** @default 0 */
      cost: number;
      /** @default 0 */
      unpriced: number;
    };
    StartRun: {
      /**
       * @description Seconds to wait for a busy thread.
       * @default 0
       */
      wait?: number;
    };
    StateFact: {
      /** @description The space's person is `user`. */
      subject: string;
      attribute: string;
      value: string | number | boolean;
      /** @description Null for now. */
      valid_from?: string | null;
      /**
       * @description Keep it in every prompt.
       * @default false
       */
      pinned?: boolean;
      expires?: string | null;
    };
    /** @description What a space holds, and what it has cost. */
    Stats: {
      sizes: {
        [key: string]: number;
      };
      days: components["schemas"]["Day"][];
      tokens_today: number;
      daily_tokens: number;
      pending: number[];
      flagged: number[];
    };
    /** @description Stands for a thread's entries from `first_id` to `last_id`. */
    Summary: {
      id: number;
      thread: string;
      first_id: number;
      last_id: number;
      text: string;
      /** @enum {string} */
      author: "model" | "extractive";
      failure: string | null;
      children: number[];
    };
    /** @description Something named that the agent watches or acts on: a host, a job, a ticket, a file. */
    Thing: {
      name: string;
      /** @description What the newest observations say of it. Null if they do not show it. */
      state: string | null;
      /** @description Whether that state says that something is wrong. */
      troubled: boolean;
      /** @description Oldest first. */
      history: components["schemas"]["ThingEvent"][];
      aliases: string[];
      /** @description Those that hold of it now. */
      facts: components["schemas"]["Fact"][];
    };
    /** @description One step of a thing's history. */
    ThingEvent: {
      /** @description A `state` lasts while observations show it. A `report`, such as a line of a log, is of one moment. */
      kind: ("state" | "report" | "call" | "result" | "decision" | "feedback" | "note" | "alert") | "outcome";
      text: string;
      /** Format: date-time */
      at: string;
      /** @description The entry that it was read from. */
      entry_id: number;
      /** @description When a state was first seen to be over. */
      until: string | null;
      /**
       * @description Whether a state's words say that something is wrong, or a call failed, or an outcome was bad.
       * @default false
       */
      troubled: boolean;
    };
    ToolDefinition: {
      name: string;
      description: string;
      /** @description A JSON Schema. */
      parameters: Record<string, any>;
      /** @default false */
      read_only: boolean;
    };
    ToolResult: {
      text: string;
      is_error: boolean;
      /** @description The URLs, http(s) or data, of an opened entry's images. */
      images: string[];
      /** @description The result as a message for `add`, marked so that it is erased with what it quotes. */
      message: Record<string, any>;
    };
    /** @description The same tools, by themselves and as the `tools` of each protocol's request. */
    Tools: {
      definitions: components["schemas"]["ToolDefinition"][];
      openai: Record<string, any>[];
      responses: Record<string, any>[];
      anthropic: Record<string, any>[];
    };
    WriteCore: {
      section: string;
      /** @description Empty text removes the section. */
      text: string;
    };
    ThreadEntriesQuery: {
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @description An id, itself left out. `next` fills it in. */
      before?: number | null;
      /** @default false */
      latest?: boolean;
      /** @default 100 */
      limit?: number;
    };
    ThreadRunsQuery: {
      /** @description An id, itself left out. `next` fills it in. */
      before?: number | null;
      /** @default 100 */
      limit?: number;
    };
    ThreadDecisionsQuery: {
      status?: ("recorded" | "open" | "due" | "met" | "missed" | "unchecked") | null;
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @description An id, itself left out. `next` fills it in. */
      before?: number | null;
      /** @default false */
      latest?: boolean;
      /** @default 100 */
      limit?: number;
    };
    ThreadSummariesQuery: {
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    RunEntriesQuery: {
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    RunPromptsQuery: {
      /**
       * @default openai
       * @enum {string}
       */
      format?: "openai" | "responses" | "anthropic" | "vercel";
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    RunUnusualQuery: {
      /**
       * @description How many to skip. `next` fills it in.
       * @default 0
       */
      offset?: number;
      /** @default 100 */
      limit?: number;
    };
    RunReasonToWakeQuery: {
      /** @description Conditions such as `queue > 100`. */
      when?: string[] | null;
      /**
       * @description In seconds.
       * @default 21600
       */
      longest_sleep?: number;
    };
    ThreadsQuery: {
      /** @default  */
      after?: string;
      /** @default 100 */
      limit?: number;
    };
    ApprovalsQuery: {
      thread?: string | null;
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    AlertsQuery: {
      thread?: string | null;
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    EpisodeQuery: {
      turns?: number | null;
    };
    CoreHistoryQuery: {
      section?: string | null;
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    RulesListQuery: {
      thread?: string | null;
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    FactsListQuery: {
      subject?: string | null;
      as_of?: string | null;
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    FactsGetQuery: {
      subject: string;
      attribute: string;
      as_of?: string | null;
    };
    FactsHistoryQuery: {
      subject?: string | null;
      attribute?: string | null;
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    ThingsListQuery: {
      /** @default  */
      search?: string;
      /** @default false */
      troubled?: boolean;
      /**
       * @description How many to skip. `next` fills it in.
       * @default 0
       */
      offset?: number;
      /** @default 100 */
      limit?: number;
    };
    ThingsGetQuery: {
      name: string;
    };
    SeriesQuery: {
      path: string;
      since?: string | null;
      until?: string | null;
      /** @description Such as `15m`, `1h`, `day`, `week`, `month` or `all`. */
      every?: string | null;
      thread?: string | null;
      observer?: string | null;
      /**
       * @description How many to skip. `next` fills it in.
       * @default 0
       */
      offset?: number;
      /** @default 100 */
      limit?: number;
    };
    NumbersQuery: {
      thread?: string | null;
      /**
       * @description How many to skip. `next` fills it in.
       * @default 0
       */
      offset?: number;
      /** @default 100 */
      limit?: number;
    };
    DocumentsListQuery: {
      /** @default  */
      prefix?: string;
      /** @default false */
      shared?: boolean;
      /**
       * @description How many to skip. `next` fills it in.
       * @default 0
       */
      offset?: number;
      /** @default 100 */
      limit?: number;
    };
    DocumentsGetQuery: {
      name: string;
    };
    LessonsListQuery: {
      status?: ("probation" | "proven" | "retired") | null;
      /** @description An id, itself left out. `next` fills it in. */
      after?: number | null;
      /** @default 100 */
      limit?: number;
    };
    ToolsListQuery: {
      only?: string[] | null;
    };
    ImportQuery: {
      /** @description The file's name. It must end in .zip or .md for those formats. */
      name: string;
    };
    ChangesetsListQuery: {
      status?: ("pending" | "applied" | "rejected" | "undone" | "withdrawn" | "dry run") | null;
      /** @description An id, itself left out. `next` fills it in. */
      before?: number | null;
      /** @default 100 */
      limit?: number;
    };
    StatsQuery: {
      /** @default 30 */
      days?: number;
    };
    SpacesQuery: {
      /** @default  */
      after?: string;
      /** @default 100 */
      limit?: number;
    };
  };
  responses: never;
  parameters: never;
  requestBodies: never;
  headers: never;
  pathItems: never;
}
export type Acknowledge = components["schemas"]["Acknowledge"];
export type Add = components["schemas"]["Add"];
export type AddLesson = components["schemas"]["AddLesson"];
export type AddRule = components["schemas"]["AddRule"];
export type AdoptLesson = components["schemas"]["AdoptLesson"];
export type Alert = components["schemas"]["Alert"];
export type AnswerTools = components["schemas"]["AnswerTools"];
export type Approve = components["schemas"]["Approve"];
export type Brief = components["schemas"]["Brief"];
export type Briefing = components["schemas"]["Briefing"];
export type BuildContext = components["schemas"]["BuildContext"];
export type ById = components["schemas"]["ById"];
export type CallTool = components["schemas"]["CallTool"];
export type Candidate = components["schemas"]["Candidate"];
export type Change = components["schemas"]["Change"];
export type Changeset = components["schemas"]["Changeset"];
export type Compaction = components["schemas"]["Compaction"];
export type Configure = components["schemas"]["Configure"];
export type Consolidate = components["schemas"]["Consolidate"];
export type Context = components["schemas"]["Context"];
export type Core = components["schemas"]["Core"];
export type CoreEdit = components["schemas"]["CoreEdit"];
export type CorrectFact = components["schemas"]["CorrectFact"];
export type CorrectLesson = components["schemas"]["CorrectLesson"];
export type Day = components["schemas"]["Day"];
export type Decide = components["schemas"]["Decide"];
export type Decision = components["schemas"]["Decision"];
export type DeleteDocument = components["schemas"]["DeleteDocument"];
export type Document = components["schemas"]["Document"];
export type End = components["schemas"]["End"];
export type Entry = components["schemas"]["Entry"];
export type Episode = components["schemas"]["Episode"];
export type Erase = components["schemas"]["Erase"];
export type Error = components["schemas"]["Error"];
export type Evidence = components["schemas"]["Evidence"];
export type Explanation = components["schemas"]["Explanation"];
export type Fact = components["schemas"]["Fact"];
export type Feedback = components["schemas"]["Feedback"];
export type Forget = components["schemas"]["Forget"];
export type Forgetting = components["schemas"]["Forgetting"];
export type Health = components["schemas"]["Health"];
export type Hit = components["schemas"]["Hit"];
export type Hits = components["schemas"]["Hits"];
export type ImportReport = components["schemas"]["ImportReport"];
export type Included = components["schemas"]["Included"];
export type LeftOut = components["schemas"]["LeftOut"];
export type Lesson = components["schemas"]["Lesson"];
export type Lift = components["schemas"]["Lift"];
export type ListedDocument = components["schemas"]["ListedDocument"];
export type LogError = components["schemas"]["LogError"];
export type News = components["schemas"]["News"];
export type Number = components["schemas"]["Number"];
export type Observe = components["schemas"]["Observe"];
export type Observed = components["schemas"]["Observed"];
export type Outcome = components["schemas"]["Outcome"];
export type ChangesetPage = components["schemas"]["ChangesetPage"];
export type ContextPage = components["schemas"]["ContextPage"];
export type CoreEditPage = components["schemas"]["CoreEditPage"];
export type DecisionPage = components["schemas"]["DecisionPage"];
export type EntryPage = components["schemas"]["EntryPage"];
export type FactPage = components["schemas"]["FactPage"];
export type LessonPage = components["schemas"]["LessonPage"];
export type ListedDocumentPage = components["schemas"]["ListedDocumentPage"];
export type NumberPage = components["schemas"]["NumberPage"];
export type PointPage = components["schemas"]["PointPage"];
export type ReadingPage = components["schemas"]["ReadingPage"];
export type RulePage = components["schemas"]["RulePage"];
export type RunRecordPage = components["schemas"]["RunRecordPage"];
export type SummaryPage = components["schemas"]["SummaryPage"];
export type ThingPage = components["schemas"]["ThingPage"];
export type NamePage = components["schemas"]["NamePage"];
export type Point = components["schemas"]["Point"];
export type Problem = components["schemas"]["Problem"];
export type Profile = components["schemas"]["Profile"];
export type ProposeCore = components["schemas"]["ProposeCore"];
export type PutDocument = components["schemas"]["PutDocument"];
export type Range = components["schemas"]["Range"];
export type Reading = components["schemas"]["Reading"];
export type ReasonToWake = components["schemas"]["ReasonToWake"];
export type Recall = components["schemas"]["Recall"];
export type Receipt = components["schemas"]["Receipt"];
export type Rejection = components["schemas"]["Rejection"];
export type Remember = components["schemas"]["Remember"];
export type RequestApproval = components["schemas"]["RequestApproval"];
export type Resolve = components["schemas"]["Resolve"];
export type RetireLesson = components["schemas"]["RetireLesson"];
export type RetractFact = components["schemas"]["RetractFact"];
export type Rewind = components["schemas"]["Rewind"];
export type RollBackCore = components["schemas"]["RollBackCore"];
export type Rule = components["schemas"]["Rule"];
export type RunRecord = components["schemas"]["RunRecord"];
export type SearchDocuments = components["schemas"]["SearchDocuments"];
export type SearchFacts = components["schemas"]["SearchFacts"];
export type Settings = components["schemas"]["Settings"];
export type Situation = components["schemas"]["Situation"];
export type Skipped = components["schemas"]["Skipped"];
export type Spend = components["schemas"]["Spend"];
export type StartRun = components["schemas"]["StartRun"];
export type StateFact = components["schemas"]["StateFact"];
export type Stats = components["schemas"]["Stats"];
export type Summary = components["schemas"]["Summary"];
export type Thing = components["schemas"]["Thing"];
export type ThingEvent = components["schemas"]["ThingEvent"];
export type ToolDefinition = components["schemas"]["ToolDefinition"];
export type ToolResult = components["schemas"]["ToolResult"];
export type Tools = components["schemas"]["Tools"];
export type WriteCore = components["schemas"]["WriteCore"];
export type ThreadEntriesQuery = components["schemas"]["ThreadEntriesQuery"];
export type ThreadRunsQuery = components["schemas"]["ThreadRunsQuery"];
export type ThreadDecisionsQuery = components["schemas"]["ThreadDecisionsQuery"];
export type ThreadSummariesQuery = components["schemas"]["ThreadSummariesQuery"];
export type RunEntriesQuery = components["schemas"]["RunEntriesQuery"];
export type RunPromptsQuery = components["schemas"]["RunPromptsQuery"];
export type RunUnusualQuery = components["schemas"]["RunUnusualQuery"];
export type RunReasonToWakeQuery = components["schemas"]["RunReasonToWakeQuery"];
export type ThreadsQuery = components["schemas"]["ThreadsQuery"];
export type ApprovalsQuery = components["schemas"]["ApprovalsQuery"];
export type AlertsQuery = components["schemas"]["AlertsQuery"];
export type EpisodeQuery = components["schemas"]["EpisodeQuery"];
export type CoreHistoryQuery = components["schemas"]["CoreHistoryQuery"];
export type RulesListQuery = components["schemas"]["RulesListQuery"];
export type FactsListQuery = components["schemas"]["FactsListQuery"];
export type FactsGetQuery = components["schemas"]["FactsGetQuery"];
export type FactsHistoryQuery = components["schemas"]["FactsHistoryQuery"];
export type ThingsListQuery = components["schemas"]["ThingsListQuery"];
export type ThingsGetQuery = components["schemas"]["ThingsGetQuery"];
export type SeriesQuery = components["schemas"]["SeriesQuery"];
export type NumbersQuery = components["schemas"]["NumbersQuery"];
export type DocumentsListQuery = components["schemas"]["DocumentsListQuery"];
export type DocumentsGetQuery = components["schemas"]["DocumentsGetQuery"];
export type LessonsListQuery = components["schemas"]["LessonsListQuery"];
export type ToolsListQuery = components["schemas"]["ToolsListQuery"];
export type ImportQuery = components["schemas"]["ImportQuery"];
export type ChangesetsListQuery = components["schemas"]["ChangesetsListQuery"];
export type StatsQuery = components["schemas"]["StatsQuery"];
export type SpacesQuery = components["schemas"]["SpacesQuery"];
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
