// Generated from the server's OpenAPI document by `make types`. Do not edit.

import { type Pages, type RequestOptions, Routes, segment, type Upload } from "../transport.js";
import type * as api from "./schemas.js";

export class ThreadRoutes extends Routes {
  /**
   * Log messages, all or none. While a run holds the thread, add through that run.
   *
   * Least role: agent.
   */
  add(body: api.Add, options?: RequestOptions): Promise<api.Entry[]> {
    return this.transport.send({ method: "POST", path: `${this.path}/add`, body }, options);
  }

  /**
   * The next prompt, within a budget of tokens. Unless it is a preview, it takes the agent's role.
   *
   * Least role: reader.
   */
  context(body: api.BuildContext = {}, options?: RequestOptions): Promise<api.Context> {
    return this.transport.send({ method: "POST", path: `${this.path}/context`, body }, options);
  }

  /**
   * Take the thread for 30 seconds. `renew` extends the lease, and `end` frees it.
   *
   * Least role: agent.
   */
  startRun(body: api.StartRun = {}, options?: RequestOptions): Promise<api.RunRecord> {
    return this.transport.send({ method: "POST", path: `${this.path}/run`, body }, options);
  }

  /**
   * Tell the agent something, even in the middle of a run.
   *
   * Least role: agent.
   */
  feedback(body: api.Feedback, options?: RequestOptions): Promise<api.Entry> {
    return this.transport.send({ method: "POST", path: `${this.path}/feedback`, body }, options);
  }

  /**
   * Withdraw that entry and all later ones from prompts, recall and what was derived. The log keeps them.
   *
   * Least role: agent.
   */
  rewind(body: api.Rewind, options?: RequestOptions): Promise<void> {
    return this.transport.send({ method: "POST", path: `${this.path}/rewind`, body }, options);
  }

  /**
   * Prepare summaries ahead, so that no prompt has to wait for them.
   *
   * Least role: agent.
   */
  compact(options?: RequestOptions): Promise<api.Compaction> {
    return this.transport.send({ method: "POST", path: `${this.path}/compact` }, options);
  }

  /**
   * The log, oldest first. With `latest`, or with `before` alone, the pages start at its end and go back in time.
   *
   * Least role: reader.
   */
  entries(query: api.ThreadEntriesQuery = {}, options?: RequestOptions): Pages<api.Entry> {
    return this.transport.pages({ method: "GET", path: `${this.path}/entries`, query }, options);
  }

  /**
   * The latest runs, oldest first. The pages go back in time.
   *
   * Least role: reader.
   */
  runs(query: api.ThreadRunsQuery = {}, options?: RequestOptions): Pages<api.RunRecord> {
    return this.transport.pages({ method: "GET", path: `${this.path}/runs`, query }, options);
  }

  /**
   * What was decided and why, in pages like those of the thread's entries.
   *
   * Least role: reader.
   */
  decisions(query: api.ThreadDecisionsQuery = {}, options?: RequestOptions): Pages<api.Decision> {
    return this.transport.pages({ method: "GET", path: `${this.path}/decisions`, query }, options);
  }

  /**
   * The top of the summary tree. Each stands for the thread's entries from `first_id` to `last_id`.
   *
   * Least role: reader.
   */
  summaries(query: api.ThreadSummariesQuery = {}, options?: RequestOptions): Pages<api.Summary> {
    return this.transport.pages({ method: "GET", path: `${this.path}/summaries`, query }, options);
  }
}

export class RunRoutes extends Routes {
  /**
   * When the run started and ended, and how.
   *
   * Least role: reader.
   */
  record(options?: RequestOptions): Promise<api.RunRecord> {
    return this.transport.send({ method: "GET", path: `${this.path}` }, options);
  }

  /**
   * What the run logged, oldest first.
   *
   * Least role: reader.
   */
  entries(query: api.RunEntriesQuery = {}, options?: RequestOptions): Pages<api.Entry> {
    return this.transport.pages({ method: "GET", path: `${this.path}/entries`, query }, options);
  }

