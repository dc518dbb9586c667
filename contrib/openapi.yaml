openapi: 3.1.0
info:
  title: agentwrap
  version: "1"
  description: The API of agentwrap --serve. agentwrap-serving(7) has the defaults and the limits.
  license: {name: MIT, identifier: MIT}
servers:
  - url: http://127.0.0.1:8765
security:
  - token: []

paths:
  /v1/health:
    get:
      operationId: health
      summary: Whether the server is up, and how full it is
      responses:
        "200":
          description: It is up
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [status, version, sandboxes, max_sandboxes]
                properties:
                  status: {const: ok}
                  version: {type: string}
                  sandboxes: {type: integer}
                  max_sandboxes: {type: integer}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /v1/sandboxes:
    get:
      operationId: list_sandboxes
      summary: This server's sandboxes
      responses:
        "200":
          description: In the order of their creation
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [sandboxes]
                properties:
                  sandboxes: {type: array, items: {$ref: "#/components/schemas/Sandbox"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
    post:
      operationId: create_sandbox
      summary: Create a sandbox
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Terms"}
      responses:
        "201":
          description: It is running
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Sandbox"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Failed"}

  /v1/sandboxes/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: get_sandbox
      summary: Describe it. Like every call on it, this puts off its expiry
      responses:
        "200":
          description: The sandbox
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Sandbox"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
    delete:
      operationId: destroy_sandbox
      summary: End it and its processes
      parameters:
        - name: discard
          in: query
          description: Also delete its changes to the project
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: It has ended
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [id, kept]
                properties:
                  id: {type: string}
                  kept: {type: boolean, description: Its changes stay on the host as the sandbox named by the id}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "500": {$ref: "#/components/responses/Failed"}

  /v1/sandboxes/{id}/run:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: run
      summary: Run a command. Closing the connection kills it
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [command]
              properties:
                command:
                  description: A line for the shell, or a program and its arguments
                  oneOf: [{type: string}, {type: array, items: {type: string}, minItems: 1}]
                stdin: {type: string}
                timeout: {$ref: "#/components/schemas/Timeout"}
                stream: {type: boolean, default: false}
      responses: &running
        "200":
          description: It ran, whatever its exit code
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
            application/x-ndjson:
              schema:
                description: Each line, with stream. The last is the outcome
                oneOf: [{$ref: "#/components/schemas/Output"}, {$ref: "#/components/schemas/Outcome"}]
                unevaluatedProperties: false
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}

  /v1/sandboxes/{id}/python:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: run_python
      summary: Run code with the sandbox's python3
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [code]
              properties:
                code: {type: string}
                stdin: {type: string}
                timeout: {$ref: "#/components/schemas/Timeout"}
                stream: {type: boolean, default: false}
      responses: *running

  /v1/sandboxes/{id}/file:
    parameters:
      - $ref: "#/components/parameters/id"
      - name: path
        in: query
        required: true
        description: In the sandbox; absolute, or relative to its directory
        schema: {type: string}
    get:
      operationId: read_file
      summary: Download a regular file
      responses:
        "200":
          description: Its bytes
          content:
            application/octet-stream: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
        "507": {$ref: "#/components/responses/NoRoom"}
    put:
      operationId: write_file
      summary: Upload a file, making its directories
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: It is written
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [path, size]
                properties:
                  path: {type: string}
                  size: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
        "507": {$ref: "#/components/responses/NoRoom"}

  /v1/sandboxes/{id}/files:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: list_files
      summary: List one directory
      parameters:
        - name: path
          in: query
          schema: {type: string, default: .}
      responses:
        "200":
          description: Its entries, by name
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [entries]
                properties:
                  entries:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [name, type, size]
                      properties:
                        name: {type: string}
                        name_base64: {$ref: "#/components/schemas/Exact"}
                        type: {enum: [file, dir, symlink, other]}
                        size: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}

  /v1/sandboxes/{id}/patch:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: diff
      summary: Its changes, as agentwrap --check-diff --patch prints them
      responses:
        "200":
          description: A patch for git apply; empty if nothing has changed
          content:
            text/x-diff: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
        "507": {$ref: "#/components/responses/NoRoom"}

  /v1/sandboxes/{id}/changes:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: changes
      summary: The same, as agentwrap --check-diff --json prints them
      responses:
        "200":
          description: agentwrap(1) describes the fields
          content:
            application/json:
              schema:
                type: object
                required: [projects, review]
                properties:
                  projects: {type: array, items: {type: object, required: [path, sandbox, changes, commits]}}
                  review:
                    type: string
                    pattern: "^[0-9a-f]{64}$"
                    description: A hash of the changes, which agentwrap --sync-out --reviewed takes
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Failed"}
        "507": {$ref: "#/components/responses/NoRoom"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}

  responses:
    Invalid:
      description: A malformed body or argument, or a path of the wrong kind
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unauthorized: {description: The token is wrong or missing, content: *error}
    Forbidden: {description: "A foreign Host or Origin, more than the server allows, or a closed path", content: *error}
    NotFound: {description: There is no such sandbox or file, content: *error}
    TooLarge: {description: A limit of size is passed, content: *error}
    TooMany: {description: The server has as many sandboxes as it may, content: *error}
    Failed: {description: The server or the sandbox failed, content: *error}
    NoRoom: {description: A disk is full, content: *error}

  schemas:
    Error:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error: {type: string}
    Exact:
      type: string
      contentEncoding: base64
      description: The bytes, where they are not UTF-8 and the text has U+FFFD in their place
    Timeout:
      type: number
      minimum: 0.001
      description: Seconds. The sandbox's limit is the default, and takes the place of a longer one
    Terms:
      description: Each defaults to what the server was started with, and can only be lower
      type: object
      additionalProperties: false
      properties:
        mode: {enum: [review, write, read, discard, none], description: "The server's own, or read, or none"}
        network: {type: boolean}
        timeout: {type: number, description: The most seconds for one call}
        expire: {type: number, description: Seconds without a call after which it is destroyed}
        memory: {type: integer, description: Bytes}
        cpus: {type: number}
        pids: {type: integer}
        env: {type: object, additionalProperties: {type: string}}
    Sandbox:
      type: object
      additionalProperties: false
      required: [id, project, directory, created, mode, network, limits]
      properties:
        id: {type: string}
        project: {type: [string, "null"]}
        directory: {type: string, description: Where commands start}
        created: {type: integer, description: Seconds since 1970}
        mode: {enum: [review, write, read, discard, none]}
        network: {type: boolean, description: Whether it has any of the server's network grants}
        limits:
          description: Those that hold. One that is null does not
          type: object
          additionalProperties: false
          required: [timeout, expire, memory, cpus, pids]
          properties:
            timeout: {type: number}
            expire: {type: [number, "null"]}
            memory: {type: [integer, "null"]}
            cpus: {type: [number, "null"]}
            pids: {type: [integer, "null"]}
    Output:
      type: object
      anyOf: [{required: [stdout]}, {required: [stderr]}]
      properties:
        stdout: {type: string}
        stdout_base64: {$ref: "#/components/schemas/Exact"}
        stderr: {type: string}
        stderr_base64: {$ref: "#/components/schemas/Exact"}
    Outcome:
      type: object
      required: [exit_code, timeout, timed_out, truncated, out_of_memory, restarted]
      properties:
        exit_code: {type: integer, description: As a shell has it; 124 if the time was up}
        timeout: {type: number, description: The seconds that it was given}
        timed_out: {type: boolean}
        truncated: {type: boolean, description: Some output is left out}
        out_of_memory: {type: boolean, description: It failed and the limit of memory has killed a process}
        restarted: {type: boolean, description: "The sandbox had been stopped, which ended its processes and emptied /tmp"}
    Result:
      allOf: [{$ref: "#/components/schemas/Outcome"}, {$ref: "#/components/schemas/Output"}]
      required: [stdout, stderr]
      unevaluatedProperties: false
