-- Written by Sayso at schema 0003: a finished thread, and one that waits with a message queued.
BEGIN TRANSACTION;
CREATE TABLE activity (
	id TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	at BIGINT NOT NULL, 
	tenant TEXT NOT NULL, 
	type TEXT NOT NULL, 
	status TEXT NOT NULL, 
	config_hash TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	actor TEXT, 
	run_id TEXT, 
	source TEXT, 
	server TEXT, 
	tool TEXT, 
	call_id TEXT, 
	args TEXT, 
	original_args TEXT, 
	rule TEXT, 
	approval_id TEXT, 
	decided_by TEXT, 
	mode TEXT, 
	reason TEXT, 
	duration_ms BIGINT, 
	PRIMARY KEY (id)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE approvals (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	source TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	provider_call_id TEXT NOT NULL, 
	server TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	args TEXT NOT NULL, 
	input_hash TEXT NOT NULL, 
	definition_hash TEXT NOT NULL, 
	status TEXT NOT NULL, 
	decisions TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT NOT NULL, thread_id TEXT, rule TEXT, resource TEXT, terms TEXT DEFAULT '[]' NOT NULL, original_args TEXT, credential TEXT, join_hash TEXT, delivered BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "approvals" VALUES('approval_663768c157f0aa08fce89ee30f7c9ad8b3369','default','admin','api','run_663768c153d9d9d93a3e9ef6f15cf20b11ef5','call_663768c155e1b0c2bd392aebec63f85b5f8c1','"call_2"','shop','refund','{"order":2}','cfffdf09bccf4a6136b4232ccf442edd05372b454ff140d206a460124c9d4fe2','696faab280bb354e3d519f6aecb48121808388af08b97d168b4f50c1967faeb5','pending','[]',1798210667770,2113570667770,'thread_663768c153d4b6ed5bdab48a506aba1804c2c',NULL,NULL,'[]',NULL,NULL,NULL,0);
CREATE TABLE calls (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	approval_id TEXT, 
	server TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	input_hash TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	status TEXT NOT NULL, 
	result TEXT, 
	started_at BIGINT NOT NULL, 
	finished_at BIGINT, thread_id TEXT, requested_by TEXT DEFAULT 'anonymous' NOT NULL, source TEXT DEFAULT 'invoke' NOT NULL, args TEXT, resolution TEXT, allowed_by TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "calls" VALUES('call_663768c148934edbaef1c1b4f064dc8785cd6','default','run_663768c14337451ff0778795ec4e00b8aa0bf',NULL,'shop','lookup','a781679e01308cfef90983a4c1350319a7e3993c3a3f5a8c8439781a326d7c8d','process_663768bf1735062423bdb1dccf95a667c73d9','succeeded','{"status":"succeeded","content":"Order 1 is paid.","durationMs":6}',1798210667723,1798210667737,'thread_663768c142edfdb650e078e1331f9ebf12056','admin','api','{"order":1}',NULL,'mode');
CREATE TABLE chains (
	id TEXT NOT NULL, 
	base_seq BIGINT NOT NULL, 
	head_seq BIGINT NOT NULL, 
	head_at BIGINT NOT NULL, 
	base_hash TEXT NOT NULL, 
	head_hash TEXT NOT NULL, 
	seal TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE events (
	thread_id TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	run_id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	fact TEXT NOT NULL, 
	PRIMARY KEY (thread_id, seq)
);
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',1,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667692,'{"type":"run_started","model":"fake"}');
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',2,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667692,'{"type":"user_spoke","message":{"role":"user","parts":[{"type":"text","text":"Look 1 up"}]},"origin":"user"}');
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',3,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667711,'{"type":"model_replied","reply":{"message":{"role":"assistant","parts":[{"type":"tool-call","id":"call_663768c148934edbaef1c1b4f064dc8785cd6","providerId":"call_1","name":"lookup","input":{"order":1}}]},"finishReason":"tool-calls","usage":{"inputTokens":10,"outputTokens":2,"cachedTokens":0,"cacheWriteTokens":0},"rawFinishReason":"tool_calls","model":"fake"},"estimatedInputTokens":464,"step":1}');
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',4,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667711,'{"type":"usage_updated","model":"fake","purpose":"agent","usage":{"inputTokens":10,"outputTokens":2,"cachedTokens":0,"cacheWriteTokens":0},"cost":null}');
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',5,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667714,'{"type":"tool_call","call":{"type":"tool-call","id":"call_663768c148934edbaef1c1b4f064dc8785cd6","providerId":"call_1","name":"lookup","input":{"order":1}}}');
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',6,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667723,'{"type":"tool_started","callId":"call_663768c148934edbaef1c1b4f064dc8785cd6","allowedBy":"mode"}');
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',7,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667739,'{"type":"tool_result","call":{"type":"tool-call","id":"call_663768c148934edbaef1c1b4f064dc8785cd6","providerId":"call_1","name":"lookup","input":{"order":1}},"result":{"status":"succeeded","content":"Order 1 is paid.","durationMs":6}}');
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',8,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667743,'{"type":"model_replied","reply":{"message":{"role":"assistant","parts":[{"type":"text","text":"Paid."}]},"finishReason":"stop","usage":{"inputTokens":10,"outputTokens":2,"cachedTokens":0,"cacheWriteTokens":0},"rawFinishReason":"stop","model":"fake"},"estimatedInputTokens":472,"step":2}');
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',9,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667743,'{"type":"usage_updated","model":"fake","purpose":"agent","usage":{"inputTokens":10,"outputTokens":2,"cachedTokens":0,"cacheWriteTokens":0},"cost":null}');
INSERT INTO "events" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056',10,'run_663768c14337451ff0778795ec4e00b8aa0bf',1798210667744,'{"type":"final","content":"Paid.","stopReason":"stop","steps":2,"usage":{"inputTokens":20,"outputTokens":4,"cachedTokens":0,"cacheWriteTokens":0}}');
INSERT INTO "events" VALUES('thread_663768c153d4b6ed5bdab48a506aba1804c2c',1,'run_663768c153d9d9d93a3e9ef6f15cf20b11ef5',1798210667759,'{"type":"run_started","model":"fake"}');
INSERT INTO "events" VALUES('thread_663768c153d4b6ed5bdab48a506aba1804c2c',2,'run_663768c153d9d9d93a3e9ef6f15cf20b11ef5',1798210667759,'{"type":"user_spoke","message":{"role":"user","parts":[{"type":"text","text":"Refund 2"}]},"origin":"user"}');
INSERT INTO "events" VALUES('thread_663768c153d4b6ed5bdab48a506aba1804c2c',3,'run_663768c153d9d9d93a3e9ef6f15cf20b11ef5',1798210667766,'{"type":"model_replied","reply":{"message":{"role":"assistant","parts":[{"type":"tool-call","id":"call_663768c155e1b0c2bd392aebec63f85b5f8c1","providerId":"call_2","name":"refund","input":{"order":2}}]},"finishReason":"tool-calls","usage":{"inputTokens":10,"outputTokens":2,"cachedTokens":0,"cacheWriteTokens":0},"rawFinishReason":"tool_calls","model":"fake"},"estimatedInputTokens":464,"step":1}');
INSERT INTO "events" VALUES('thread_663768c153d4b6ed5bdab48a506aba1804c2c',4,'run_663768c153d9d9d93a3e9ef6f15cf20b11ef5',1798210667766,'{"type":"usage_updated","model":"fake","purpose":"agent","usage":{"inputTokens":10,"outputTokens":2,"cachedTokens":0,"cacheWriteTokens":0},"cost":null}');
INSERT INTO "events" VALUES('thread_663768c153d4b6ed5bdab48a506aba1804c2c',5,'run_663768c153d9d9d93a3e9ef6f15cf20b11ef5',1798210667768,'{"type":"tool_call","call":{"type":"tool-call","id":"call_663768c155e1b0c2bd392aebec63f85b5f8c1","providerId":"call_2","name":"refund","input":{"order":2}}}');
INSERT INTO "events" VALUES('thread_663768c153d4b6ed5bdab48a506aba1804c2c',6,'run_663768c153d9d9d93a3e9ef6f15cf20b11ef5',1798210667770,'{"type":"tool_approval_requested","call":{"type":"tool-call","id":"call_663768c155e1b0c2bd392aebec63f85b5f8c1","providerId":"call_2","name":"refund","input":{"order":2}},"approvalId":"approval_663768c157f0aa08fce89ee30f7c9ad8b3369","signature":"","expiresAt":2113570667770}');
INSERT INTO "events" VALUES('thread_663768c153d4b6ed5bdab48a506aba1804c2c',7,'run_663768c153d9d9d93a3e9ef6f15cf20b11ef5',1798210667777,'{"type":"run_paused","reason":"tool_approval","callIds":["call_663768c155e1b0c2bd392aebec63f85b5f8c1"]}');
CREATE TABLE grants (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	grantee TEXT NOT NULL, 
	thread_id TEXT, 
	server TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	definition_hash TEXT NOT NULL, 
	resource TEXT, 
	created_by TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	revoked_at BIGINT, 
	last_used_at BIGINT, 
	PRIMARY KEY (id)
);
CREATE TABLE keys (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	holder TEXT NOT NULL, 
	roles TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	revoked_at BIGINT, 
	PRIMARY KEY (id)
);
CREATE TABLE outbox (
	id TEXT NOT NULL, 
	target TEXT NOT NULL, 
	payload TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE runs (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	source TEXT NOT NULL, 
	thread_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	after_seq BIGINT NOT NULL, 
	model TEXT NOT NULL, 
	input TEXT NOT NULL, 
	context TEXT NOT NULL, 
	guidance TEXT NOT NULL, 
	status TEXT NOT NULL, 
	runnable BOOLEAN NOT NULL, 
	woken BOOLEAN NOT NULL, 
	fence INTEGER NOT NULL, 
	restarts INTEGER NOT NULL, 
	usage TEXT NOT NULL, 
	ending TEXT, 
	idempotency_key TEXT, 
	request_hash TEXT, 
	created_at BIGINT NOT NULL, 
	finished_at BIGINT, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('run_663768c14337451ff0778795ec4e00b8aa0bf','default','admin','api','thread_663768c142edfdb650e078e1331f9ebf12056',0,0,'fake','{"role":"user","parts":[{"type":"text","text":"Look 1 up"}]}','{}','[]','completed',0,0,2,0,'{"inputTokens":20,"outputTokens":4,"cachedTokens":0,"cacheWriteTokens":0}','{"type":"final","content":"Paid.","stopReason":"stop","steps":2,"usage":{"inputTokens":20,"outputTokens":4,"cachedTokens":0,"cacheWriteTokens":0}}',NULL,NULL,1798210667687,1798210667744);
INSERT INTO "runs" VALUES('run_663768c153d9d9d93a3e9ef6f15cf20b11ef5','default','admin','api','thread_663768c153d4b6ed5bdab48a506aba1804c2c',0,0,'fake','{"role":"user","parts":[{"type":"text","text":"Refund 2"}]}','{}','[]','waiting',0,0,1,0,'{"inputTokens":10,"outputTokens":2,"cachedTokens":0,"cacheWriteTokens":0}',NULL,NULL,NULL,1798210667756,NULL);
INSERT INTO "runs" VALUES('run_663768c160c6dad59f1c19edd827eed0507b8','default','admin','api','thread_663768c153d4b6ed5bdab48a506aba1804c2c',1,7,'fake','{"role":"user","parts":[{"type":"text","text":"And then?"}]}','{}','[]','queued',0,0,0,0,'{"inputTokens":0,"outputTokens":0,"cachedTokens":0,"cacheWriteTokens":0}',NULL,NULL,NULL,1798210667809,NULL);
CREATE TABLE secrets (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE spending (
	tenant TEXT NOT NULL, 
	day TEXT NOT NULL, 
	tokens BIGINT NOT NULL, 
	cost FLOAT NOT NULL, 
	PRIMARY KEY (tenant, day)
);
CREATE TABLE threads (
	id TEXT NOT NULL, 
	tenant TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	title TEXT NOT NULL, 
	pinned BOOLEAN NOT NULL, 
	archived BOOLEAN NOT NULL, 
	last_seq BIGINT NOT NULL, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "threads" VALUES('thread_663768c142edfdb650e078e1331f9ebf12056','default','admin','"Look 1 up"',0,0,10,1798210667687,1798210667744);
INSERT INTO "threads" VALUES('thread_663768c153d4b6ed5bdab48a506aba1804c2c','default','admin','"Refund 2"',0,0,7,1798210667756,1798210667777);
CREATE TABLE tool_versions (
	id TEXT NOT NULL, 
	accepted TEXT NOT NULL, 
	pending TEXT, 
	PRIMARY KEY (id)
);
CREATE INDEX approvals_by_tenant ON approvals (tenant, id);
CREATE INDEX approvals_by_status ON approvals (tenant, status, id);
CREATE INDEX approvals_by_expiry ON approvals (status, expires_at);
CREATE INDEX approvals_by_run ON approvals (run_id, tenant, id);
CREATE INDEX calls_by_tenant ON calls (tenant, id);
CREATE INDEX calls_by_run ON calls (run_id, tenant, id);
CREATE INDEX calls_by_status ON calls (status, tenant, id);
CREATE INDEX threads_by_tenant ON threads (tenant, id);
CREATE INDEX threads_by_owner ON threads (tenant, owner, id);
CREATE INDEX runs_by_tenant ON runs (tenant, id);
CREATE INDEX runs_by_user ON runs (tenant, requested_by, id);
CREATE INDEX runs_by_thread ON runs (thread_id, status);
CREATE INDEX runs_by_status ON runs (tenant, status, id);
CREATE INDEX runs_in_thread ON runs (tenant, thread_id, id);
CREATE INDEX runs_by_need ON runs (runnable);
CREATE UNIQUE INDEX runs_by_key ON runs (tenant, requested_by, idempotency_key);
CREATE INDEX grants_by_grantee ON grants (tenant, grantee, tool);
CREATE UNIQUE INDEX keys_by_digest ON keys (digest);
CREATE INDEX outbox_by_target ON outbox (target, due_at);
CREATE INDEX approvals_by_join ON approvals (join_hash, tenant, id);
CREATE UNIQUE INDEX activity_in_order ON activity (tenant, seq);
CREATE INDEX activity_by_at ON activity (tenant, at, seq);
CREATE INDEX activity_by_type ON activity (tenant, type, seq);
CREATE INDEX activity_by_status ON activity (tenant, status, seq);
CREATE INDEX activity_by_tool ON activity (tenant, tool, seq);
CREATE INDEX activity_by_server ON activity (tenant, server, seq);
CREATE INDEX activity_by_actor ON activity (tenant, actor, seq);
CREATE INDEX activity_by_run_id ON activity (tenant, run_id, seq);
COMMIT;