  /**
   * Each prompt that the run was given, with its explanation, less anything erased since. `after` counts prompts.
   *
   * Least role: reader.
   */
  prompts(query: api.RunPromptsQuery = {}, options?: RequestOptions): Pages<api.Context> {
    return this.transport.pages({ method: "GET", path: `${this.path}/prompts`, query }, options);
  }

  /**
   * Whether the model has anything to answer: a change, feedback, a decision newly due, or unfinished work.
   *
   * Least role: reader.
   */
  hasNews(options?: RequestOptions): Promise<api.News> {
    return this.transport.send({ method: "GET", path: `${this.path}/has_news` }, options);
  }

  /**
   * Log messages, all or none.
   *
   * Least role: agent.
   */
  add(body: api.Add, options?: RequestOptions): Promise<api.Entry[]> {
    return this.transport.send({ method: "POST", path: `${this.path}/add`, body }, options);
  }

  /**
   * Log the state of the world, and say whether it changed.
   *
   * Least role: agent.
   */
  observe(body: api.Observe, options?: RequestOptions): Promise<api.Observed> {
    return this.transport.send({ method: "POST", path: `${this.path}/observe`, body }, options);
  }

  /**
   * The next prompt, within a budget of tokens. Unless it is a preview, it takes the agent's role.
   *
   * Least role: reader.
   */
  context(body: api.BuildContext = {}, options?: RequestOptions): Promise<api.Context> {
    return this.transport.send({ method: "POST", path: `${this.path}/context`, body }, options);
  }

  /**
   * Record a decision and its reason.
   *
   * Least role: agent.
   */
  decide(body: api.Decide, options?: RequestOptions): Promise<api.Decision> {
    return this.transport.send({ method: "POST", path: `${this.path}/decide`, body }, options);
  }

  /**
   * Keep the thread for 30 seconds from now.
   *
   * Least role: agent.
   */
  renew(options?: RequestOptions): Promise<void> {
    return this.transport.send({ method: "POST", path: `${this.path}/renew` }, options);
  }

  /**
   * Log why the run cannot go on, for the operator and for the next run. It does not end the run.
   *
   * Least role: agent.
   */
  error(body: api.LogError, options?: RequestOptions): Promise<api.Entry> {
    return this.transport.send({ method: "POST", path: `${this.path}/error`, body }, options);
  }

  /**
   * Free the thread. Ending a run twice does nothing more.
   *
   * Least role: agent.
   */
  end(body: api.End = {}, options?: RequestOptions): Promise<api.RunRecord> {
    return this.transport.send({ method: "POST", path: `${this.path}/end`, body }, options);
  }

  /**
   * Mark a tool call of this run as waiting for `approve`.
   *
   * Least role: agent.
   */
  requestApproval(body: api.RequestApproval, options?: RequestOptions): Promise<api.Entry> {
    return this.transport.send({ method: "POST", path: `${this.path}/request_approval`, body }, options);
  }

  /**
   * The thread's next approved call, to be made now, or null. Each is handed out once.
   *
   * Least role: agent.
   */
  takeApproved(options?: RequestOptions): Promise<api.Entry | null> {
    return this.transport.send({ method: "POST", path: `${this.path}/take_approved` }, options);
  }

  /**
   * Ask for the operator's attention.
   *
   * Least role: agent.
   */
  alert(body: api.Alert, options?: RequestOptions): Promise<api.Entry> {
    return this.transport.send({ method: "POST", path: `${this.path}/alert`, body }, options);
  }

  /**
   * The newest observation's readings that are outside their usual range, the furthest out first.
   *
   * Least role: reader.
   */
  unusual(query: api.RunUnusualQuery = {}, options?: RequestOptions): Pages<api.Reading> {
    return this.transport.pages({ method: "GET", path: `${this.path}/unusual`, query }, options);
  }

