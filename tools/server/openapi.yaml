openapi: 3.1.0
info:
  title: Cistern server
  version: "1"
  description: |
    Reads Cistern tables by key, and publishes and rolls back their versions. The manual is docs/server.md.

    In JSON, integers are exact numbers of up to 64 bits, decimals are strings, binary is base64, dates and timestamps
    are RFC 3339, and NaN and the infinities are strings. A request may give any scalar as a string.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: /
# A server with no read token lets anyone read.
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
      description: It fails until each table has been tried, while none or a required one is not open, and during shutdown.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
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
  /tables:
    get:
      operationId: listTables
      summary: Each table's state and, if it is open, the commit that it serves
      responses:
        "200":
          description: The tables, in the configured order.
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
          headers: {Cistern-Version: {$ref: "#/components/headers/Version"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
        default: {$ref: "#/components/responses/Error"}
  /tables/{table}/get:
    parameters:
      - $ref: "#/components/parameters/table"
      - $ref: "#/components/parameters/version"
      - $ref: "#/components/parameters/columns"
    get:
      operationId: get
      summary: The row with a key
      parameters:
        - $ref: "#/components/parameters/key"
      responses:
        "200":
          description: The row. An absent key is a 404 with the code no_row.
          headers: {Cistern-Version: {$ref: "#/components/headers/Version"}}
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
  /tables/{table}/scan:
    post:
      operationId: scan
      summary: The rows of each prefix in turn, in key order
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/columns"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                prefixes:
                  description: Values for the first key columns. With no such field, the whole table is scanned.
                  type: array
                  maxItems: 10000
                  items: {$ref: "#/components/schemas/Key"}
                start: {$ref: "#/components/schemas/Scalar", description: The least value of the key column after the prefix.}
                end: {$ref: "#/components/schemas/Scalar", description: The first value of that column to leave out.}
                where: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Condition"}}
                columns: {$ref: "#/components/schemas/Columns"}
                limit: {type: integer, minimum: 0}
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
      responses:
        "200":
          description: What `cistern explain --json` prints, whether or not the key has a row.
          headers: {Cistern-Version: {$ref: "#/components/headers/Version"}}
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
      responses:
        "200":
          description: The object.
          content: {application/octet-stream: {}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    readToken: {type: http, scheme: bearer, description: The server's CISTERN_READ_TOKEN.}
    adminToken: {type: http, scheme: bearer, description: The server's CISTERN_ADMIN_TOKEN.}

  parameters:
    table: {name: table, in: path, required: true, schema: {type: string}}
    version:
      name: version
      in: query
      description: A retained version's number, or a staged write's id. By default, the version being served.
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

  headers:
    Version:
      description: The one version that the reply came from, as the version parameter takes it.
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
      headers: {Cistern-Version: {$ref: "#/components/headers/Version"}}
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
        application/vnd.cistern.blocks: {}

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
    TableStatus:
      description: Once the table is open, it also has the fields of `cistern versions --json`.
      type: object
      required: [name, state, pinned, staleness_seconds]
      properties:
        name: {type: string}
        state: {enum: [opening, broken, serving, stale]}
        problem: {$ref: "#/components/schemas/Error"}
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
            key: {type: array, items: {type: string}}
            columns:
              type: array
              items: {type: object, properties: {name: {type: string}, type: {type: string}, nullable: {type: boolean}}}
            layers: {type: array, items: {type: object}}
            stats:
              type: object
              properties:
                swaps: {type: integer}
                cache_bytes: {type: integer}
                files: {type: integer}
                mirrored_files: {type: integer}
                tiers:
                  description: mmap, memory, shared (Redis) and store.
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
        tier: {enum: [mmap, memory, shared, store]}
        requests: {type: integer}
        shared_hits: {type: integer}
        bytes: {type: integer}
