# Nearly every key, in each of its forms. The tests of the schema change each in turn.
systemPrompt: Hi
promptVars: {shop: {name: Acme}}
model:
  provider: ollama
  name: main
  baseUrl: http://localhost/v1
  temperature: 0.5
  topP: 1
  maxOutputTokens: 100
  contextWindow: 8000
  idleTimeout: 90s
  providerOptions: {seed: null}
  prices: {input: 1, output: 2.5, cachedInput: 0}
  vision: false
  fallbacks: [{provider: ollama, name: spare}]
models: [small, {provider: openai, name: big}]
titles: {model: small}
files: {maxBytes: 1000}
agent: {maxSteps: 5, starters: [Hello], tools: ["@readOnly"]}
mcpTools:
  - {name: a, transport: stdio, command: a, args: [-v], cwd: /, env: {A: b}, prefix: a_, optional: true}
  - name: b
    transport: http
    url: https://b.example/mcp
    headers: {X-User: "{{user}}"}
    bind: {customer: user}
    oauth: {issuer: "https://id.example", clientId: a, clientSecret: b, scopes: [c]}
    outputValidation: {mode: "off", maxBytes: 9, maxDepth: 9, missingStructuredContent: block, formats: true}
httpTools:
  - name: pay
    description: Pays.
    method: post
    url: https://shop.example/pay
    headers: {A: b}
    inputSchema: {}
    outputSchema: {}
  - {openapi: a.yaml, baseUrl: "https://shop.example", operations: [get*], prefix: a_, bind: {a: user}, outputValidation: {}}
pythonTools:
  - tools.py:refund
  - {function: "shop.tools:pay", name: pay, description: Pays., readOnly: false, bind: {a: user}, outputValidation: {}}
output: {structured: true, schema: {}}
safety:
  compaction: {triggerTokens: 1000, keepRecentMessages: 2, model: {provider: local}}
  toolOutput: {triggerChars: 1000, headChars: 0, tailChars: 10}
  approval:
    mode: selected
    tools: [pay]
    expiresIn: 1.5h
    rules:
      - name: large
        tool: pay
        when: has(args.a)
        action: ask
        reason: Too much.
        resource: args.order
        approvers: ["role:finance"]
        quorum: 2
        selfApproval: false
        expiresIn: 15m
        once: 7d
        budget: {sum: args.a, per: user, window: 24h, above: 200}
        background: true
        examples: {match: [{a: 1}], noMatch: [{}]}
  toolTimeout: 500ms
  retrySafe: [get*]
  onUnknown: pause
  outputValidation:
    {mode: strict, maxBytes: 9, maxDepth: 9, missingStructuredContent: block, formats: true, tools: {a*: {mode: warn}}}
  toolChanges: ask
  limits:
    {maxTokensPerRun: 9, maxCostPerRun: 0.5, maxTokensPerTenantPerDay: 9, maxCostPerTenantPerDay: 9, requestsPerMinute: 9}
server: {corsOrigins: ["https://a.example"], heartbeat: 5s, publicUrl: "HTTPS://a.example"}
storage: {url: "sqlite:///a.db", retention: 30d, activityRetention: 90d, lease: 5s}
gateway: {wait: 1s}
auth:
  keys: [{key: long-enough, user: ana, tenant: acme, roles: [user]}]
  oidc:
    - {issuer: "https://a.example", audience: a, jwksUrl: "https://a.example/keys", algorithms: [ES256], userClaim: email}
    - {issuer: "https://b.example", audience: a, tenantClaim: org, rolesClaim: roles, userPrefix: "b:"}
    - {issuer: "https://c.example", audience: a, tenant: c, roles: [customer], clientId: a, clientSecret: b, scopes: [openid]}
  sessionLifetime: 1h
notifications:
  - {events: [run_failed], when: "tenant == 'a'", webhook: "https://a.example", secret: a}
  - {events: [outcome_unknown], apprise: "json://a.example"}
slack:
  botToken: a
  signingSecret: b
  channel: C1
  users: {U1: ana, U2: {user: lea, roles: [lead]}}
  tenant: acme
  when: "true"
  apiUrl: https://a.example
triggers:
  - name: alert
    secret: long-enough
    verify: github
    runAs: {user: bot, tenant: ops}
    when: "true"
    input: "{{json}}"
    context: {a: 1}
    dedupeKey: body.id
    dedupeFor: 2h
    maxUnfinished: 5
evals: {dir: evals}
workspace:
  root: work
  scope: thread
  seed: seed
  readOnly: true
  protectedPaths: [.env]
  sandbox: none
  programs: [node]
  mounts: [/opt]
  env: {A: b}
  limits: {memoryMb: 64, processes: 8, tempMb: 8}
  processLifetime: 1h
  languageServers: {python: {command: ty, args: [server], extensions: [.py]}}
checkpoints: {keep: 5}
askUser: {expiresIn: 1h}
tasks: {}
modes: {audit: {instructions: Look., tools: [get*], model: small, next: chat}}
goals: {maxIterations: 5, judgeModel: big}
subagents: {billing: {description: Pays., instructions: Pay., model: small, tools: [pay], maxSteps: 5}}
subagentLimits: {maxDepth: 3, maxParallel: 2}
background: {tools: [pay], maxParallel: 2, timeout: 1h}
memory: {model: small, scope: thread, observeTokens: 100, reflectTokens: 100, recallTopK: 0}
embeddings: {model: a, baseUrl: "https://a.example", apiKey: a, minSimilarity: -0.5}
knowledge:
  collections:
    handbook: {folder: documents, description: The rules., tenants: [acme], exclude: [drafts/]}
    notes: {uploads: true, editors: [librarian]}
  rescanEvery: 1m
  maxFileBytes: 1000
  maxUploadBytes: 1000
  readTimeout: 5s
images: {baseUrl: "https://a.example", apiKey: a, model: a, providerOptions: {quality: null}}
schedules:
  timezone: Europe/Berlin
  minInterval: 5m
  maxPerUser: 0
  history: 5
  jobs:
    digest: {prompt: Go., name: Digest, cron: "@daily", timezone: UTC, target: this_thread, context: {a: 1}}
    launch: {prompt: Go., at: "2027-03-01T09:00", runAs: {user: ana, tenant: acme}}
browser:
  {allowHosts: [wiki.corp], executable: chromium, idleTimeout: 1m, timeout: 5s, maxSessions: 2, maxSessionsPerUser: 1, maxTabs: 2}
preview: {origin: "http://*.localhost:3001", host: 127.0.0.1, port: 3001, tokenLifetime: 1h, allowOrigins: ["https://a.example"]}
voice:
  stt: {baseUrl: "https://a.example", apiKey: a, model: a, language: de}
  tts: {baseUrl: "https://a.example", apiKey: a, model: a, voice: a, providerOptions: {speed: 2}}
  timeout: 1m