  /**
   * Like `has_news`, but a number's ordinary wobble does not count.
   *
   * Least role: reader.
   */
  reasonToWake(query: api.RunReasonToWakeQuery = {}, options?: RequestOptions): Promise<api.ReasonToWake> {
    return this.transport.send({ method: "GET", path: `${this.path}/reason_to_wake`, query }, options);
  }
}

export class SpaceRoutes extends Routes {
  readonly core = {
    /**
     * The Markdown that every prompt holds, whole and by section.
     *
     * Least role: reader.
     */
    render: (options?: RequestOptions): Promise<api.Core> =>
      this.transport.send({ method: "GET", path: `${this.path}/core` }, options),

    /**
     * Every edit, oldest first.
     *
     * Least role: reader.
     */
    history: (query: api.CoreHistoryQuery = {}, options?: RequestOptions): Pages<api.CoreEdit> =>
      this.transport.pages({ method: "GET", path: `${this.path}/core/history`, query }, options),

    /**
     * Set a section. An agent asks for that with `propose`.
     *
     * Least role: operator.
     */
    write: (body: api.WriteCore, options?: RequestOptions): Promise<void> =>
      this.transport.send({ method: "POST", path: `${this.path}/core/write`, body }, options),

    /**
     * Ask the operator to set a section. Nothing changes until the changeset is approved.
     *
     * Least role: agent.
     */
    propose: (body: api.ProposeCore, options?: RequestOptions): Promise<api.Changeset> =>
      this.transport.send({ method: "POST", path: `${this.path}/core/propose`, body }, options),

    /**
     * Make core what it was just after that edit.
     *
     * Least role: operator.
     */
    rollback: (body: api.RollBackCore, options?: RequestOptions): Promise<void> =>
      this.transport.send({ method: "POST", path: `${this.path}/core/rollback`, body }, options),
  };

  readonly rules = {
    /**
     * The standing instructions in force: all of the space's, or those that bind one thread.
     *
     * Least role: reader.
     */
    list: (query: api.RulesListQuery = {}, options?: RequestOptions): Pages<api.Rule> =>
      this.transport.pages({ method: "GET", path: `${this.path}/rules`, query }, options),

    /**
     * Make a standing instruction.
     *
     * Least role: operator.
     */
    add: (body: api.AddRule, options?: RequestOptions): Promise<api.Rule> =>
      this.transport.send({ method: "POST", path: `${this.path}/rules/add`, body }, options),

    /**
     * End a standing instruction. The prompts that held it are rebuilt without it.
     *
     * Least role: operator.
     */
    revoke: (body: api.ById, options?: RequestOptions): Promise<void> =>
      this.transport.send({ method: "POST", path: `${this.path}/rules/revoke`, body }, options),
  };

  readonly facts = {
    /**
     * What holds now, or at another time.
     *
     * Least role: reader.
     */
    list: (query: api.FactsListQuery = {}, options?: RequestOptions): Pages<api.Fact> =>
      this.transport.pages({ method: "GET", path: `${this.path}/facts`, query }, options),

    /**
     * The value now or at another time, or null. Of several, the one that began to hold last.
     *
     * Least role: reader.
     */
    get: (query: api.FactsGetQuery, options?: RequestOptions): Promise<api.Fact | null> =>
      this.transport.send({ method: "GET", path: `${this.path}/facts/get`, query }, options),

    /**
     * Every value, past ones included.
     *
     * Least role: reader.
     */
    history: (query: api.FactsHistoryQuery = {}, options?: RequestOptions): Pages<api.Fact> =>
      this.transport.pages({ method: "GET", path: `${this.path}/facts/history`, query }, options),

    /**
     * From `valid_from` on, this is the attribute's only value.
     *
     * Least role: agent.
     */
    set: (body: api.StateFact, options?: RequestOptions): Promise<api.Fact> =>
      this.transport.send({ method: "POST", path: `${this.path}/facts/set`, body }, options),

    /**
     * One more value, beside those that the attribute has.
     *
     * Least role: agent.
     */
    add: (body: api.StateFact, options?: RequestOptions): Promise<api.Fact> =>
      this.transport.send({ method: "POST", path: `${this.path}/facts/add`, body }, options),

    /**
     * End a value. The history keeps it.
     *
     * Least role: agent.
     */
    retract: (body: api.RetractFact, options?: RequestOptions): Promise<void> =>
      this.transport.send({ method: "POST", path: `${this.path}/facts/retract`, body }, options),

    /**
     * Replace a fact that was a mistake. The history keeps the mistake.
     *
     * Least role: agent.
     */
    correct: (body: api.CorrectFact, options?: RequestOptions): Promise<api.Fact> =>
      this.transport.send({ method: "POST", path: `${this.path}/facts/correct`, body }, options),

    /**
     * The facts in force that share words or their meaning with the query, best first.
     *
     * Least role: reader.
     */
    search: (body: api.SearchFacts, options?: RequestOptions): Promise<api.Fact[]> =>
      this.transport.send({ method: "POST", path: `${this.path}/facts/search`, body }, options),
  };

