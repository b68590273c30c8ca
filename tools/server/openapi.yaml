openapi: 3.1.0
info:
  title: Cistern server
  version: "1"
  description: |
    Reads Cistern tables by key, and publishes and rolls back their versions. The manual is docs/server.md.

    In JSON, integers are exact numbers of up to 64 bits, decimals are strings, binary is base64, dates and timestamps
    are RFC 3339, and NaN and the infinities are strings. A request may give any scalar as a string.

    Every reply has an X-Request-Id, which the log has too. It is the request's own, if that has up to 128 letters, digits
    and -_.:/+=, or else a random one. To a token that does not read a table, the server has no such table.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: /
# A server with only admin tokens lets anyone read.
security:
  - {}
  - readToken: []
  - adminToken: []

paths:
  /healthz:
    get:
      operationId: health
      summary: Whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      operationId: readiness
      summary: Whether to send this server requests
      description: It fails until each table of the start has been tried, while none or a required one is not open, at first while a mirror that it waits for fills, and during shutdown.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      description: They name every table, so a token for only some tables gets a 403.
      responses:
        "200":
          description: The metrics.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: openAPI
      summary: This file
      security: []
      responses:
        "200":
          description: The file.
          content: {application/yaml: {}}
        default: {$ref: "#/components/responses/Error"}
  /reload:
    post:
      operationId: reload
      summary: Read the tables, groups, tokens and certificate again, as at SIGHUP
      description: It replies once they are in force. A refusal is a 400 that gives the cause and the place, and changes nothing.
      security: [{adminToken: []}]
      responses:
        "200":
          description: The names of the tables that it affected.
          content:
            application/json:
              schema:
                type: object
                required: [added, removed, changed, not_open]
                properties:
                  added: {type: array, items: {type: string}}
                  removed: {type: array, items: {type: string}}
                  changed: {type: array, items: {type: string}, description: "They, or others of their group, have another url, version or group."}
                  not_open: {type: array, items: {type: string}, description: They are tried again. None was being served before.}
        default: {$ref: "#/components/responses/Error"}
  /groups:
    get:
      operationId: listGroups
      summary: The edition that each group serves, and which of its tables lag
      responses:
        "200":
          description: The groups that the token reads, in the configured order.
          content:
            application/json:
              schema:
                type: object
                required: [groups]
                properties:
                  groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
        default: {$ref: "#/components/responses/Error"}
  /tables:
    get:
      operationId: listTables
      summary: Each table's state and, if it is open, the commit that it serves
      responses:
        "200":
          description: The tables that the token reads, in the configured order.
          content:
            application/json:
              schema:
                type: object
                required: [tables]
                properties:
                  tables: {type: array, items: {$ref: "#/components/schemas/TableStatus"}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}:
    get:
      operationId: describeTable
      summary: A table's state, version, schema, layers and counters
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/version"
      responses:
        "200":
          description: The table. One that is not open has only its state and problem.
          headers: {Cistern-Version: {$ref: "#/components/headers/Version"}, Cistern-Edition: {$ref: "#/components/headers/Edition"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/get:
    parameters:
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/version"
      - $ref: "#/components/parameters/columns"
      - $ref: "#/components/parameters/int64"
    get:
      operationId: get
      summary: The row with a key
      parameters:
        - $ref: "#/components/parameters/key"
      responses:
        "200":
          description: The row. An absent key is a 404 with the code no_row.
          headers: {Cistern-Version: {$ref: "#/components/headers/Version"}, Cistern-Edition: {$ref: "#/components/headers/Edition"}}
          content:
            application/json: {schema: {$ref: "#/components/schemas/Row"}}
            application/vnd.apache.arrow.stream: {}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: getBatch
      summary: The rows of many keys, in the order asked
      description: An absent key is a null in JSON. In Arrow it is a row of nulls, and a last column, _found, is false.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [keys]
              properties:
                keys: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Key"}}
                columns: {$ref: "#/components/schemas/Columns"}
          application/vnd.cistern.blocks: {}
      responses:
        "200": {$ref: "#/components/responses/Rows"}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/scan.csv:
    get:
      operationId: scanAsCSV
      summary: A scan as CSV, whatever the Accept
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/prefixes"
        - $ref: "#/components/parameters/start"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/end"
        - $ref: "#/components/parameters/through"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/reverse"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/limit_each"
        - $ref: "#/components/parameters/exact_csv"
      responses:
        "200":
          description: The file. After a failure part-way, it ends with CUT SHORT and the error, and the connection is cut.
          headers: {Cistern-Version: {$ref: "#/components/headers/Version"}, Cistern-Edition: {$ref: "#/components/headers/Edition"}}
          content: {text/csv: {}}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/scan.parquet:
    get:
      operationId: scanAsParquet
      summary: A scan as Parquet, whatever the Accept
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/prefixes"
        - $ref: "#/components/parameters/start"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/end"
        - $ref: "#/components/parameters/through"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/reverse"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/limit_each"
      responses:
        "200":
          description: The file. After a failure part-way, it ends with CUT SHORT and the error, and the connection is cut.
          headers: {Cistern-Version: {$ref: "#/components/headers/Version"}, Cistern-Edition: {$ref: "#/components/headers/Edition"}}
          content: {application/vnd.apache.parquet: {}}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/scan:
    get:
      operationId: scanByURL
      summary: The rows that the parameters select
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/prefixes"
        - $ref: "#/components/parameters/start"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/end"
        - $ref: "#/components/parameters/through"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/reverse"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/limit_each"
        - $ref: "#/components/parameters/int64"
        - $ref: "#/components/parameters/exact_csv"
      responses:
        "200": {$ref: "#/components/responses/Rows"}
        "206": {$ref: "#/components/responses/Part"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: scan
      summary: The rows of each prefix or query in turn, in key order or its reverse
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/int64"
        - $ref: "#/components/parameters/exact_csv"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                prefixes:
                  description: Values for the first key columns. With neither this nor queries, the whole table is scanned.
                  type: array
                  maxItems: 10000
                  items: {$ref: "#/components/schemas/Key"}
                start: {$ref: "#/components/schemas/Start"}
                after: {$ref: "#/components/schemas/After"}
                end: {$ref: "#/components/schemas/End"}
                through: {$ref: "#/components/schemas/Through"}
                queries:
                  description: Prefixes that each have their own bounds. It cannot go with prefixes, start, after, end or through.
                  type: array
                  maxItems: 10000
                  items: {$ref: "#/components/schemas/Query"}
                where: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Condition"}}
                columns: {$ref: "#/components/schemas/Columns"}
                reverse: {type: boolean, description: Descending key order within each prefix or query.}
                limit_each: {type: integer, minimum: 0, description: "The most rows for each prefix or query, of those that meet the conditions."}
                limit: {type: integer, minimum: 0, description: The most rows in all.}
          application/vnd.cistern.blocks: {}
      responses:
        "200": {$ref: "#/components/responses/Rows"}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/explain:
    get:
      operationId: explain
      summary: How a key is looked up
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/int64"
      responses:
        "200":
          description: What `cistern explain --json` prints, whether or not the key has a row.
          headers: {Cistern-Version: {$ref: "#/components/headers/Version"}, Cistern-Edition: {$ref: "#/components/headers/Edition"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/metadata/{object}:
    get:
      operationId: metadata
      summary: For the Go client, the pointer to the served version, a manifest or a range index
      parameters:
        - {name: table, in: path, required: true, schema: {type: string}}
        - {name: object, in: path, required: true, description: "Its name in SPEC.md, slashes and all.", schema: {type: string}}
        - {name: fresh, in: query, description: Poll for a new version first., schema: {type: boolean}}
        - {name: strict, in: query, description: Fail if the last poll did., schema: {type: boolean}}
        - {name: latest, in: query, description: "For a table of a group, point to its current version, served or not.", schema: {type: boolean}}
      responses:
        "200":
          description: The object.
          content: {application/octet-stream: {}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/publish:
    post:
      operationId: publish
      summary: Make a staged write the next version
      description: Publishing a write again changes nothing. No waiver passes a hold.
      security: [{adminToken: []}]
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/request"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [write_id]
              properties:
                write_id: {type: string, minLength: 1}
                force: {type: boolean, description: Even if a guard takes the rebuild for a mistake.}
                discard_newer: {type: boolean, description: Even if the rows have changed since the write began.}
                from: {type: integer, minimum: 1, description: "Whatever is waived, a rebuild is refused if the rows have changed since this version."}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/NotChanged"}
  /tables/{table}/rollback:
    post:
      operationId: rollback
      summary: Serve an earlier version's rows again
      security: [{adminToken: []}]
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/request"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [from]
              properties:
                from: {type: integer, minimum: 1, description: It is refused if the rows have changed since this version.}
                to: {type: [integer, string], minimum: 1, description: A number or edition=NAME. The default is what was served before the current rows first were.}
                hold: {type: boolean, description: Hold the table in the same commit.}
                hold_from: {type: integer, minimum: 1, description: "As hold, but refused if that would undo a release since this version."}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/NotChanged"}
  /tables/{table}/hold:
    post:
      operationId: hold
      summary: Stop the rows from changing, except by a rollback
      security: [{adminToken: []}]
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/request"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                from: {type: integer, minimum: 1, description: It is refused if it would undo a release since this version.}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/NotChanged"}
  /tables/{table}/release:
    post:
      operationId: release
      summary: End a hold
      security: [{adminToken: []}]
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/request"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                from: {type: integer, minimum: 1, description: It is refused if the table has been held anew or rolled back since this version.}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/NotChanged"}
  /tables/{table}/refresh:
    post:
      operationId: refresh
      summary: Open the table, or look for a new version, now
      security: [{adminToken: []}]
      parameters:
        - $ref: "#/components/parameters/table"
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/NotChanged"}
  /tables/{table}/warm:
    post:
      operationId: warm
      summary: Start loading a version into Redis and the cache directory, or a directory's into the page cache
      security: [{adminToken: []}]
      parameters:
        - $ref: "#/components/parameters/table"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                version: {type: [integer, string], description: As the version parameter. The default is the current version; or the served one if the table is pinned or in a group.}
                indexes: {type: boolean, description: Only the indexes and filters.}
      responses:
        "202": {$ref: "#/components/responses/JobStarted"}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/evict:
    post:
      operationId: evict
      summary: Start removing the table's entries from Redis
      security: [{adminToken: []}]
      parameters:
        - $ref: "#/components/parameters/table"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [scope]
              properties:
                scope: {enum: [all, retired, idle], description: Retired entries are of writes that are neither served nor staged.}
                idle_seconds: {type: integer, minimum: 1, maximum: 2147483647, description: With the scope idle and no other.}
      responses:
        "202": {$ref: "#/components/responses/JobStarted"}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/jobs:
    get:
      operationId: listJobs
      summary: The table's last 10 jobs on this server
      parameters:
        - $ref: "#/components/parameters/table"
      responses:
        "200":
          description: The jobs, newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Jobs"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/jobs/{job}:
    get:
      operationId: describeJob
      summary: A job's progress
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/job"
        - {name: wait, in: query, description: Seconds to wait for it to end., schema: {type: integer, minimum: 1, maximum: 20}}
      responses:
        "200":
          description: The job.
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/jobs/{job}/cancel:
    post:
      operationId: cancelJob
      summary: Stop a job
      security: [{adminToken: []}]
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/job"
      responses:
        "200":
          description: The job, once it has ended.
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/history:
    get:
      operationId: history
      summary: A page of the retained commits
      parameters:
        - $ref: "#/components/parameters/table"
        - {name: before, in: query, description: Only earlier versions., schema: {type: integer, minimum: 1}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 25}}
      responses:
        "200":
          description: The page, newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/staged:
    get:
      operationId: staged
      summary: Up to 100 staged writes, of those begun in the last 500 versions
      parameters:
        - $ref: "#/components/parameters/table"
      responses:
        "200":
          description: The writes, newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Staged"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/diff:
    get:
      operationId: diff
      summary: How two versions' columns, key and size differ
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200":
          description: What `cistern diff --json` prints.
          content: {application/json: {schema: {$ref: "#/components/schemas/Difference"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/diff/rows:
    get:
      operationId: diffRows
      summary: The first 100 keys whose rows differ, or those found in 5 seconds
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
      responses:
        "200":
          description: The keys, in order.
          content: {application/json: {schema: {$ref: "#/components/schemas/RowChanges"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/partitions:
    get:
      operationId: partitions
      summary: The sizes of a layer's partitions
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/version"
        - {name: layer, in: query, description: Its write id. The default is the largest., schema: {type: string, minLength: 1}}
      responses:
        "200":
          description: The sizes.
          content: {application/json: {schema: {$ref: "#/components/schemas/Partitions"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/lookup:
    get:
      operationId: lookUp
      summary: How a key is looked up, and its row as text to show
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/key"
      responses:
        "200":
          description: The explanation, whether or not the key has a row.
          content: {application/json: {schema: {$ref: "#/components/schemas/Lookup"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/tiers:
    get:
      operationId: tiers
      summary: Each tier's counters and latency over recent time
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/window"
      responses:
        "200":
          description: The window, in 60 steps.
          content: {application/json: {schema: {$ref: "#/components/schemas/Tiers"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/heat:
    get:
      operationId: heat
      summary: Reads over the key range and recent time
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/window"
      responses:
        "200":
          description: The window, in 60 steps of 48 bins.
          content: {application/json: {schema: {$ref: "#/components/schemas/Heat"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/redis:
    get:
      operationId: surveyRedis
      summary: How much of the table Redis has, by time since it was last read
      parameters:
        - $ref: "#/components/parameters/table"
      responses:
        "200":
          description: A count, or an estimate from a sample.
          content: {application/json: {schema: {$ref: "#/components/schemas/RedisSurvey"}}}
        default: {$ref: "#/components/responses/Error"}
  /:
    get:
      operationId: page
      summary: The admin UI
      security: []
      responses:
        "200":
          description: The page, which holds nothing of any table.
          content: {text/html: {}}
        default: {$ref: "#/components/responses/Error"}
  /ui/{file}:
    get:
      operationId: pageFile
      summary: A script, style sheet or picture of the admin UI
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The file.
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    readToken: {type: http, scheme: bearer, description: "The server's CISTERN_READ_TOKEN, or a named token for some tables or for the metrics."}
    adminToken: {type: http, scheme: bearer, description: "The server's CISTERN_ADMIN_TOKEN, or a named token with admin."}

  parameters:
    table: {name: table, in: path, required: true, schema: {type: string}}
    version:
      name: version
      in: query
      description: A retained version's number, edition=NAME, or a staged write's id. By default, the version being served.
      schema: {type: string, minLength: 1}
    columns:
      name: columns
      in: query
      description: The columns to return, as a line of CSV. By default, all.
      schema: {type: string, minLength: 1}
    key:
      name: key
      in: query
      required: true
      description: One for each key column, in order.
      explode: true
      schema: {type: array, minItems: 1, items: {type: string}}
    prefix:
      name: prefix
      in: query
      description: One prefix, with a value for each of the first key columns.
      explode: true
      schema: {type: array, items: {type: string}}
    prefixes:
      name: prefixes
      in: query
      description: In place of prefix, a JSON array of prefixes.
      schema: {type: string, minLength: 1}
    start:
      name: start
      in: query
      description: A lower bound that is included, with a value for each of some key columns after the prefix.
      explode: true
      schema: {type: array, items: {type: string}}
    after:
      name: after
      in: query
      description: A lower bound that is excluded, with a value for each of some key columns after the prefix.
      explode: true
      schema: {type: array, items: {type: string}}
    end:
      name: end
      in: query
      description: An upper bound that is excluded, with a value for each of some key columns after the prefix.
      explode: true
      schema: {type: array, items: {type: string}}
    through:
      name: through
      in: query
      description: An upper bound that is included, with a value for each of some key columns after the prefix.
      explode: true
      schema: {type: array, items: {type: string}}
    where:
      name: where
      in: query
      description: Conditions that must all hold, as on the command line, such as "lanes<4", "name in A,B" or "name is null".
      explode: true
      schema: {type: array, items: {type: string}}
    reverse:
      name: reverse
      in: query
      description: Descending key order within each prefix.
      schema: {type: boolean, default: false}
    limit:
      name: limit
      in: query
      description: The most rows in all.
      schema: {type: integer, minimum: 0}
    limit_each:
      name: limit_each
      in: query
      description: The most rows for each prefix, of those that meet the conditions.
      schema: {type: integer, minimum: 0}
    int64:
      name: int64
      in: query
      description: How JSON spells int64 and uint64 values, at any depth.
      schema: {enum: [number, string], default: number}
    exact_csv:
      name: exact_csv
      in: query
      description: Puts no apostrophe before text that a spreadsheet would run.
      schema: {type: boolean, default: false}
    request: {name: Cistern-Request, in: header, description: A unique id. A second request with it gets commit_unknown., schema: {type: string}}
    job: {name: job, in: path, required: true, schema: {type: string}}
    window: {name: window, in: query, schema: {enum: [2m, 10m, 1h], default: 2m}}
    from:
      name: from
      in: query
      description: A version or a staged write. By default, the version whose rows the other replaced or would replace.
      schema: {type: string, minLength: 1}
    to:
      name: to
      in: query
      description: A version or a staged write. By default, the commit that made the current rows.
      schema: {type: string, minLength: 1}

  headers:
    Version:
      description: The one version that the reply came from, as the version parameter takes it.
      schema: {type: string}
    Edition:
      description: That version's edition, if it has one. The version parameter takes it after "edition=".
      schema: {type: string}

  responses:
    Healthy:
      description: It does.
      content: {application/json: {schema: {type: object, properties: {status: {type: string}}}}}
    Error:
      description: A failure. A 429 has Retry-After.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Rows:
      description: |
        Streamed rows. A batch is JSON by default, and a scan JSON Lines. After a failure part-way, the body ends with
        bytes that do not parse, and the connection is cut. Cistern blocks are the Go client's, for a request in that type.
        Only scans give CSV or Parquet.
      headers: {Cistern-Version: {$ref: "#/components/headers/Version"}, Cistern-Edition: {$ref: "#/components/headers/Edition"}}
      content:
        application/json:
          schema:
            type: object
            required: [rows]
            properties:
              rows: {type: array, items: {oneOf: [{$ref: "#/components/schemas/Row"}, {type: "null"}]}}
        application/x-ndjson: {}
        application/jsonl: {}
        application/vnd.apache.arrow.stream: {}
        text/csv: {}
        application/vnd.apache.parquet: {}
        application/vnd.cistern.blocks: {}
    Part:
      description: |
        The bytes of a Range. So that versions cannot be mixed, the status is 400 unless the URL has a version's number or
        a write's id, or the request has If-Range.
      headers: {Cistern-Version: {$ref: "#/components/headers/Version"}, ETag: {schema: {type: string}}}
    Changed:
      description: The change is made, or had been, and, unless not_served says why not, this server serves it.
      content:
        application/json:
          schema:
            type: object
            properties:
              commit: {$ref: "#/components/schemas/Commit"}
              current: {$ref: "#/components/schemas/Commit", description: "The table's latest, if commit is unchanged."}
              dropped: {$ref: "#/components/schemas/Dropped"}
              serving: {type: string, description: As the version parameter takes it.}
              not_served: {type: string}
    NotChanged:
      description: Nothing is committed, unless the code is commit_unknown.
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Error"
              - properties:
                  commit: {$ref: "#/components/schemas/Commit", description: The one that may have landed.}
                  needs: {type: array, items: {enum: [force, discard_newer, release]}, description: All that would publish the write.}
                  refused_at: {type: integer, description: The version against which a rebuild was judged.}
                  would_drop: {$ref: "#/components/schemas/Dropped"}
    JobStarted:
      description: The job has begun. While another of the table's runs, the status is 409.
      headers: {Location: {schema: {type: string}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}

  schemas:
    Error:
      type: object
      required: [error, code]
      properties:
        error: {type: string}
        code: {type: string, description: The kind of failure. The manual lists them.}
    Scalar: {type: [string, number, boolean]}
    Key:
      description: A value for each key column, or for the first few in a prefix. A lone value needs no array.
      oneOf:
        - {type: array, items: {$ref: "#/components/schemas/Scalar"}}
        - $ref: "#/components/schemas/Scalar"
    Bound:
      description: >-
        Values for one or more of the key columns that follow the prefix. A lone value needs no array. A key is compared
        on only those columns.
      oneOf:
        - {type: array, minItems: 1, items: {$ref: "#/components/schemas/Scalar"}}
        - $ref: "#/components/schemas/Scalar"
    Start: {$ref: "#/components/schemas/Bound", description: A lower bound that is included.}
    After: {$ref: "#/components/schemas/Bound", description: "A lower bound that is left out, in place of start."}
    End: {$ref: "#/components/schemas/Bound", description: An upper bound that is left out.}
    Through: {$ref: "#/components/schemas/Bound", description: "An upper bound that is included, in place of end."}
    Query:
      type: object
      additionalProperties: false
      properties:
        prefix: {$ref: "#/components/schemas/Key"}
        start: {$ref: "#/components/schemas/Start"}
        after: {$ref: "#/components/schemas/After"}
        end: {$ref: "#/components/schemas/End"}
        through: {$ref: "#/components/schemas/Through"}
    Columns: {type: array, minItems: 1, items: {type: string}, description: In place of the columns parameter.}
    Row: {type: object, description: A member for each column.}
    Condition:
      type: object
      additionalProperties: false
      required: [column, op]
      properties:
        column: {type: string}
        op: {enum: ["=", "!=", "<", "<=", ">", ">=", "in", "null", "notnull"]}
        value: {description: "An array for in, and absent for null and notnull."}
    Group:
      type: object
      required: [name, state, tables]
      properties:
        name: {type: string}
        state: {enum: [opening, broken, serving, stale]}
        problem: {$ref: "#/components/schemas/Error"}
        edition: {type: string, description: "The one being served, if any."}
        tables:
          type: array
          items:
            type: object
            required: [name, lags]
            properties:
              name: {type: string}
              served: {$ref: "#/components/schemas/Commit"}
              current: {$ref: "#/components/schemas/Commit", description: "The table's latest, unless the group's tables could not all be read."}
              lags: {type: boolean, description: "It has no edition, or lacks one."}
              lacks: {type: string, description: "An edition that another table is at, and that this one has not published, or has rolled back."}
    TableStatus:
      description: Once the table is open, it also has the fields of `cistern versions --json`.
      type: object
      required: [name, state, pinned, staleness_seconds]
      properties:
        name: {type: string}
        state: {enum: [opening, broken, serving, stale]}
        problem: {$ref: "#/components/schemas/Error"}
        read_problem: {$ref: "#/components/schemas/Error", description: Why a read of the served version failed in the last 30 seconds.}
        group: {type: string, description: "The one that it is in, if any."}
        edition: {type: string}
        pinned: {type: boolean}
        staleness_seconds: {type: number}
        version: {type: integer}
        rows: {type: integer}
        bytes: {type: integer}
        held: {type: boolean}
    Table:
      description: Once the table is open, it also has the fields of `cistern info --json`.
      allOf:
        - $ref: "#/components/schemas/TableStatus"
        - type: object
          properties:
            followers: {type: array, items: {type: string}, description: The served names that a change to the table moves.}
            key: {type: array, items: {type: string}}
            columns:
              type: array
              items: {type: object, properties: {name: {type: string}, type: {type: string}, nullable: {type: boolean}}}
            layers: {type: array, items: {type: object}}
            stats:
              type: object
              properties:
                swaps: {type: integer}
                cache_bytes: {type: integer, description: "Of all the tables, like the next two. A token for only some gets none of the three."}
                cache_row_bytes: {type: integer, description: The part of cache_bytes that is single rows.}
                cache_dir_bytes: {type: integer}
                files: {type: integer}
                mirrored_files: {type: integer}
                tiers:
                  description: mmap, memory, disk, shared (Redis) and store.
                  type: object
                  additionalProperties: {$ref: "#/components/schemas/TierCounters"}
    TierCounters:
      type: object
      properties:
        hits: {type: integer}
        misses: {type: integer}
        requests: {type: integer}
        bytes: {type: integer}
        seconds: {type: number}
        errors: {type: integer}
        last_error: {type: string}
    Explanation:
      type: object
      properties:
        key: {$ref: "#/components/schemas/Key"}
        found: {type: boolean}
        deleted: {type: boolean}
        layers: {type: integer}
        partition: {type: integer}
        layer: {type: string}
        file: {type: string}
        filter: {enum: [maybe, absent, unused]}
        tier: {enum: [mmap, memory, disk, shared, store]}
        kept_row: {type: boolean, description: "True if a cache had kept the layer's answer for this key, so that no block was needed."}
        requests: {type: integer}
        disk_hits: {type: integer}
        shared_hits: {type: integer}
        bytes: {type: integer}
    TextKey: {type: array, items: {type: string}, description: Each value as the key parameter takes it.}
    Commit:
      description: What `cistern versions --json` prints. A staged write has version 0.
      type: object
      required: [version, write_id, operation, time, rows, bytes, held]
      properties:
        version: {type: integer}
        rows: {type: integer}
        bytes: {type: integer}
        write_id: {type: string}
        operation: {enum: [rebuild, rollback, hold, release, collect, append, delete, compact, forget]}
        time: {type: string, format: date-time}
        held: {type: boolean}
        edition: {type: string}
        incremental:
          description: What an incremental rebuild found, and what it wrote.
          type: object
          properties:
            compared: {type: boolean, description: "If false, the four counts are 0."}
            added: {type: integer}
            changed: {type: integer}
            removed: {type: integer}
            unchanged: {type: integer}
            bytes: {type: integer}
            full_reason: {type: string, description: "Why it wrote every row, if it did."}
        unchanged: {type: boolean, description: "The change had nothing to do, and found this commit."}
    Dropped:
      description: The commits that changed the rows after a version, newest first.
      type: object
      properties:
        after: {type: integer}
        commits: {type: array, items: {$ref: "#/components/schemas/Commit"}}
        complete: {type: boolean, description: False if there may be others.}
    History:
      type: object
      required: [commits, current, rows_version]
      properties:
        commits: {type: array, items: {$ref: "#/components/schemas/Commit"}}
        current: {$ref: "#/components/schemas/Commit"}
        rows_version: {type: integer, description: The commit that made the current rows.}
        rollback_to: {type: integer, description: What a rollback would restore by default.}
        next: {type: integer, description: The before parameter of the next page.}
    Staged:
      type: object
      properties:
        writes: {type: array, items: {$ref: "#/components/schemas/Commit"}}
        complete: {type: boolean, description: False if there may be others.}
    Difference:
      type: object
      properties:
        from: {$ref: "#/components/schemas/Commit", description: Absent if nothing has been committed.}
        to: {$ref: "#/components/schemas/Commit"}
        same_files: {type: boolean}
        emptied: {type: array, items: {type: string}, description: "The columns that have values in `from`, and none in the rebuild `to`."}
        needs_force: {type: array, items: {type: string}, description: Each reason that the guards have to refuse the rebuild.}
        unchecked: {type: array, items: {type: string}, description: "Each guard that gave no answer, and why."}
    RowChanges:
      type: object
      properties:
        changes:
          type: array
          items: {type: object, properties: {change: {enum: [added, changed, removed]}, key: {$ref: "#/components/schemas/TextKey"}}}
        complete: {type: boolean}
        problem: {type: string, description: The damage at which the comparison stopped.}
    Job:
      type: object
      required: [id, kind, options, state, started, seconds, done, total]
      properties:
        id: {type: string}
        kind: {enum: [warm, evict]}
        options: {type: object}
        state: {enum: [running, done, failed, cancelled]}
        started: {type: string, format: date-time}
        seconds: {type: number}
        done: {type: integer, description: Bytes loaded or keys of Redis looked at.}
        total: {type: integer, description: It is 0 while it is unknown.}
        result: {type: object, description: "What `cistern warm --json` prints, or the `Amount` removed, with the counts of those left as `kept` and `unnamed`."}
        error: {type: string}
    Jobs: {type: object, properties: {jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}}}
    Partition:
      type: object
      properties:
        layer: {type: string, description: Its write id.}
        partition: {type: integer}
        files: {type: integer}
        rows: {type: integer}
        dead: {type: integer}
        bytes: {type: integer}
        first_key: {$ref: "#/components/schemas/TextKey"}
        last_key: {$ref: "#/components/schemas/TextKey"}
    Partitions:
      type: object
      properties:
        layer: {type: object}
        median_bytes: {type: integer}
        empty: {type: integer}
        per_bar: {type: integer, description: Each bar is the largest of this many neighbours.}
        bars: {type: array, maxItems: 128, items: {$ref: "#/components/schemas/Partition"}}
        largest: {type: array, maxItems: 10, items: {$ref: "#/components/schemas/Partition"}}
        version: {type: string}
        layers: {type: array, items: {type: object}, description: "All the version's, newest first."}
        largest_of_all: {type: array, maxItems: 10, items: {$ref: "#/components/schemas/Partition"}, description: Of all the layers.}
    Lookup:
      allOf:
        - $ref: "#/components/schemas/Explanation"
        - properties:
            version: {type: string}
            seconds: {type: number}
            row:
              type: array
              items:
                type: object
                properties:
                  name: {type: string}
                  type: {type: string}
                  value: {type: [string, "null"]}
                  cut: {type: boolean, description: "It is cut short: at 16 KiB, or sooner once the row has had 1 MiB."}
    Timeline:
      type: object
      properties:
        start: {type: string, format: date-time}
        step_seconds: {type: number}
        seconds: {type: array, items: {type: number}, description: How much of each step was recorded.}
        versions: {type: array, items: {type: integer}, description: The one served at the end of each step.}
    Measure:
      type: object
      properties:
        hits: {type: integer}
        misses: {type: integer}
        requests: {type: integer}
        bytes: {type: integer}
        errors: {type: integer}
        p50: {type: number, description: Seconds. It is 0 if nothing was timed.}
        p99: {type: number}
    Tiers:
      allOf:
        - $ref: "#/components/schemas/Timeline"
        - properties:
            tiers:
              type: array
              items:
                type: object
                properties:
                  tier: {enum: [mmap, memory, disk, shared, store]}
                  total: {$ref: "#/components/schemas/Measure"}
                  steps: {type: array, items: {$ref: "#/components/schemas/Measure"}}
    Heat:
      allOf:
        - $ref: "#/components/schemas/Timeline"
        - properties:
            reads: {type: array, items: {type: array, items: {type: integer}}, description: By step and then by bin.}
            hashed: {type: boolean, description: The bins go partition by partition.}
            bins:
              type: array
              items:
                type: object
                properties:
                  key: {$ref: "#/components/schemas/TextKey"}
                  partition: {type: integer}
    Amount:
      type: object
      properties:
        entries: {type: integer}
        bytes: {type: integer}
        rows: {type: integer, description: "How many of the entries are single rows. The rest are roots, leaves and blocks."}
        row_bytes: {type: integer, description: "How many of the bytes are the rows': the memory that Redis uses for them."}
    Holding:
      type: object
      properties:
        served: {$ref: "#/components/schemas/Amount"}
        staged: {$ref: "#/components/schemas/Amount"}
        retired: {$ref: "#/components/schemas/Amount"}
    Tally:
      allOf:
        - $ref: "#/components/schemas/Holding"
        - properties:
            removable: {$ref: "#/components/schemas/Holding", description: All but what this server serves under another name.}
    RedisSurvey:
      allOf:
        - $ref: "#/components/schemas/Tally"
        - properties:
            unnamed: {$ref: "#/components/schemas/Amount", description: Entries that name no table and may be any table's.}
            unused: {type: string, description: "Why the table is not read through Redis, or the caller may not look."}
            mapped: {type: boolean}
            hidden: {type: boolean, description: The token is for only some tables.}
            sampled: {type: integer}
            exact: {type: boolean}
            complete: {type: boolean, description: False if a write that was staged long ago may count as retired.}
            idle:
              type: array
              items: {allOf: [{$ref: "#/components/schemas/Tally"}, {properties: {from_seconds: {type: number}}}]}
            no_idle: {type: string, description: Why there is no histogram.}
            no_row_sizes: {type: boolean, description: "True if Redis refuses `MEMORY USAGE`, so that rows count as 0 bytes."}
            used_bytes: {type: integer}
            limit_bytes: {type: integer}
            policy: {type: string}
