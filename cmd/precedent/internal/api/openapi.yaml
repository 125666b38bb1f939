openapi: 3.1.0
info:
  title: precedent
  version: "1"
  description: >-
    Every answer but this file is an envelope, as the command line prints with
    `-o json`. A request may hold no field or parameter that is not listed here,
    and at most 128 MiB. An answer may gain fields.
security:
  - token: []

paths:
  /v1/status:
    get:
      operationId: getStatus
      summary: Repos, queues, workers and today's spending
      responses:
        "200":
          description: The state of the installation.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Status"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/reviews:
    post:
      operationId: addReview
      summary: Queue a review of a diff or of a pull request
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo]
              oneOf: [{required: [diff]}, {required: [pr]}]
              properties:
                repo: {$ref: "#/components/schemas/Repo"}
                diff: {type: string, description: A unified diff of at most 64 MiB.}
                pr: {type: integer, minimum: 1, description: The number of a pull request.}
                post: {type: boolean, description: "Comment on the pull request, and remember the findings."}
                remember: {type: boolean, description: Remember the findings without posting them.}
                findings: {type: object, description: A linter's SARIF log.}
      responses:
        "202":
          description: Queued. The Location header names the review.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Review"}}}}}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listReviews
      summary: Reviews, newest first, without their precedents
      parameters:
        - {name: repo, in: query, schema: {$ref: "#/components/schemas/Repo"}}
        - {name: before, in: query, schema: {type: integer}, description: The `next` of the page before.}
        - {name: limit, in: query, schema: {type: integer, default: 25, maximum: 200}}
      responses:
        "200":
          description: One page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/ReviewsPage"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/reviews/{id}:
    get:
      operationId: getReview
      summary: A review, as far as it has come
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "200":
          description: The review. If it failed, `ok` is false and `error` says why.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Review"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/recall:
    post:
      operationId: recall
      summary: The precedents of a diff and the rules that it breaks, with no model
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo, diff]
              properties:
                repo: {$ref: "#/components/schemas/Repo"}
                diff: {type: string}
                pr: {type: integer, description: "The diff's pull request, whose own comments are left out."}
                all: {type: boolean, description: "Also list the precedents whose flaw is not back, and the rules that a model would be offered."}
                retrievers: {type: array, items: {type: string}}
      responses:
        "200":
          description: The precedents, best first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Recall"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/search:
    get:
      operationId: searchByQuery
      summary: Search a repo's code index
      parameters:
        - {name: repo, in: query, required: true, schema: {$ref: "#/components/schemas/Repo"}}
        - {name: query, in: query, required: true, schema: {type: string}}
        - {name: mode, in: query, schema: {enum: [hybrid, text, symbol, vector]}}
        - {name: offset, in: query, schema: {type: integer}}
        - {name: limit, in: query, schema: {type: integer, default: 10}}
        - {name: budget, in: query, schema: {type: integer}, description: The tokens that snippets may take.}
      responses:
        "200": {$ref: "#/components/responses/Search"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: search
      summary: Search with a query that is too long for a URL, such as a stack trace
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo, query]
              properties:
                repo: {$ref: "#/components/schemas/Repo"}
                query: {type: string}
                mode: {enum: [hybrid, text, symbol, vector]}
                offset: {type: integer}
                limit: {type: integer, default: 10}
                budget: {type: integer}
                no_fold: {type: boolean, description: Keep every line of a snippet.}
                no_suggestions: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/Search"}
        default: {$ref: "#/components/responses/Error"}

  /v1/history:
    get:
      operationId: searchHistory
      summary: Search what reviewers said, replies included
      parameters:
        - {name: repo, in: query, schema: {$ref: "#/components/schemas/Repo"}, description: "Without it, all repos are searched."}
        - {name: query, in: query, required: true, schema: {type: string}, description: 'Words, a "phrase", @login, #12 or path:207. A thread must have each.'}
        - {name: outcome, in: query, schema: {$ref: "#/components/schemas/Outcome"}}
        - {name: offset, in: query, schema: {type: integer}, description: The `next_offset` of the page before.}
        - {name: limit, in: query, schema: {type: integer, default: 10, maximum: 200}}
      responses:
        "200":
          description: One page, best first. Threads on never-send paths are left out.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/History"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/findings:
    get:
      operationId: listFindings
      summary: What is remembered, with an entry for each time that a finding was raised
      parameters:
        - {name: repo, in: query, schema: {$ref: "#/components/schemas/Repo"}}
        - {name: query, in: query, schema: {type: string}, description: "As for /v1/history, which ranks what it matches."}
        - {name: outcome, in: query, schema: {$ref: "#/components/schemas/Outcome"}}
        - {name: fingerprint, in: query, schema: {type: string}}
        - {name: rule, in: query, schema: {type: string}, description: The id of a rule. Only its sources are listed.}
        - {name: before, in: query, schema: {type: integer}, description: The `next` of the page before.}
        - {name: limit, in: query, schema: {type: integer, default: 25, maximum: 200}}
      responses:
        "200":
          description: One page, the last stored first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/FindingsPage"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/findings/{id}:
    get:
      operationId: getFinding
      summary: One entry, with its replies
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "200": {$ref: "#/components/responses/Thread"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: forgetFinding
      summary: Forget an entry. Only a full backfill brings it back
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "200":
          description: Forgotten.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {required: [id], properties: {id: {type: integer}}}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/findings/{id}/outcome:
    put:
      operationId: setOutcome
      summary: Correct an outcome. No later reply or import changes it
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [outcome]
              properties:
                outcome: {$ref: "#/components/schemas/Outcome"}
                note: {type: string, description: "The fix, or the reason for dismissal. It replaces the old note."}
      responses:
        "200": {$ref: "#/components/responses/Thread"}
        default: {$ref: "#/components/responses/Error"}

  /v1/rules:
    get:
      operationId: listRules
      summary: A repo's rules. The approved come first and the retired last, and otherwise the best first
      parameters:
        - {name: repo, in: query, required: true, schema: {$ref: "#/components/schemas/Repo"}}
        - {name: path, in: query, schema: {type: array, items: {type: string}}, description: Only the rules in use for any of these files. It may be repeated.}
      responses:
        "200":
          description: The rules.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Rules"}}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addRule
      summary: Write down a rule, which starts approved
      description: A pattern that fails its backtest is dropped, and `backtest` says why. The same request again gives the same rule.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo, text]
              properties:
                repo: {$ref: "#/components/schemas/Repo"}
                text: {type: string, description: One sentence of at most 1000 bytes.}
                pattern: {type: string, description: RE2 for an added line that breaks the rule. Empty for none.}
                unless: {type: string, description: RE2 for lines that the pattern passes over.}
                paths: {type: array, items: {type: string}, description: "Globs. With none, it applies to all files."}
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Error"}

  /v1/rules/{id}:
    get:
      operationId: getRule
      summary: One rule
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: repo, in: query, schema: {$ref: "#/components/schemas/Repo"}, description: Needed only if an import has put the id in several repos.}
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: editRule
      summary: Change the given fields of a rule. Learning then leaves it alone
      description: A new pattern drops the old `unless`. If it fails its backtest, the answer is 400 and the rule is unchanged.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: repo, in: query, schema: {$ref: "#/components/schemas/Repo"}, description: Needed only if an import has put the id in several repos.}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              minProperties: 1
              properties:
                text: {type: string, description: One sentence of at most 1000 bytes.}
                pattern: {type: string, description: RE2 for an added line that breaks the rule. Empty for none.}
                unless: {type: string, description: RE2 for lines that the pattern passes over.}
                paths: {type: array, items: {type: string}, description: "Globs. With none, it applies to all files."}
                status: {$ref: "#/components/schemas/RuleStatus"}
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Error"}

  /v1/rules/{id}/approve:
    post:
      operationId: approveRule
      summary: Have a rule make a finding wherever its pattern matches
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: repo, in: query, schema: {$ref: "#/components/schemas/Repo"}, description: Needed only if an import has put the id in several repos.}
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Error"}

  /v1/rules/{id}/retire:
    post:
      operationId: retireRule
      summary: Stop using a rule, and never learn it again
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: repo, in: query, schema: {$ref: "#/components/schemas/Repo"}, description: Needed only if an import has put the id in several repos.}
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Error"}

  /v1/learn:
    post:
      operationId: learnRules
      summary: Queue a task that judges a repo's threads and learns its rules
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo]
              properties:
                repo: {$ref: "#/components/schemas/Repo"}
                dry_run: {type: boolean, description: "Count threads, tokens and cost, and send and store nothing."}
      responses:
        "200":
          description: The estimate of a dry run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/LearningEstimate"}}}}}
        "202":
          description: Queued. The Location header names the task, whose `progress` will hold the counts.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {required: [task], properties: {task: {$ref: "#/components/schemas/TaskState"}}}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/insights:
    get:
      operationId: getInsights
      summary: What became of precedent's findings, the points raised most often, and outcomes by month
      parameters:
        - {name: repo, in: query, schema: {$ref: "#/components/schemas/Repo"}}
      responses:
        "200":
          description: The summary of one repo, or of all.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Insights"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/backfill:
    post:
      operationId: backfill
      summary: Queue an import of a repo's review comments from its forge
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo]
              properties:
                repo: {$ref: "#/components/schemas/Repo"}
                full: {type: boolean, description: "Read everything again, and let back in what was purged or forgotten."}
      responses:
        "202": {$ref: "#/components/responses/Backfill"}
        default: {$ref: "#/components/responses/Error"}

  /v1/backfill/file:
    post:
      operationId: backfillFile
      summary: Queue an import of the history file that is the body
      description: An analyser's results must quote their code, as the server reads no checkout.
      parameters:
        - {name: repo, in: query, schema: {$ref: "#/components/schemas/Repo"}}
        - {name: dates, in: query, schema: {enum: [dmy, mdy]}, description: The order of a date such as 01/02/2024.}
      requestBody:
        required: true
        content: {application/octet-stream: {}}
      responses:
        "202": {$ref: "#/components/responses/Backfill"}
        default: {$ref: "#/components/responses/Error"}

  /v1/purge:
    post:
      operationId: purge
      summary: Delete for good what is stored of one repo
      description: A filter that is blank or null is refused, not ignored.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo]
              properties:
                repo: {$ref: "#/components/schemas/Repo"}
                confirm: {type: string, description: The repo's name again. Only a dry run may leave it out.}
                older_than: {type: string, examples: [365d]}
                author: {type: string}
                dry_run: {type: boolean, description: "Count, and delete nothing."}
      responses:
        "200":
          description: The counts of a dry run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Purge"}}}}}
        "202":
          description: Queued. The Location header names the task, whose `progress` will hold the counts.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Purge"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/tasks/{id}:
    get:
      operationId: getTask
      summary: The state of a backfill, a purge or the learning of rules
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "200":
          description: The task. If it failed, `ok` is false and `error` says why.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Task"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs:
    get:
      operationId: listJobs
      summary: The reviews and tasks that are unfinished, or failed in the last 14 days
      parameters:
        - {name: repo, in: query, schema: {type: string}}
      responses:
        "200":
          description: The newest 500. `more` says that there are older ones.
          content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Jobs"}}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/{id}:
    get:
      operationId: getJob
      summary: The state of one job
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: review-8}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/{id}/cancel:
    post:
      operationId: cancelJob
      summary: Stop a job. It then counts as failed, with the code `cancelled`
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: review-8}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/{id}/retry:
    post:
      operationId: retryJob
      summary: Have a failed, cancelled or waiting job go on now
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: review-8}
      responses:
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The server's PRECEDENT_API_TOKEN.}

  responses:
    Error:
      description: The request failed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {ok: {const: false}, error: {type: object}}}}}
    Job:
      description: The job as it now stands.
      content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Job"}}}}}
    Search:
      description: One page of results. The server looks at no working tree, so staleness is unknown.
      content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Search"}}}}}
    Thread:
      description: The entry.
      content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Thread"}}}}}
    Rule:
      description: The rule as it now stands.
      content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Rule"}}}}}
    Backfill:
      description: Queued, as a task for each repo. A task's `progress` holds its counts and the rows that it skipped.
      content: {application/json: {schema: {$ref: "#/components/schemas/Envelope", properties: {data: {$ref: "#/components/schemas/Backfill"}}}}}

  schemas:
    Envelope:
      type: object
      required: [ok, api_version, kind, data, error]
      properties:
        ok: {type: boolean}
        api_version: {const: precedent.cli/v1}
        kind: {type: string}
        data: {type: [object, "null"]}
        error: {$ref: "#/components/schemas/Error"}
    Error:
      type: [object, "null"]
      required: [code, message, hint, retryable]
      properties: {code: {type: string}, message: {type: string}, hint: {type: string}, retryable: {type: boolean}}
    Repo: {type: string, description: "owner/name on GitHub, or a forge's name and then the path there.", examples: [acme/shop, work/platform/billing/api]}
    Outcome: {enum: [accepted, dismissed, unknown]}
    Lines:
      type: object
      required: [line, end_line]
      properties: {line: {type: integer}, end_line: {type: integer}}
    Finding:
      $ref: "#/components/schemas/Lines"
      required: [file, severity, category, title, rationale, quoted_code, suggested_patch, fingerprint]
      properties:
        file: {type: string}
        severity: {enum: ["", info, low, medium, high, critical], description: A person's comment has none.}
        category: {type: string}
        title: {type: string}
        rationale: {type: string}
        quoted_code: {type: string}
        suggested_patch: {type: string}
        fingerprint: {type: string}
        precedents: {type: array, items: {type: string}, description: "In a review, the source ids of the precedents that it rests on."}
        rules: {type: array, items: {type: string}, description: "In a review, the ids of the rules that it rests on."}
    Source:
      type: object
      required: [source_id, url, pr, author, outcome, outcome_note, times_raised]
      properties:
        source_id: {type: string}
        url: {type: string}
        pr: {type: integer, description: 0 for none.}
        author: {type: string}
        outcome: {$ref: "#/components/schemas/Outcome"}
        outcome_note: {type: string}
        times_raised: {type: integer, description: It counts pull requests.}
    Precedent:
      $ref: "#/components/schemas/Source"
      required: [file, quoted_code, rationale, score, confidence, reason, matched]
      properties:
        file: {type: string}
        quoted_code: {type: string}
        rationale: {type: string}
        score: {type: number}
        confidence: {type: number, minimum: 0, maximum: 1}
        reason: {type: string}
        matched: {$ref: "#/components/schemas/Matched"}
        source_ids: {type: [array, "null"], items: {type: string}, description: All the threads that were folded into it.}
        flaw_is_back: {type: boolean, description: "The change repeats the mistake, undoes its fix, or changes code that was kept on purpose."}
        applies: {type: boolean, description: A finding of the review rests on it.}
    Matched:
      type: array
      items: {$ref: "#/components/schemas/Lines", required: [file, code], properties: {file: {type: string}, code: {type: string}}}
    RuleStatus: {enum: [proposed, approved, retired]}
    Rule:
      type: object
      required: [id, repo, text, status, do_not_raise, source_ids, links, pull_requests, times_raised, paths, pattern, unless, backtest, should_retire, matched]
      properties:
        id: {type: string}
        repo: {$ref: "#/components/schemas/Repo"}
        text: {type: string}
        status: {$ref: "#/components/schemas/RuleStatus"}
        worded_by: {enum: [comment, summary, model, person]}
        do_not_raise: {type: boolean, description: It is a point that the team keeps dismissing.}
        reason: {type: string, description: Why the team dismisses it.}
        quote: {type: string, description: How one of its threads put it.}
        example: {type: string, description: A line that the thread flagged.}
        source_ids: {type: array, items: {type: string}}
        links: {type: array, items: {type: string}, description: To the first few sources.}
        pull_requests: {type: array, items: {type: integer}}
        times_raised: {type: integer}
        paths: {type: array, items: {type: string}}
        pattern: {type: string}
        unless: {type: string}
        backtest:
          description: Of the pattern, or of the last one that was tried and dropped.
          type: [object, "null"]
          required: [pattern, passed, sources, flagged, fixes, fixes_matched, lines, hits, indexed]
          properties:
            pattern: {type: string}
            passed: {type: boolean}
            why: {type: string, description: What it failed on.}
            sources: {type: integer}
            flagged: {type: integer, description: The sources whose flagged lines it matches.}
            fixes: {type: integer}
            fixes_matched: {type: integer}
            lines: {type: integer, description: "Of merged code: the code index if `indexed`, and otherwise what threads quote."}
            hits: {type: integer}
            indexed: {type: boolean}
        findings_accepted: {type: integer}
        findings_dismissed: {type: integer}
        should_retire: {type: boolean, description: The team keeps dismissing its findings.}
        matched: {$ref: "#/components/schemas/Matched", description: "In a review or a recall, the lines that break it."}
        applies: {type: boolean, description: A finding of the review rests on it.}
    Rules:
      required: [rules]
      properties:
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
    LearningEstimate:
      required: [threads, to_distil, calls, input_tokens, output_tokens, usd, max_usd_per_day]
      properties:
        threads: {type: integer}
        to_distil: {type: integer}
        calls: {type: integer}
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        usd: {type: number}
        max_usd_per_day: {type: number}
    Thread:
      allOf: [{$ref: "#/components/schemas/Finding"}, {$ref: "#/components/schemas/Source"}]
      required: [id, repo, replies]
      properties:
        id: {type: integer}
        repo: {$ref: "#/components/schemas/Repo"}
        replies:
          type: array
          items: {required: [author, body], properties: {author: {type: string}, body: {type: string}}}
    FindingsPage:
      required: [findings, next]
      properties:
        findings: {type: array, items: {$ref: "#/components/schemas/Thread"}}
        next: {type: integer, description: 0 on the last page.}
    History:
      required: [query, threads, total, next_offset]
      properties:
        query: {type: string}
        threads:
          type: array
          items:
            $ref: "#/components/schemas/Thread"
            required: [score, excerpts]
            properties:
              score: {type: number, description: It compares only the threads of one search.}
              excerpts:
                description: "One from the opening comment, and then those that show the rest of the query."
                type: array
                items:
                  required: [in, author, text, words]
                  properties:
                    in: {enum: [comment, reply, note, code, suggestion]}
                    author: {type: string}
                    text: {type: string}
                    words: {type: array, items: {type: string}, description: The parts of the text that match.}
        total: {type: integer}
        next_offset: {type: integer, description: 0 on the last page.}
    Reception:
      required: [posted, acted_on, dismissed, undecided, acted_on_share]
      properties:
        posted: {type: integer, description: The sum of the next three.}
        acted_on: {type: integer, description: "Accepted, or its code was changed on the pull request and it was not dismissed."}
        dismissed: {type: integer}
        undecided: {type: integer}
        acted_on_share: {type: [number, "null"], description: Of those posted.}
    Insights:
      required: [most_raised, rules, months, own_findings]
      properties:
        own_findings:
          description: "The findings that precedent posted, by repo and by the month in which each was first posted."
          type: array
          items:
            required: [repo, month, with_memory, without_memory]
            properties:
              repo: {$ref: "#/components/schemas/Repo"}
              month: {type: string}
              with_memory: {$ref: "#/components/schemas/Reception", description: Those that rested on a precedent or a rule.}
              without_memory: {$ref: "#/components/schemas/Reception"}
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}, description: The 20 in use with the highest `times_raised`.}
        most_raised: {type: array, items: {$ref: "#/components/schemas/Thread"}}
        months:
          type: array
          items:
            required: [month, accepted, dismissed, unknown]
            properties: {month: {type: string}, accepted: {type: integer}, dismissed: {type: integer}, unknown: {type: integer}}
    Review:
      description: It is clean only if it is done, a model or a linter ran, and it has no findings.
      required: [id, repo, pr, status, error, url, summary, findings, refuted, fixed, precedents, files, stats, notices]
      properties:
        id: {type: integer}
        repo: {$ref: "#/components/schemas/Repo"}
        pr: {type: integer}
        status: {enum: [queued, running, done, failed]}
        error: {$ref: "#/components/schemas/Error"}
        url: {type: string, description: Of the posted summary.}
        summary: {type: string}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        unplaced: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: Findings that no line could be found for.}
        refuted:
          description: The model's findings that a second call showed to be wrong. They are not posted.
          type: array
          items: {$ref: "#/components/schemas/Finding", required: [reason], properties: {reason: {type: string}}}
        dismissed: {type: array, items: {type: string}, description: The fingerprints of the findings that the team has turned down on this pull request.}
        notices: {type: array, items: {type: string}, description: Short lines on what the review lacked or left out.}
        fixed: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        precedents: {type: array, items: {$ref: "#/components/schemas/Precedent"}}
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}, description: "Those that matched, or that a finding rests on."}
        files:
          type: array
          items:
            required: [path, status, reason]
            properties: {path: {type: string}, status: {enum: [reviewed, skipped, failed]}, reason: {type: string}}
        stats:
          required: [model, linter, semantic_recall, semantic_write]
          properties:
            model: {type: string, description: Empty when no model ran.}
            linter: {type: boolean}
            refuted: {type: integer}
            below_floor: {type: integer, description: Findings that are less severe than the team's min_severity.}
            unread: {type: integer, description: "Files for which the forge gave no diff. Above 0, the review is incomplete."}
            unshown: {type: integer, description: Precedents and matched rules for which there was no room.}
            semantic_recall: {enum: [injected, no_matches, empty_change, error, "off"]}
            semantic_write: {type: string, description: "queued, upserted=N, error or off."}
    ReviewsPage:
      required: [reviews, next]
      properties:
        reviews: {type: array, items: {$ref: "#/components/schemas/Review"}}
        next: {type: integer, description: 0 on the last page.}
    Recall:
      required: [status, precedents]
      properties:
        status: {enum: [injected, no_matches, empty_change]}
        precedents: {type: array, items: {$ref: "#/components/schemas/Precedent"}}
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        unshown: {type: integer, description: Precedents and matched rules for which there was no room. `all` lists them.}
    Search:
      required: [query, intent, confidence, index, results]
      properties:
        query: {type: string}
        intent: {type: string}
        confidence: {enum: [low, medium, high]}
        index: {required: [exists, commit], properties: {exists: {type: boolean}, commit: {type: string}}}
        results:
          type: array
          items:
            $ref: "#/components/schemas/Lines"
            required: [path, score, reason, snippet]
            properties: {path: {type: string}, score: {type: number}, reason: {type: string}, snippet: {type: string}}
    TaskState:
      required: [id, repo, status]
      properties:
        id: {type: integer}
        repo: {$ref: "#/components/schemas/Repo"}
        status: {enum: [queued, running, paused, done, failed]}
    Task:
      $ref: "#/components/schemas/TaskState"
      required: [kind, progress, error]
      properties: {kind: {type: string}, progress: {type: object}, error: {$ref: "#/components/schemas/Error"}}
    Backfill:
      properties:
        tasks: {type: array, items: {$ref: "#/components/schemas/TaskState"}}
    Job:
      required: [id, kind, repo, pr, status, error, next_try, can_retry, created_at]
      properties:
        id: {type: string, description: "`review-` or `task-`, and then the id of that."}
        kind: {type: string}
        repo: {type: string}
        pr: {type: integer}
        status: {enum: [queued, running, paused, done, failed]}
        error: {$ref: "#/components/schemas/Error"}
        next_try: {type: [string, "null"], format: date-time}
        can_retry: {type: boolean}
        queue_paused: {type: boolean, description: It waits in a queue that someone has paused.}
        created_at: {type: string, format: date-time}
    Jobs:
      required: [jobs, more]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        more: {type: boolean}
    Purge:
      required: [dry_run, findings, threads, vectors, reviews, tasks, undo]
      properties:
        dry_run: {type: boolean}
        findings: {type: integer}
        threads: {type: integer}
        vectors: {type: integer}
        reviews: {type: integer}
        tasks: {type: array, items: {$ref: "#/components/schemas/TaskState"}}
        undo: {type: string}
    Status:
      required: [repos, queues, workers, spend]
      properties:
        repos:
          type: array
          items:
            required: [name, findings, vectors, tasks, last_error]
            properties:
              name: {$ref: "#/components/schemas/Repo"}
              findings: {type: integer}
              vectors: {type: integer}
              tasks: {type: array, items: {$ref: "#/components/schemas/Task"}}
              last_error: {$ref: "#/components/schemas/Error"}
        queues:
          type: array
          items:
            required: [name, waiting, deferred, running]
            properties: {name: {type: string}, waiting: {type: integer}, deferred: {type: integer}, running: {type: integer}}
        workers: {type: array, items: {required: [id, queues], properties: {id: {type: string}, queues: {type: array, items: {type: string}}}}}
        paused_queues: {type: array, items: {type: string}}
        spend:
          type: array
          items:
            required: [purpose, usd, uncertain]
            properties:
              purpose: {type: string}
              usd: {type: number, description: "What counts towards the ceiling, its uncertain part included."}
              uncertain:
                description: The upper bounds of the calls for which no provider reported usage.
                required: [tokens, usd]
                properties: {tokens: {type: integer}, usd: {type: number}}