  readonly things = {
    /**
     * Those whose name holds `search`, the most recently active first. `troubled` keeps those in trouble now.
     *
     * Least role: reader.
     */
    list: (query: api.ThingsListQuery = {}, options?: RequestOptions): Pages<api.Thing> =>
      this.transport.pages({ method: "GET", path: `${this.path}/things`, query }, options),

    /**
     * The thing with this name or alias, or null.
     *
     * Least role: reader.
     */
    get: (query: api.ThingsGetQuery, options?: RequestOptions): Promise<api.Thing | null> =>
      this.transport.send({ method: "GET", path: `${this.path}/things/get`, query }, options),
  };

  readonly documents = {
    /**
     * By name, those whose name starts with `prefix`. `shared` adds those of the shared spaces that this one reads.
     *
     * Least role: reader.
     */
    list: (query: api.DocumentsListQuery = {}, options?: RequestOptions): Pages<api.ListedDocument> =>
      this.transport.pages({ method: "GET", path: `${this.path}/documents`, query }, options),

    /**
     * The space's own document of that name, or else a shared space's, or null.
     *
     * Least role: reader.
     */
    get: (query: api.DocumentsGetQuery, options?: RequestOptions): Promise<api.Document | null> =>
      this.transport.send({ method: "GET", path: `${this.path}/documents/get`, query }, options),

    /**
     * Like `recall`, in documents alone.
     *
     * Least role: reader.
     */
    search: (body: api.SearchDocuments, options?: RequestOptions): Promise<api.Hits> =>
      this.transport.send({ method: "POST", path: `${this.path}/documents/search`, body }, options),

    /**
     * Keep a text under a name, in place of any that has it. Only the operator can replace the operator's.
     *
     * Least role: agent.
     */
    put: (body: api.PutDocument, options?: RequestOptions): Promise<api.Document> =>
      this.transport.send({ method: "POST", path: `${this.path}/documents/put`, body }, options),

    /**
     * Take a document out of searches and prompts. Only the operator can delete one that the operator put.
     *
     * Least role: agent.
     */
    delete: (body: api.DeleteDocument, options?: RequestOptions): Promise<void> =>
      this.transport.send({ method: "POST", path: `${this.path}/documents/delete`, body }, options),
  };

  readonly lessons = {
    /**
     * Oldest first: all of them, retired ones included, or those in one state.
     *
     * Least role: reader.
     */
    list: (query: api.LessonsListQuery = {}, options?: RequestOptions): Pages<api.Lesson> =>
      this.transport.pages({ method: "GET", path: `${this.path}/lessons`, query }, options),

    /**
     * In a shared space: what its contributors have learned and it has not adopted.
     *
     * Least role: operator.
     */
    candidates: (options?: RequestOptions): Promise<api.Candidate[]> =>
      this.transport.send({ method: "POST", path: `${this.path}/lessons/candidates` }, options),

    /**
     * Make a candidate a lesson of this shared space.
     *
     * Least role: operator.
     */
    adopt: (body: api.AdoptLesson, options?: RequestOptions): Promise<api.Lesson> =>
      this.transport.send({ method: "POST", path: `${this.path}/lessons/adopt`, body }, options),

    /**
     * A lesson that was merged into another gives that one.
     *
     * Least role: reader.
     */
    get: (id: number, options?: RequestOptions): Promise<api.Lesson> =>
      this.transport.send({ method: "GET", path: `${this.path}/lessons/${segment(id)}` }, options),

    /**
     * Teach a lesson. It starts on probation.
     *
     * Least role: agent.
     */
    add: (body: api.AddLesson, options?: RequestOptions): Promise<api.Lesson> =>
      this.transport.send({ method: "POST", path: `${this.path}/lessons/add`, body }, options),

    /**
     * Put new words in a lesson's place. Only the operator can change one that the operator taught.
     *
     * Least role: agent.
     */
    correct: (body: api.CorrectLesson, options?: RequestOptions): Promise<api.Lesson> =>
      this.transport.send({ method: "POST", path: `${this.path}/lessons/correct`, body }, options),

    /**
     * Stop showing a lesson. Consolidation will not learn it again.
     *
     * Least role: agent.
     */
    retire: (body: api.RetireLesson, options?: RequestOptions): Promise<api.Lesson> =>
      this.transport.send({ method: "POST", path: `${this.path}/lessons/retire`, body }, options),
  };

  readonly tools = {
    /**
     * The memory tools that this key may call, or those named. A reader's key gets the ones that only read.
     *
     * Least role: reader.
     */
    list: (query: api.ToolsListQuery = {}, options?: RequestOptions): Promise<api.Tools> =>
      this.transport.send({ method: "GET", path: `${this.path}/tools`, query }, options),

    /**
     * Run one tool, with the agent's authority. The model's mistakes come back as a result with `is_error`.
     *
     * Least role: reader.
     */
    call: (body: api.CallTool, options?: RequestOptions): Promise<api.ToolResult> =>
      this.transport.send({ method: "POST", path: `${this.path}/tools/call`, body, retry: false }, options),

    /**
     * Run a reply's calls to memory tools, and return their results for `add`. Other calls are left to you.
     *
     * Least role: agent.
     */
    answer: (body: api.AnswerTools, options?: RequestOptions): Promise<Record<string, any>[]> =>
      this.transport.send({ method: "POST", path: `${this.path}/tools/answer`, body, retry: false }, options),
  };

  readonly changesets = {
    /**
     * Newest first. Those that wait for approval are `pending`.
     *
     * Least role: reader.
     */
    list: (query: api.ChangesetsListQuery = {}, options?: RequestOptions): Pages<api.Changeset> =>
      this.transport.pages({ method: "GET", path: `${this.path}/changesets`, query }, options),

    /**
     * What one consolidation or proposal changed, or would.
     *
     * Least role: reader.
     */
    get: (id: number, options?: RequestOptions): Promise<api.Changeset> =>
      this.transport.send({ method: "GET", path: `${this.path}/changesets/${segment(id)}` }, options),

    /**
     * Apply a pending changeset.
     *
     * Least role: operator.
     */
    approve: (body: api.ById, options?: RequestOptions): Promise<api.Changeset> =>
      this.transport.send({ method: "POST", path: `${this.path}/changesets/approve`, body }, options),

    /**
     * Refuse a pending changeset. Its episodes are not read again.
     *
     * Least role: operator.
     */
    reject: (body: api.ById, options?: RequestOptions): Promise<api.Changeset> =>
      this.transport.send({ method: "POST", path: `${this.path}/changesets/reject`, body }, options),
  };

  /**
   * The names of the space's threads. A thread comes into being with its first write.
   *
   * Least role: reader.
   */
  threads(query: api.ThreadsQuery = {}, options?: RequestOptions): Pages<string> {
    return this.transport.pages({ method: "GET", path: `${this.path}/threads`, query }, options);
  }

  /**
   * Say how runs turned out, from -1 to 1, during them or any time after.
   *
   * Least role: agent.
   */
  outcome(body: api.Outcome, options?: RequestOptions): Promise<api.Entry[]> {
    return this.transport.send({ method: "POST", path: `${this.path}/outcome`, body }, options);
  }

  /**
   * A decision, in the state that it has now.
   *
   * Least role: reader.
   */
  decision(id: number, options?: RequestOptions): Promise<api.Decision> {
    return this.transport.send({ method: "GET", path: `${this.path}/decisions/${segment(id)}` }, options);
  }

  /**
   * Close a decision: was its expectation met?
   *
   * Least role: agent.
   */
  resolve(body: api.Resolve, options?: RequestOptions): Promise<api.Decision> {
    return this.transport.send({ method: "POST", path: `${this.path}/resolve`, body }, options);
  }

  /**
   * Find the entries and facts about a subject, and ask to erase them. Nothing goes until `approve`.
   *
   * Least role: agent.
   */
  forget(body: api.Forget, options?: RequestOptions): Promise<api.Forgetting> {
    return this.transport.send({ method: "POST", path: `${this.path}/forget`, body, retry: false }, options);
  }

  /**
   * What waits for `approve`, in any thread or in one.
   *
   * Least role: reader.
   */
  approvals(query: api.ApprovalsQuery = {}, options?: RequestOptions): Pages<api.Entry> {
    return this.transport.pages({ method: "GET", path: `${this.path}/approvals`, query }, options);
  }

  /**
   * Answer a request for approval, once. An app may answer only requests to forget, and without a note.
   *
   * Least role: app.
   */
  approve(body: api.Approve, options?: RequestOptions): Promise<api.Entry> {
    return this.transport.send({ method: "POST", path: `${this.path}/approve`, body }, options);
  }

  /**
   * The alerts that nobody has acknowledged.
   *
   * Least role: reader.
   */
  alerts(query: api.AlertsQuery = {}, options?: RequestOptions): Pages<api.Entry> {
    return this.transport.pages({ method: "GET", path: `${this.path}/alerts`, query }, options);
  }

  /**
   * Close an alert. The note reaches the agent as feedback.
   *
   * Least role: operator.
   */
  acknowledge(body: api.Acknowledge, options?: RequestOptions): Promise<api.Entry> {
    return this.transport.send({ method: "POST", path: `${this.path}/acknowledge`, body }, options);
  }

  /**
   * Keep a note outside any conversation.
   *
   * Least role: agent.
   */
  remember(body: api.Remember, options?: RequestOptions): Promise<api.Entry> {
    return this.transport.send({ method: "POST", path: `${this.path}/remember`, body }, options);
  }

  /**
   * The passages that best answer the query, best first. A POST, to keep the query out of proxies' logs.
   *
   * Least role: reader.
   */
  recall(body: api.Recall, options?: RequestOptions): Promise<api.Hits> {
    return this.transport.send({ method: "POST", path: `${this.path}/recall`, body }, options);
  }

  /**
   * The memory block alone, for a caller that keeps its own history.
   *
   * Least role: reader.
   */
  brief(body: api.Brief, options?: RequestOptions): Promise<api.Briefing> {
    return this.transport.send({ method: "POST", path: `${this.path}/brief`, body }, options);
  }

  /**
   * An entry in full, however it was clipped in a prompt.
   *
   * Least role: reader.
   */
  entry(id: number, options?: RequestOptions): Promise<api.Entry> {
    return this.transport.send({ method: "GET", path: `${this.path}/entries/${segment(id)}` }, options);
  }

  /**
   * The entry's run and how it turned out, or `turns` on each side of it.
   *
   * Least role: reader.
   */
  episode(id: number, query: api.EpisodeQuery = {}, options?: RequestOptions): Promise<api.Episode> {
    return this.transport.send({ method: "GET", path: `${this.path}/entries/${segment(id)}/episode`, query }, options);
  }

  /**
   * It stands for its thread's entries from `first_id` to `last_id`.
   *
   * Least role: reader.
   */
  summary(id: number, options?: RequestOptions): Promise<api.Summary> {
    return this.transport.send({ method: "GET", path: `${this.path}/summaries/${segment(id)}` }, options);
  }

  /**
   * What is known of the space's person, with its sources.
   *
   * Least role: reader.
   */
  profile(options?: RequestOptions): Promise<api.Profile> {
    return this.transport.send({ method: "GET", path: `${this.path}/profile` }, options);
  }

  /**
   * A number's readings, oldest first. With `every`, each point sums up a period.
   *
   * Least role: reader.
   */
  series(query: api.SeriesQuery, options?: RequestOptions): Pages<api.Point> {
    return this.transport.pages({ method: "GET", path: `${this.path}/series`, query }, options);
  }

  /**
   * Each number of the newest observations, with what is usual for it.
   *
   * Least role: reader.
   */
  numbers(query: api.NumbersQuery = {}, options?: RequestOptions): Pages<api.Number> {
    return this.transport.pages({ method: "GET", path: `${this.path}/numbers`, query }, options);
  }

  /**
   * Take in a file or a zip of conversations or notes. The body is the file. Only what is new is added.
   *
   * Least role: agent.
   */
  import(file: Upload, query: api.ImportQuery, options?: RequestOptions): Promise<api.ImportReport> {
    return this.transport.send({ method: "POST", path: `${this.path}/import`, file, query }, options);
  }

  /**
   * Learn from the episodes since the last pass. It answers when the model has, which can take minutes.
   *
   * Least role: operator.
   */
  consolidate(body: api.Consolidate = {}, options?: RequestOptions): Promise<api.Changeset> {
    return this.transport.send({ method: "POST", path: `${this.path}/consolidate`, body }, options);
  }

  /**
   * Take back one changeset, whatever has come since.
   *
   * Least role: operator.
   */
  undo(body: api.ById, options?: RequestOptions): Promise<api.Changeset> {
    return this.transport.send({ method: "POST", path: `${this.path}/undo`, body }, options);
  }

  /**
   * Delete for good, with all that was derived.
   *
   * Least role: app.
   */
  erase(body: api.Erase = {}, options?: RequestOptions): Promise<api.Receipt> {
    return this.transport.send({ method: "POST", path: `${this.path}/erase`, body }, options);
  }

  /**
   * What each tier holds now; and tokens, cost and outcomes by day.
   *
   * Least role: reader.
   */
  stats(query: api.StatsQuery = {}, options?: RequestOptions): Promise<api.Stats> {
    return this.transport.send({ method: "GET", path: `${this.path}/stats`, query }, options);
  }

  /**
   * The space's settings, which `configure` changes.
   *
   * Least role: reader.
   */
  settings(options?: RequestOptions): Promise<api.Settings> {
    return this.transport.send({ method: "GET", path: `${this.path}/settings` }, options);
  }

  /**
   * Change the space's settings, for every process.
   *
   * An app may set only `reads`, `time_zone`, `recent_conversations`, `retention_days`, `mask_credentials` and
   * `many_people`.
   *
   * Least role: app.
   */
  configure(body: api.Configure = {}, options?: RequestOptions): Promise<api.Settings> {
    return this.transport.send({ method: "POST", path: `${this.path}/configure`, body }, options);
  }
}

export class StoreRoutes extends Routes {
  /**
   * The spaces that this key opens and that hold something. A space comes into being with its first write.
   *
   * Least role: reader.
   */
  spaces(query: api.SpacesQuery = {}, options?: RequestOptions): Pages<string> {
    return this.transport.pages({ method: "GET", path: `${this.path}/spaces`, query }, options);
  }
}
