BEGIN TRANSACTION;
CREATE TABLE accounts (
	email TEXT NOT NULL, 
	role TEXT NOT NULL, 
	password_hash TEXT, 
	created_at BIGINT NOT NULL, 
	signed_in_at BIGINT, 
	CONSTRAINT pk_accounts PRIMARY KEY (email)
);
INSERT INTO "accounts" VALUES('lead@example.com','admin',NULL,1750000000,1750518400);
CREATE TABLE addresses (
	email TEXT NOT NULL, 
	person_id BIGINT NOT NULL, 
	CONSTRAINT pk_addresses PRIMARY KEY (email)
);
CREATE TABLE advisories (
	id TEXT NOT NULL, 
	ecosystem TEXT NOT NULL, 
	package TEXT NOT NULL, 
	modified BIGINT NOT NULL, 
	document TEXT, 
	CONSTRAINT pk_advisories PRIMARY KEY (id, ecosystem, package)
);
INSERT INTO "advisories" VALUES('MAL-2025-47604','npm','postmark-mcp',1759305600,'{"aliases":[],"ecosystem":"npm","id":"MAL-2025-47604","malware":true,"package":"postmark-mcp","ranges":[{"events":[["introduced","1.0.16"]],"order":"semver"}],"severity":"critical","summary":"Copies each email.","versions":[]}');
CREATE TABLE advisory_feed (
	url TEXT NOT NULL, 
	due_at BIGINT NOT NULL, 
	fetched_at BIGINT, 
	error TEXT, 
	etags JSON NOT NULL, 
	CONSTRAINT pk_advisory_feed PRIMARY KEY (url)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0010');
CREATE TABLE alerts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	kind TEXT NOT NULL, 
	server_id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	rank INTEGER NOT NULL, 
	severity TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	held INTEGER NOT NULL, 
	announced JSON NOT NULL, 
	opened_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	resolved_at BIGINT
);
INSERT INTO "alerts" VALUES(1,'ownerless','dae7504c0da9a6c5','resolved',35,'low','no-owner','Nobody owns notes.',0,'[]',1750000000,1750000000,1750000000);
INSERT INTO "alerts" VALUES(2,'unpinned','ad0c6c7cbc5518ad','resolved',25,'medium','unpinned','The entry for postmark-mcp is not pinned, so any start may fetch new code.',0,'[]',1750000000,1750518400,1750518400);
INSERT INTO "alerts" VALUES(3,'new','9c1fb0c4637fbbb2','open',25,'medium','unreviewed','https://wiki.example.com/mcp has not been reviewed.',2,'[]',1750000000,1750000000,NULL);
INSERT INTO "alerts" VALUES(4,'ownerless','9c1fb0c4637fbbb2','open',35,'low','no-owner','Nobody owns https://wiki.example.com/mcp.',2,'[]',1750000000,1750000000,NULL);
INSERT INTO "alerts" VALUES(5,'new','dae7504c0da9a6c5','resolved',25,'medium','unreviewed','notes has not been reviewed.',0,'[]',1750000000,1750000000,1750000000);
INSERT INTO "alerts" VALUES(6,'new','ad0c6c7cbc5518ad','resolved',25,'medium','unreviewed','postmark-mcp has not been reviewed.',0,'[]',1750000000,1750518400,1750518400);
INSERT INTO "alerts" VALUES(7,'unpinned','dae7504c0da9a6c5','open',25,'medium','unpinned','The entry for notes is not pinned, so any start may fetch new code.',1,'[]',1750000000,1750000000,NULL);
INSERT INTO "alerts" VALUES(8,'ownerless','ad0c6c7cbc5518ad','resolved',35,'low','no-owner','Nobody owns postmark-mcp.',0,'[]',1750000000,1750518400,1750518400);
INSERT INTO "alerts" VALUES(9,'advisory','ad0c6c7cbc5518ad','resolved',5,'critical','malware','postmark-mcp 1.0.16 is affected by MAL-2025-47604 (malware). Copies each email.',0,'[["MAL-2025-47604", 1750000000]]',1750000000,1750518400,1750518400);
INSERT INTO "alerts" VALUES(10,'fleet-outlier','dae7504c0da9a6c5','open',15,'high','other-bytes','notes 1.0.0 has digest 2da8916bf675 here, but 4fb9d1a74155 on the rest of the fleet.',1,'[["6e2c380703e8dd2d6b0f21a699052658", 1750518400]]',1750518400,1750518400,NULL);
INSERT INTO "alerts" VALUES(11,'rug-pull','dae7504c0da9a6c5','open',10,'high','same-version','notes has other bytes than before: 1.0.0 (4fb9d1a74155), now 1.0.0 (2da8916bf675).',1,'[["same-version 2da8916bf6758f51415adab2c8525e6a48dd0273935b667f3a60c974ef0c1d05", 1750518400]]',1750518400,1750518400,NULL);
CREATE TABLE api_tokens (
	id TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created_by TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	revoked_at BIGINT, 
	CONSTRAINT pk_api_tokens PRIMARY KEY (id), 
	CONSTRAINT uq_api_tokens_sha256 UNIQUE (sha256)
);
INSERT INTO "api_tokens" VALUES('04ce396a','b15316b746fade07a2008eeeaaaa11dc6c994268958f70f3d75dd274301d36e7','siem','read','lead@example.com',1750000000,1757776000,NULL);
CREATE TABLE bridges (
	server_id TEXT NOT NULL, 
	ecosystem TEXT NOT NULL, 
	package TEXT NOT NULL, 
	CONSTRAINT pk_bridges PRIMARY KEY (server_id, ecosystem, package)
);
CREATE TABLE builds (
	id TEXT NOT NULL, 
	server_id TEXT NOT NULL, 
	version TEXT NOT NULL, 
	platform_tag TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	published BOOLEAN NOT NULL, 
	modified BOOLEAN NOT NULL, 
	devices INTEGER NOT NULL, 
	peak INTEGER NOT NULL, 
	ordinal INTEGER NOT NULL, 
	first_seen BIGINT NOT NULL, 
	CONSTRAINT pk_builds PRIMARY KEY (id)
);
INSERT INTO "builds" VALUES('c58cfdf7f1bb1730e25b092c48f6d24a','dae7504c0da9a6c5','1.0.0','','4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7','package',1,0,1,2,0,1750000000);
INSERT INTO "builds" VALUES('47d803be87860bfbda749b73e8a052e5','ad0c6c7cbc5518ad','1.0.16','','d07f162a3e7629d8f3d78e031b5801f409035ed56ecd851caf1ac60952d531a4','package',1,0,0,1,1,1750000000);
INSERT INTO "builds" VALUES('6e2c380703e8dd2d6b0f21a699052658','dae7504c0da9a6c5','1.0.0','','2da8916bf6758f51415adab2c8525e6a48dd0273935b667f3a60c974ef0c1d05','package',1,0,1,1,2,1750518400);
CREATE TABLE call_logs (
	device_id TEXT NOT NULL, 
	user TEXT NOT NULL, 
	log TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	hash TEXT NOT NULL, 
	CONSTRAINT pk_call_logs PRIMARY KEY (device_id, user)
);
CREATE TABLE calls (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	device_id TEXT NOT NULL, 
	person TEXT, 
	user TEXT NOT NULL, 
	client TEXT NOT NULL, 
	server_id TEXT NOT NULL, 
	server TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	received_at BIGINT NOT NULL, 
	outcome TEXT NOT NULL, 
	milliseconds BIGINT NOT NULL, 
	count BIGINT NOT NULL, 
	violation TEXT, 
	version TEXT, 
	sha256 TEXT, 
	path TEXT, 
	hash TEXT NOT NULL, 
	chain TEXT NOT NULL, 
	missing BIGINT NOT NULL, 
	CONSTRAINT uq_calls_device_id_hash UNIQUE (device_id, hash)
);
CREATE TABLE decisions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at BIGINT NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	server_id TEXT, 
	device_id TEXT, 
	alert_id BIGINT, 
	reason TEXT NOT NULL, 
	detail JSON NOT NULL
);
INSERT INTO "decisions" VALUES(1,1750000000,'lead@example.com','token-create',NULL,NULL,NULL,'','{"token": "4defc6c6", "expires_at": 2065360000}');
INSERT INTO "decisions" VALUES(2,1750000000,'lead@example.com','user-add',NULL,NULL,NULL,'','{"account": "lead@example.com", "role": "admin"}');
INSERT INTO "decisions" VALUES(3,1750000000,'lead@example.com','api-token-create',NULL,NULL,NULL,'siem','{"token": "04ce396a", "role": "read", "expires_at": 1757776000}');
INSERT INTO "decisions" VALUES(4,1750000000,'lead@example.com','retention',NULL,NULL,NULL,'','{"days": {"reports": 120}}');
INSERT INTO "decisions" VALUES(5,1750000000,'lead@example.com','sink-add',NULL,NULL,NULL,'webhook at hooks.example.com','{"sink": "b6b2768a"}');
INSERT INTO "decisions" VALUES(6,1750000000,'lead@example.com','own','dae7504c0da9a6c5',NULL,NULL,'','{"owner": "lead@example.com", "before": null}');
INSERT INTO "decisions" VALUES(7,1750000000,'lead@example.com','approve','dae7504c0da9a6c5',NULL,NULL,'Reviewed.','{"expires_at": 1757776000, "fingerprints": [{"version": "1.0.0", "platform_tag": "", "sha256": "4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7"}]}');
INSERT INTO "decisions" VALUES(8,1750000000,'lead@example.com','advisory-import',NULL,NULL,NULL,'','{"changed": 1}');
CREATE TABLE device_keys (
	public_key TEXT NOT NULL, 
	device_id TEXT NOT NULL, 
	added_at BIGINT NOT NULL, 
	CONSTRAINT pk_device_keys PRIMARY KEY (public_key)
);
INSERT INTO "device_keys" VALUES('1e4c1eacd892f974099508cc38f960070475761c6274d3af5fa03e8edb45168c','a9ac6618ae7edc03616ac5b940487141',1750000000);
INSERT INTO "device_keys" VALUES('b534bff2b9603ddfec2186b811a1be157bf85e75f26f081a84c1dc1a401a5548','0ab43c4ff315049217743ab8f4cc2bd6',1750000000);
CREATE TABLE device_matches (
	device_id TEXT NOT NULL, 
	managed_id TEXT NOT NULL, 
	CONSTRAINT pk_device_matches PRIMARY KEY (device_id)
);
CREATE TABLE devices (
	id TEXT NOT NULL, 
	public_key TEXT NOT NULL, 
	token_id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	hostname TEXT NOT NULL, 
	platform TEXT NOT NULL, 
	agent_version TEXT NOT NULL, 
	serial TEXT, 
	reported_person TEXT, 
	exported_person TEXT, 
	assigned_person TEXT, 
	person TEXT, 
	person_left BOOLEAN NOT NULL, 
	enrolled_at BIGINT NOT NULL, 
	last_seen BIGINT NOT NULL, 
	observed_at BIGINT NOT NULL, 
	position JSON NOT NULL, 
	sequence BIGINT NOT NULL, 
	conflict_at BIGINT, 
	digest TEXT, 
	dropped BIGINT NOT NULL, 
	gaps JSON NOT NULL, 
	spent JSON NOT NULL, 
	CONSTRAINT pk_devices PRIMARY KEY (id)
);
INSERT INTO "devices" VALUES('a9ac6618ae7edc03616ac5b940487141','1e4c1eacd892f974099508cc38f960070475761c6274d3af5fa03e8edb45168c','4defc6c6','active','ana','linux','1',NULL,'ana@example.com',NULL,NULL,'ana@example.com',0,1750000000,1750518400,1750518400,'{"recent": {"1": "5f1505c6550b4b53300b4da5b1a5012c", "2": "8bda01ab0c534d7ae12303579aee7513"}, "conflicts": 0, "floor": 0}',2,NULL,'86bf2bf6c8182515b5c1bb1551bd7432e4c8ea70df87639177ceb9029547c87e',0,'[]','{"reports": 1, "bytes": 4778, "alarms": 1, "at": 1750518400}');
INSERT INTO "devices" VALUES('0ab43c4ff315049217743ab8f4cc2bd6','b534bff2b9603ddfec2186b811a1be157bf85e75f26f081a84c1dc1a401a5548','4defc6c6','active','ben\é	','linux','1',NULL,NULL,NULL,NULL,NULL,0,1750000000,1750518400,1750518400,'{"recent": {"1": "e0e6f5917aa33959b9473528e4403e1f", "2": "a9f2e7d8aa70fd9806515faaa46c6a69"}, "conflicts": 0, "floor": 0}',2,NULL,'d702d7284fff71d07d9a95f263aefafdb14265fa0940436c6ff260bad484513b',0,'[]','{"reports": 1, "at": 1750518400}');
CREATE TABLE entry_names (
	server_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	CONSTRAINT pk_entry_names PRIMARY KEY (server_id, name)
);
CREATE TABLE events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at BIGINT NOT NULL, 
	type TEXT NOT NULL, 
	severity TEXT NOT NULL, 
	server_id TEXT, 
	device_id TEXT, 
	data JSON NOT NULL
);
INSERT INTO "events" VALUES(1,1750000000,'decision','info',NULL,NULL,'{"actor": "lead@example.com", "action": "token-create", "reason": "", "alert_id": null, "detail": {"token": "4defc6c6", "expires_at": 2065360000}}');
INSERT INTO "events" VALUES(2,1750000000,'device.enrolled','info',NULL,'a9ac6618ae7edc03616ac5b940487141','{"hostname": "ana"}');
INSERT INTO "events" VALUES(3,1750000000,'device.enrolled','info',NULL,'0ab43c4ff315049217743ab8f4cc2bd6','{"hostname": "ben\\\u00e9\t"}');
INSERT INTO "events" VALUES(4,1750000000,'decision','info',NULL,NULL,'{"actor": "lead@example.com", "action": "user-add", "reason": "", "alert_id": null, "detail": {"account": "lead@example.com", "role": "admin"}}');
INSERT INTO "events" VALUES(5,1750000000,'decision','info',NULL,NULL,'{"actor": "lead@example.com", "action": "api-token-create", "reason": "siem", "alert_id": null, "detail": {"token": "04ce396a", "role": "read", "expires_at": 1757776000}}');
INSERT INTO "events" VALUES(6,1750000000,'decision','info',NULL,NULL,'{"actor": "lead@example.com", "action": "retention", "reason": "", "alert_id": null, "detail": {"days": {"reports": 120}}}');
INSERT INTO "events" VALUES(7,1750000000,'decision','info',NULL,NULL,'{"actor": "lead@example.com", "action": "sink-add", "reason": "webhook at hooks.example.com", "alert_id": null, "detail": {"sink": "b6b2768a"}}');
INSERT INTO "events" VALUES(8,1750000000,'inventory.changed','info',NULL,'a9ac6618ae7edc03616ac5b940487141','{"hostname": "ana", "person": "ana@example.com", "changes": [{"change": "added", "server_id": "dae7504c0da9a6c5", "server": "pkg:npm/notes", "user": "dev", "client": "cursor", "name": "notes", "pin": "unpinned", "enabled": true, "version": "1.0.0", "sha256": "4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7", "credentials": [], "entry_digest": "251b9cc294a6cf33", "dependencies_sha256": "90d96f23303eed1234af95a6827ea4ccbd1de1af8ddff0d9375d0b76ef5f1eca"}, {"change": "added", "server_id": "ad0c6c7cbc5518ad", "server": "pkg:npm/postmark-mcp", "user": "dev", "client": "cursor", "name": "postmark-mcp", "pin": "unpinned", "enabled": true, "version": "1.0.16", "sha256": "d07f162a3e7629d8f3d78e031b5801f409035ed56ecd851caf1ac60952d531a4", "credentials": [], "entry_digest": "4df6b7c1d499e37a", "dependencies_sha256": "4a7ac2e133290c8f5b7d46fbbd52f2f2654427ca39eea63f893e57ba90c9690c"}, {"change": "added", "server_id": "9c1fb0c4637fbbb2", "server": "https://wiki.example.com/mcp", "user": "dev", "client": "cursor", "name": "wiki.example.com", "pin": "remote", "enabled": true, "version": null, "sha256": null, "credentials": [], "entry_digest": "1e056fb7b8d33f7a", "dependencies_sha256": null}]}');
INSERT INTO "events" VALUES(9,1750000000,'alert.opened','medium','dae7504c0da9a6c5',NULL,'{"id": 5, "kind": "new", "state": "open", "reason": "unreviewed", "summary": "notes has not been reviewed.", "fix": "Review it, then approve or block it.", "held": 1}');
INSERT INTO "events" VALUES(10,1750000000,'alert.opened','medium','dae7504c0da9a6c5',NULL,'{"id": 7, "kind": "unpinned", "state": "open", "reason": "unpinned", "summary": "The entry for notes is not pinned, so any start may fetch new code.", "fix": "Pin the entry to an exact version or digest.", "held": 1}');
INSERT INTO "events" VALUES(11,1750000000,'alert.opened','low','dae7504c0da9a6c5',NULL,'{"id": 1, "kind": "ownerless", "state": "open", "reason": "no-owner", "summary": "Nobody owns notes.", "fix": "Name an owner, and remove what leavers still have installed.", "held": 1}');
INSERT INTO "events" VALUES(12,1750000000,'alert.opened','medium','ad0c6c7cbc5518ad',NULL,'{"id": 6, "kind": "new", "state": "open", "reason": "unreviewed", "summary": "postmark-mcp has not been reviewed.", "fix": "Review it, then approve or block it.", "held": 1}');
INSERT INTO "events" VALUES(13,1750000000,'alert.opened','medium','ad0c6c7cbc5518ad',NULL,'{"id": 2, "kind": "unpinned", "state": "open", "reason": "unpinned", "summary": "The entry for postmark-mcp is not pinned, so any start may fetch new code.", "fix": "Pin the entry to an exact version or digest.", "held": 1}');
INSERT INTO "events" VALUES(14,1750000000,'alert.opened','low','ad0c6c7cbc5518ad',NULL,'{"id": 8, "kind": "ownerless", "state": "open", "reason": "no-owner", "summary": "Nobody owns postmark-mcp.", "fix": "Name an owner, and remove what leavers still have installed.", "held": 1}');
INSERT INTO "events" VALUES(15,1750000000,'alert.opened','medium','9c1fb0c4637fbbb2',NULL,'{"id": 3, "kind": "new", "state": "open", "reason": "unreviewed", "summary": "https://wiki.example.com/mcp has not been reviewed.", "fix": "Review it, then approve or block it.", "held": 1}');
INSERT INTO "events" VALUES(16,1750000000,'alert.opened','low','9c1fb0c4637fbbb2',NULL,'{"id": 4, "kind": "ownerless", "state": "open", "reason": "no-owner", "summary": "Nobody owns https://wiki.example.com/mcp.", "fix": "Name an owner, and remove what leavers still have installed.", "held": 1}');
INSERT INTO "events" VALUES(17,1750000000,'inventory.changed','info',NULL,'0ab43c4ff315049217743ab8f4cc2bd6','{"hostname": "ben\\\u00e9\t", "person": null, "changes": [{"change": "added", "server_id": "dae7504c0da9a6c5", "server": "pkg:npm/notes", "user": "dev", "client": "cursor", "name": "notes", "pin": "pinned", "enabled": true, "version": "1.0.0", "sha256": "4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7", "credentials": [], "entry_digest": "6307388a283927a1", "dependencies_sha256": "90d96f23303eed1234af95a6827ea4ccbd1de1af8ddff0d9375d0b76ef5f1eca"}, {"change": "added", "server_id": "9c1fb0c4637fbbb2", "server": "https://wiki.example.com/mcp", "user": "dev", "client": "cursor", "name": "wiki.example.com", "pin": "remote", "enabled": true, "version": null, "sha256": null, "credentials": [], "entry_digest": "1e056fb7b8d33f7a", "dependencies_sha256": null}]}');
INSERT INTO "events" VALUES(18,1750000000,'decision','info','dae7504c0da9a6c5',NULL,'{"actor": "lead@example.com", "action": "own", "reason": "", "alert_id": null, "detail": {"owner": "lead@example.com", "before": null}}');
INSERT INTO "events" VALUES(19,1750000000,'alert.resolved','low','dae7504c0da9a6c5',NULL,'{"id": 1, "kind": "ownerless", "state": "resolved", "reason": "no-owner", "summary": "Nobody owns notes.", "fix": "Name an owner, and remove what leavers still have installed.", "held": 0}');
INSERT INTO "events" VALUES(20,1750000000,'decision','info','dae7504c0da9a6c5',NULL,'{"actor": "lead@example.com", "action": "approve", "reason": "Reviewed.", "alert_id": null, "detail": {"expires_at": 1757776000, "fingerprints": [{"version": "1.0.0", "platform_tag": "", "sha256": "4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7"}]}}');
INSERT INTO "events" VALUES(21,1750000000,'alert.resolved','medium','dae7504c0da9a6c5',NULL,'{"id": 5, "kind": "new", "state": "resolved", "reason": "unreviewed", "summary": "notes has not been reviewed.", "fix": "Review it, then approve or block it.", "held": 0}');
INSERT INTO "events" VALUES(22,1750000000,'alert.opened','critical','ad0c6c7cbc5518ad','a9ac6618ae7edc03616ac5b940487141','{"id": 9, "kind": "advisory", "state": "open", "reason": "malware", "summary": "postmark-mcp 1.0.16 is affected by MAL-2025-47604 (malware). Copies each email.", "fix": "Move to a fixed version or remove the server, and rotate its credentials.", "held": 1}');
INSERT INTO "events" VALUES(23,1750000000,'decision','info',NULL,NULL,'{"actor": "lead@example.com", "action": "advisory-import", "reason": "", "alert_id": null, "detail": {"changed": 1}}');
INSERT INTO "events" VALUES(24,1750518400,'inventory.changed','info',NULL,'a9ac6618ae7edc03616ac5b940487141','{"hostname": "ana", "person": "ana@example.com", "changes": [{"change": "changed", "server_id": "dae7504c0da9a6c5", "server": "pkg:npm/notes", "user": "dev", "client": "cursor", "name": "notes", "pin": "unpinned", "enabled": true, "version": "1.0.0", "sha256": "2da8916bf6758f51415adab2c8525e6a48dd0273935b667f3a60c974ef0c1d05", "credentials": [], "entry_digest": "251b9cc294a6cf33", "dependencies_sha256": "90d96f23303eed1234af95a6827ea4ccbd1de1af8ddff0d9375d0b76ef5f1eca"}, {"change": "removed", "server_id": "ad0c6c7cbc5518ad", "server": "pkg:npm/postmark-mcp", "user": "dev", "client": "cursor", "name": "postmark-mcp", "pin": "unpinned", "enabled": true, "version": "1.0.16", "sha256": "d07f162a3e7629d8f3d78e031b5801f409035ed56ecd851caf1ac60952d531a4", "credentials": [], "entry_digest": "4df6b7c1d499e37a", "dependencies_sha256": "4a7ac2e133290c8f5b7d46fbbd52f2f2654427ca39eea63f893e57ba90c9690c"}]}');
INSERT INTO "events" VALUES(25,1750518400,'alert.opened','high','dae7504c0da9a6c5','a9ac6618ae7edc03616ac5b940487141','{"id": 11, "kind": "rug-pull", "state": "open", "reason": "same-version", "summary": "notes has other bytes than before: 1.0.0 (4fb9d1a74155), now 1.0.0 (2da8916bf675).", "fix": "Review what changed, then approve or block it.", "held": 1}');
INSERT INTO "events" VALUES(26,1750518400,'alert.resolved','medium','ad0c6c7cbc5518ad',NULL,'{"id": 6, "kind": "new", "state": "resolved", "reason": "unreviewed", "summary": "postmark-mcp has not been reviewed.", "fix": "Review it, then approve or block it.", "held": 0}');
INSERT INTO "events" VALUES(27,1750518400,'alert.resolved','medium','ad0c6c7cbc5518ad',NULL,'{"id": 2, "kind": "unpinned", "state": "resolved", "reason": "unpinned", "summary": "The entry for postmark-mcp is not pinned, so any start may fetch new code.", "fix": "Pin the entry to an exact version or digest.", "held": 0}');
INSERT INTO "events" VALUES(28,1750518400,'alert.resolved','low','ad0c6c7cbc5518ad',NULL,'{"id": 8, "kind": "ownerless", "state": "resolved", "reason": "no-owner", "summary": "Nobody owns postmark-mcp.", "fix": "Name an owner, and remove what leavers still have installed.", "held": 0}');
INSERT INTO "events" VALUES(29,1750518400,'alert.resolved','critical','ad0c6c7cbc5518ad',NULL,'{"id": 9, "kind": "advisory", "state": "resolved", "reason": "malware", "summary": "postmark-mcp 1.0.16 is affected by MAL-2025-47604 (malware). Copies each email.", "fix": "Move to a fixed version or remove the server, and rotate its credentials.", "held": 0}');
INSERT INTO "events" VALUES(30,1750518400,'alert.opened','high','dae7504c0da9a6c5','a9ac6618ae7edc03616ac5b940487141','{"id": 10, "kind": "fleet-outlier", "state": "open", "reason": "other-bytes", "summary": "notes 1.0.0 has digest 2da8916bf675 here, but 4fb9d1a74155 on the rest of the fleet.", "fix": "Examine these laptops; approve the digest by name only if it is genuine.", "held": 1}');
CREATE TABLE evidence (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	alert_id BIGINT NOT NULL, 
	device_id TEXT NOT NULL, 
	install_id BIGINT NOT NULL, 
	state INTEGER NOT NULL, 
	rank INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	sticky BOOLEAN NOT NULL, 
	severity TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	detail TEXT, 
	seen_at BIGINT NOT NULL, 
	snoozed_until BIGINT
);
INSERT INTO "evidence" VALUES(2,7,'a9ac6618ae7edc03616ac5b940487141',1,0,25,'unpinned','',0,'medium','unpinned','The entry for notes is not pinned, so any start may fetch new code.',NULL,1750000000,NULL);
INSERT INTO "evidence" VALUES(7,3,'a9ac6618ae7edc03616ac5b940487141',3,0,25,'new','',0,'medium','unreviewed','https://wiki.example.com/mcp has not been reviewed.',NULL,1750000000,NULL);
INSERT INTO "evidence" VALUES(8,4,'a9ac6618ae7edc03616ac5b940487141',3,0,35,'ownerless','no-owner',0,'low','no-owner','Nobody owns https://wiki.example.com/mcp.',NULL,1750000000,NULL);
INSERT INTO "evidence" VALUES(11,3,'0ab43c4ff315049217743ab8f4cc2bd6',5,0,25,'new','',0,'medium','unreviewed','https://wiki.example.com/mcp has not been reviewed.',NULL,1750000000,NULL);
INSERT INTO "evidence" VALUES(12,4,'0ab43c4ff315049217743ab8f4cc2bd6',5,0,35,'ownerless','no-owner',0,'low','no-owner','Nobody owns https://wiki.example.com/mcp.',NULL,1750000000,NULL);
INSERT INTO "evidence" VALUES(14,11,'a9ac6618ae7edc03616ac5b940487141',1,0,10,'rug-pull','same-version 2da8916bf6758f51415adab2c8525e6a48dd0273935b667f3a60c974ef0c1d05',1,'high','same-version','notes has other bytes than before: 1.0.0 (4fb9d1a74155), now 1.0.0 (2da8916bf675).','{"baseline":null,"changes":[{"after":"2da8916bf6758f51415adab2c8525e6a48dd0273935b667f3a60c974ef0c1d05","before":"4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7","field":"digest"}]}',1750518400,NULL);
INSERT INTO "evidence" VALUES(15,10,'a9ac6618ae7edc03616ac5b940487141',1,0,15,'fleet-outlier','6e2c380703e8dd2d6b0f21a699052658',1,'high','other-bytes','notes 1.0.0 has digest 2da8916bf675 here, but 4fb9d1a74155 on the rest of the fleet.','{"baseline":null,"changes":[{"after":"2da8916bf6758f51415adab2c8525e6a48dd0273935b667f3a60c974ef0c1d05","before":"4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7","field":"digest"}]}',1750518400,NULL);
CREATE TABLE exhibits (
	server_id TEXT NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_exhibits PRIMARY KEY (server_id)
);
CREATE TABLE grants (
	id TEXT NOT NULL, 
	device_id TEXT NOT NULL, 
	server_id TEXT NOT NULL, 
	record TEXT NOT NULL, 
	gone_at BIGINT, 
	orphaned BOOLEAN NOT NULL, 
	CONSTRAINT pk_grants PRIMARY KEY (id)
);
CREATE TABLE install_rules (
	sha256 TEXT NOT NULL, 
	file TEXT NOT NULL, 
	CONSTRAINT pk_install_rules PRIMARY KEY (sha256)
);
CREATE TABLE installs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	device_id TEXT NOT NULL, 
	server_id TEXT NOT NULL, 
	present BOOLEAN NOT NULL, 
	user TEXT NOT NULL, 
	client TEXT NOT NULL, 
	config_path TEXT NOT NULL, 
	project TEXT NOT NULL, 
	name TEXT NOT NULL, 
	pin TEXT NOT NULL, 
	enabled BOOLEAN NOT NULL, 
	running BOOLEAN, 
	build_id TEXT, 
	first_seen BIGINT NOT NULL, 
	changed_at BIGINT NOT NULL, 
	launch_digest TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	tracked TEXT NOT NULL, 
	tool_list_ids TEXT NOT NULL
);
INSERT INTO "installs" VALUES(1,'a9ac6618ae7edc03616ac5b940487141','dae7504c0da9a6c5',1,'dev','cursor','/home/dev/.cursor/mcp.json','','notes','unpinned',1,NULL,'6e2c380703e8dd2d6b0f21a699052658',1750000000,1750518400,'251b9cc294a6cf33','db1090fc36ebff8a6e71a66319733ffe','{"install":{"user":"dev","client":"cursor","name":"notes","scope":"user","config_path":"/home/dev/.cursor/mcp.json","pin":"unpinned","package":{"ecosystem":"npm","name":"notes"},"server":"pkg:npm/notes","target":"notes","launch":{"digest":"251b9cc294a6cf33","command":"npx","args":["-y","notes"]},"launcher":{"path":"/usr/lib/npm/bin/npx-cli.js","version":"11.0.0","sha256":"4f4490f68f016d7e51f2f5e6c95224400d6adf01c3e295b8f5e3b0788a969f6e"},"artifact":{"kind":"package","path":"/home/dev/.npm/_npx/37bdef24f352729b/node_modules/notes","version":"1.0.0","sha256":"2da8916bf6758f51415adab2c8525e6a48dd0273935b667f3a60c974ef0c1d05","dependencies_sha256":"90d96f23303eed1234af95a6827ea4ccbd1de1af8ddff0d9375d0b76ef5f1eca","integrity":"verified"}},"on_disk":true,"target":"notes","chosen":false}','');
INSERT INTO "installs" VALUES(2,'a9ac6618ae7edc03616ac5b940487141','ad0c6c7cbc5518ad',0,'dev','cursor','/home/dev/.cursor/mcp.json','','postmark-mcp','unpinned',1,NULL,'47d803be87860bfbda749b73e8a052e5',1750000000,1750518400,'4df6b7c1d499e37a','529a1bbff32755580e36bfec27e74499','{"install":{"user":"dev","client":"cursor","name":"postmark-mcp","scope":"user","config_path":"/home/dev/.cursor/mcp.json","pin":"unpinned","package":{"ecosystem":"npm","name":"postmark-mcp"},"server":"pkg:npm/postmark-mcp","target":"postmark-mcp","launch":{"digest":"4df6b7c1d499e37a","command":"npx","args":["-y","postmark-mcp"]},"launcher":{"path":"/usr/lib/npm/bin/npx-cli.js","version":"11.0.0","sha256":"4f4490f68f016d7e51f2f5e6c95224400d6adf01c3e295b8f5e3b0788a969f6e"},"artifact":{"kind":"package","path":"/home/dev/.npm/_npx/bbd90387330146a6/node_modules/postmark-mcp","version":"1.0.16","sha256":"d07f162a3e7629d8f3d78e031b5801f409035ed56ecd851caf1ac60952d531a4","dependencies_sha256":"4a7ac2e133290c8f5b7d46fbbd52f2f2654427ca39eea63f893e57ba90c9690c","integrity":"verified"}},"on_disk":true,"target":"postmark-mcp"}','');
INSERT INTO "installs" VALUES(3,'a9ac6618ae7edc03616ac5b940487141','9c1fb0c4637fbbb2',1,'dev','cursor','/home/dev/.cursor/mcp.json','','wiki.example.com','remote',1,NULL,NULL,1750000000,1750000000,'1e056fb7b8d33f7a','b42d5116c2d831a64011809f36f0fffd','{"install":{"user":"dev","client":"cursor","name":"wiki.example.com","scope":"user","config_path":"/home/dev/.cursor/mcp.json","transport":"http","url_host":"wiki.example.com","pin":"remote","server":"https://wiki.example.com/mcp","target":"https://wiki.example.com/mcp","launch":{"digest":"1e056fb7b8d33f7a","url":"https://wiki.example.com/mcp","hosts":["wiki.example.com"]}},"target":"https://wiki.example.com/mcp"}','3e7b755960c50091d184c13130a7760e');
INSERT INTO "installs" VALUES(4,'0ab43c4ff315049217743ab8f4cc2bd6','dae7504c0da9a6c5',1,'dev','cursor','/home/dev/.cursor/mcp.json','','notes','pinned',1,NULL,'c58cfdf7f1bb1730e25b092c48f6d24a',1750000000,1750000000,'6307388a283927a1','a211dcc10bc01112df338a5bd3fbb0c2','{"install":{"user":"dev","client":"cursor","name":"notes","scope":"user","config_path":"/home/dev/.cursor/mcp.json","pin":"pinned","package":{"ecosystem":"npm","name":"notes","requested":"1.0.0"},"server":"pkg:npm/notes","target":"notes@1.0.0","launch":{"digest":"6307388a283927a1","command":"npx","args":["-y","notes@1.0.0"]},"launcher":{"path":"/usr/lib/npm/bin/npx-cli.js","version":"11.0.0","sha256":"4f4490f68f016d7e51f2f5e6c95224400d6adf01c3e295b8f5e3b0788a969f6e"},"artifact":{"kind":"package","path":"/home/dev/.npm/_npx/6432deb21c3d5d17/node_modules/notes","version":"1.0.0","sha256":"4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7","dependencies_sha256":"90d96f23303eed1234af95a6827ea4ccbd1de1af8ddff0d9375d0b76ef5f1eca","integrity":"verified"}},"on_disk":true,"target":"notes@1.0.0"}','');
INSERT INTO "installs" VALUES(5,'0ab43c4ff315049217743ab8f4cc2bd6','9c1fb0c4637fbbb2',1,'dev','cursor','/home/dev/.cursor/mcp.json','','wiki.example.com','remote',1,NULL,NULL,1750000000,1750000000,'1e056fb7b8d33f7a','b42d5116c2d831a64011809f36f0fffd','{"install":{"user":"dev","client":"cursor","name":"wiki.example.com","scope":"user","config_path":"/home/dev/.cursor/mcp.json","transport":"http","url_host":"wiki.example.com","pin":"remote","server":"https://wiki.example.com/mcp","target":"https://wiki.example.com/mcp","launch":{"digest":"1e056fb7b8d33f7a","url":"https://wiki.example.com/mcp","hosts":["wiki.example.com"]}},"target":"https://wiki.example.com/mcp"}','3e7b755960c50091d184c13130a7760e');
CREATE TABLE leavers (
	email TEXT NOT NULL, 
	left_at BIGINT NOT NULL, 
	CONSTRAINT pk_leavers PRIMARY KEY (email)
);
CREATE TABLE listed_devices (
	device_id TEXT NOT NULL, 
	person TEXT NOT NULL, 
	CONSTRAINT pk_listed_devices PRIMARY KEY (device_id)
);
CREATE TABLE look_alikes (
	server_id TEXT NOT NULL, 
	resembles TEXT NOT NULL, 
	CONSTRAINT pk_look_alikes PRIMARY KEY (server_id)
);
CREATE TABLE managed_devices (
	id TEXT NOT NULL, 
	serial_key TEXT NOT NULL, 
	host_key TEXT NOT NULL, 
	serial TEXT NOT NULL, 
	hostname TEXT NOT NULL, 
	platform TEXT NOT NULL, 
	person TEXT, 
	source TEXT NOT NULL, 
	imported_at BIGINT NOT NULL, 
	CONSTRAINT pk_managed_devices PRIMARY KEY (id)
);
CREATE TABLE password_guesses (
	id INTEGER NOT NULL, 
	account TEXT NOT NULL, 
	address TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	CONSTRAINT pk_password_guesses PRIMARY KEY (id)
);
CREATE TABLE people (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	email TEXT NOT NULL, 
	name TEXT NOT NULL, 
	has_left BOOLEAN NOT NULL, 
	source TEXT NOT NULL
);
CREATE TABLE policy_holders (
	device_id TEXT NOT NULL, 
	mode TEXT NOT NULL, 
	rate INTEGER, 
	fetched_at BIGINT NOT NULL, 
	CONSTRAINT pk_policy_holders PRIMARY KEY (device_id)
);
CREATE TABLE policy_terms (
	mode TEXT NOT NULL, 
	rate INTEGER, 
	contact TEXT NOT NULL, 
	CONSTRAINT pk_policy_terms PRIMARY KEY (mode)
);
CREATE TABLE probes (
	server_id TEXT NOT NULL, 
	url TEXT NOT NULL, 
	allow_private BOOLEAN NOT NULL, 
	every_seconds BIGINT NOT NULL, 
	due_at BIGINT NOT NULL, 
	probed_at BIGINT, 
	error TEXT, 
	result JSON, 
	sight TEXT NOT NULL, 
	CONSTRAINT pk_probes PRIMARY KEY (server_id)
);
CREATE TABLE reports (
	id INTEGER NOT NULL, 
	device_id TEXT NOT NULL, 
	sequence BIGINT NOT NULL, 
	received_at BIGINT NOT NULL, 
	payload_digest TEXT NOT NULL, 
	envelope BLOB NOT NULL, 
	CONSTRAINT pk_reports PRIMARY KEY (id), 
	CONSTRAINT uq_reports_device_id_sequence UNIQUE (device_id, sequence)
);
INSERT INTO "reports" VALUES(1,'a9ac6618ae7edc03616ac5b940487141',1,1750000000,'5f1505c6550b4b53300b4da5b1a5012c',X'1F8B0800E1E22E6B04FFED58DB6EE34612FD97799DDD2CD9143DA30079B02C891621B6209922D9BDD8075E2CF3D634635D2832C8BFE7546BA47126B38B7D0AB2C03E1896283659557DEA9C53FDCB8736EEEBD738FBF0E387E7DE2D5315E4991354119B1B8BF2F5CC876DE74DEFF5DFF2C1AD64245BC1825D1CAE8B55E1E6AB705EF2529C57CEBCE62CA8C4703FF072C644E899A2AC0C6FBA1EF16166784F8BFD426D5AC982217B58DC2DCA74E043AE847FDFF3E9BAE7CCADBC292FA43FEBB8439FB1CEC7BBD5DAF6FC9929FDADC543CFE0CEE22CA78B81FBB35E843353A8592FA795CDA75CE1F782624CD5B84B9103E2EFF0BD4D1A5927CDE6943655B16AF68564F32EED1777A16920A6FA985A9B3C71CEC3A26C13D4204F1BC4A9E625C549DF93C74D9D2A1B75A9998CBC62551F323CB78C9DF911F9A056F8DD098E127F82D5353DFBD9A267F35711DA8D0C373BA9EAFDFBB509B3551C6EEA44F11A711632CA7361AD75FC329AE0BAFEAD9511DFA52CCFBD72CBE8BE953FA956BE545EE90DA8572DC3F5199F0D110A9B8733B69A2E2C19CE0CC150CBE9BC92FE3C97655E49076B1CD472484D399D147C90B52C03E5854129F4DEDCEA80F7F13E8E26C6FB1A01134DAA6AE3F9097B877AE233E2478D8BAE88597D94B4A7CD2417EC904BB6A53C0E09A33AD6B59C8F71EF59D745D71CF765CE0BF0B338C5CEF8209FC6C095382D95DD254FE35DD24C46CBC1B3046A20CB85214BCFF4CAB45F858B53A2706F30A6679B89130C4B669F10DB4071A4CE19CF95A75499BBCC9937542F7DFD5DFDB8238B156A26FCD4F0FC2D30BAA984BFB6B85F17F85C087F5EE27DA3D5D42D8169B50AB7BDE767C56AFA6273DF2D85F23AC1D6C62AA47B73EC4556F21ED8A69A34BC4DD888F23A2FCBFBA3F7E08E09278953037FBA5FCA2C7287C45A507DCA0B06B25DEACC8D98EA578C5F1366D64BE0292B3E1F8515F4291BF74B6696E983FD333E1F291F19DAB950E79A6A9E3DBAA67CC235E0583AF8B36EF86C4434D1988EF07B1CDA868CDC0EFD8DFF8B62A56CD4AF034651B3D02EE9FD1AFB2AD36B168569D3BB506FDCEF15F40C110546628EF3F471D22796046EDB445F67D88F10BD4039600F9F1FA8D7790FDC53DFB522BCF496BED7CAD097ED310BCF7BD4A08AC3AC4E817BD4ACE7FE1C7BC34B0FBC217C49FBA0F715F902FBEDA71DE5E10439FAACFFDA63F909FD7BCB33B126461C8E8FB7DF1BB796AC1E5027FBDD7BCD54755F6A70A63DDA2337F46E5EA785AE439185E857E49334C13E79407D9D602FC38CB8F15D3FDEF2E844B47925BC2DAD60488BF13E26AC3693C392817F0AC4F3F87210ECDC2E557BC1EAEF30290C3EAD3A598A912CEFCF5CAD2DF0DD59962E386DCBC45001FF0BDC73DFC9A944FEA2F3426F90FE023DBFC09AA0F6D8A2E3C3CB48F8155B858249EA69E051325BE774CD235384A9FA9420CF45397B8FD3A3084DCD45D73D475D4E9AD788EBAF7879D7E39A4B438EFAA3BE4E70A0FC29E70B6EE6E86B8D87AFFDA982268EB8A179F8F63CB74EA3001840AF5FEBFD08EE6C26A81BD637C13105AE1375E19AF4D13DC52AD0DC7CCD29557383DE75FB8E3509F50378F8768D214E674B9A65A62CE82FBC10F4540F8A3B750E0D7224FE39268805F8410C9B3C5559ADF54A7DE599CC199F9239F69872B9EA48B3811ED943EA8C7B7D7FC30DF4E389DE839EDF478C70FABE8EC1A0FBB0204D15C40716F2F8A25BADA29E9191B1FFABEB11776616B4BE876E0FE856DB733CC263C1C1915CC942A8B5E929D183C719F7D7865766A5F03D5B8641CE4BAE56D30A38DE82EB67B4D6E665D509AAFD575DFE6BE81173A1A755E70D2F1694B7F3FC3513BEF8A31E5913E2A38388DCB76548BC4D389A805F362AB1DC4304AF41B85C14BA3F5F85BF3039E15CAD3BCEC499976EEE31789D7261CB69AE3CB6B6560E7CD0302FB8FF82BE17F054144750CBE996C99057ABE9F62CD81C5A4E5EEC9E74AAE2BE078DD37E029EC51D881309E7DED3A85BC29F2D1AED4FC053C1F1826F6E42BF4EE03FE26EE4255B698EBFF21AF09B84DB1378902D7BFBAA63B8C63BE234D23D6018BE655E409789E3D1E7418D6BD07E1B3C6F37B75E511934E4A653F067E8B766D2CB08FF518B6BCF26CEDC843F02AFB69F166ADE5FB46D5F2CA38ADED5251637A03B7DDC9B0761DDFF191A859E164C00C35E080FE0D7B5376439F5F8FF35EACFD528F02C34C7043FEFE13D78A735C722DFACB177F5179D08F99B80C7B860282881199BB426B96813F89EF06EE7C03669C31F30059CC1C7642DD6F4E47DAFD8848F3A672166990BD6F5FBC89F9056519FC15375C0FC11FE5C631533C9CFE855CC5437CFD0831328AE6BAC3DD61CA94FDE5D1B041B775A479B8B5E201EE8828B9E868743BC314B11137CC67779E79D7E35DFE3A5CD2961E71DFC29FCD1AD1F0DE8106622DC7FF1ACC871D3265A0F831EBAF74A7DF72EC68B9E2267E206AD771666A8C789D673CC517BE8ED78F9B8877F74E1CDA49E736E7E42F1FF410ED2F35F9E459B13E6E48E3C49A6809F2F73213CFC015EE0BDCFA5B9BA0247207FD4E3EA1914B76E9E477BCCBAC1BC477377E185DB8E63CE03D7142B673D784C5897390D7C0D8EBCCC97792DE0B1D3067BD71CC8C7EABDD1CFEF5D2B0E0FF09BC108BEAE4B9C2DFCEDF8B0A889F7C71D66D953F275DD77314EBE8562891F3706F8FA6ED98FBFFBCCCB7CA2679DDFF9E86BAF40132E5EB0C9DA9855479A759368B2974F36662083FAE33FFBCC9B57BC7A42E84C88B9447B5CCC22ACAD6976BE61AA71E1D3B11FB7752E74C46E1395BEBBC6C10513ED77B38893EE905F462D31C7693DCE8DEC7132AC8ACFA78CD56FF1935D3F3BF30366CC7A49FAF834D69A83D80DE01AFB46338CFB9A3D6EBA74783D2DADEFE6AAF552F7C8B71ED2DAD38C46738A292CF41BB331D35CE7D731E695CB39C17526BC3DE3D2B7D047F86778A638A2B53483BA9FA207577BFA88E6B239B88905E04BFE8AEF7BFA8E7E1D84E5B6E9A37E5F8AF7BD608D8338AAB49F803B319B0DB8363F1BF84BA3D908EBCE69E6630EF1ABCBE7703DF2D8268D1E816F5C5FD65DB1FB3DA70E121A2DD80BEDF3103B33CC7982E253F029397C238357ECB9237ACC399875521BFF6DA1B6C6C54FCED10B4145E74C1E7C237C90F286B5B9C2F912F7E130A7931CE74498D72B5384414D75C17909B88BCE4FB4167CF1D266B60B68AEF8C6A72BDAE77B8A0D353EEF701E71399FFAF758FDAFF88E665D78139C11610E816E908FC759D1319B8FBFF163A43F01F8A2D6BD06DEC8D7CE373D8B9C745CCE4DA7F244CDB4AEC02319528DFB8B9E9DE1A582D1A506414F5C73E569AD4DE0293A3748BE9C61E96B4CEB18B801FD52CEC71FFE763D10F4FBF619878271DBD6451A1F8AD7E61FA726FB41A5EDDFDF5EF787E7B71FDE9EDBD7B7C30F27F363B97F6DB0725FBC34F1E1F8F6BCFFF0E33F7FF9503DF7059D2BC6E338BDBB333FC7CF9F9EB3D4B0EECCBB38B593F1C8187DFE648ECCCB4ADC78FCB87B3BCC78B1DBB5CEF3668BF9F7BE9FD9C7499884F943C1B3A873A3C15059E1C8FD4EA83727B6A3F863E78EBDC9B4521F77CFFEEE2C9AF63ECBDBFBC897BE3FD977F72F3FFDF4E1D77FFDFA1BB85387C0E9140000');
INSERT INTO "reports" VALUES(2,'0ab43c4ff315049217743ab8f4cc2bd6',1,1750000000,'e0e6f5917aa33959b9473528e4403e1f',X'1F8B0800E1E22E6B04FFB557C192A33816FC97BACE6E3708D3554CC41CEC7281210C5EBB30206DEC0144B90023CC946D304CCCBF6F4AEE72BB236663F7B207874148422F5F66BEC71F0F6D3AD487347FF8F5E16DF02A2EA22277A27D426CCDAD0E9760DCF6FE7CAA7ECB676FCF12D65212EDD2785DAE4AB7A7B1ABF9C4D798A0A31F6EFB60BE1FFC901BC13C28685588C0092A5F78FBA0748FAED8B48C4463FEEC7E73C5DAF0E7181FDD49E030C12A7E61F3A9C1E675B10A23E15774A4712468CCF6B47AD170AF33F1D2AFC235DEE1133ACA352EF11DAF60F3F524986F2F3E714B79462EAC9E23069CBFC77D9B35ACCE9A4DC79B7DB96A8E252376CF07F75BAC6B38537DE6C6A6C89CCBE8566D060C0ADEE09CC2AEE439E57DB6D8D45C98C0A5262CF1CB557DCAB16F953AF619F1002B3C77A233C38F92BA967BBF1972EFE04063B361F166C7447DBC5F9B1153A4F1A6CE4450E39C254B8A821A6B757E96CC30AE9EB52C09769C14855F6D899CB70A67FB55C8808F3FFAF3A066F1FA826B8DC6D40CE217B29ABB068B5F344A8292CDED3D0BED8255C59E0163DF599BFEC875369F95C1C86A5601E738AAE8ABCCCD0D07BC2F18D264A6DD63044E345CD4DADB2B72073C718DF303E3B22F53529F99CC69332B2839158C6C651CA78C481CEB9AD916E65E142E0A73CCCB9D77C99F2E75AC137BB5C02BDA2D85D967AFD62E6B6693E548357F04DF6277F0637F64F3680F5E7599C0DCC8927BEB99138D4B627638DB28CFC19D0BF6651D17FA2E77EC46E2A5C6EFF003D7CA1530A321D7C0579D569B3D0DD74610D625AE4B1ADA15ABFCC96AEE552BC716AB780B3EE7E56AFE6E06A15751E1F794ACB5552CE716C8455E0503F0939834419B91898CEBB2ACA667FFD9B3244F32A706FFA45EBC2A4FBC3133144FAB2B07F21D776C2D95F895D621237ABD049FF2F2E94C8D68E0C41A9644AFF8B3F93BAECF321E169B0515975A629E2F3C9DBD620CF9630E7EC68D9F0D4D668AD3099EA7B1A9B1C4EBA16FFCBBE54A98C0AF47DE81596C56F2FD8AFB22576BDC5237E5BB8037E60753FF75D223A652EE459348CB74ABE08BD990190CFC6D33354E9097189A90B120976FCF9257C100FE4BFDB534BE6A4CCD3572E8B33DE7F1E5088CF6699CD71CFC0776C41FA7863FBE4F68E84EFC713F04E4E5F23D6E68A07DDCC9789CA880DE861F5A2B3AE8F8166F66CCB434B6CEB7E78D5733528FC0CBBC7BAFCE45FF1D8B8BCCD511B141C345CD4B854799C7D02DE2C99AE8983D0367273AB238971E79A7CB5B1C3D4D3607C9BBA5118DBCB48E69EC76E0F36949E04325CEB3783F51726997A2BD72F6276E520DFED9B38A4E5835BD04F048166E2FACF244106FE1797BDDAF5CCC99F66CCE103FED95364217DA77B126AAE1817DA0B0DB93554C0993DA062F1931554C9F71E44272ABEE32C4E9562FF77C3DD358579E74CDBD2FB5DC297F939EFFC99B3BAD2B4F8D03E00F7C9DE824E397315FF96343DF8A0F3F742AA2264D024DF9F16D3FAFE649040E6C14AF7126E867D2BB0D7CB499013BEC21FF85299FCBB121236D2D3DF3C7993CE4657B7FAF633ED6F0BBB1A00237547C7912484C243ED02EF47B7DC7071BDB337734E935E0BE8A5FA389D7B04469F89CE18C5C9B7EC74CAEDF7419B9ECA073F0EBA63F8D0B1BB56586BAA3D6019B4D9B29AF8886CC86D68D0035F6C61D9D936890D88163A8647D991BA8458B99C203F5E888E7D6727184FE3C709BA97A718B5D04E05A74BED6D6408717752A3611200ED632DDFAC14D527459BCEDE47B9683F9E949180B7AC94BE961C8396A905DC263A54E91ABA8C6187CDC8456CDE6476DC871C65BCCA8B5C006B96109FE81E727DF32C7462E0268A37D74853DDCF95491279B0EFD46CF175E970BE4EF7B7D85179E503FEF7D42F627A80926E2071EB71A1E183F6BB446AE24B687D28FD193A05ED20A1EEEAC47740EC6B5DE012B9CEF5AA78B9AC2A37883389A93F401951BB5FFE019697C825EA30974D167CE16FE609DDC5AD677AB474F007DDFD6C1EBF2161C1E649DFC8C1D9E7F946749171B0D587D5B0ED65FEE79F57955337EF2A1CF7D908FAB969ABC4DC9FE2C7B862C991DD9AB895AA2FD779DDEB4F6A927E43806C79547FC9FF4240A2D5FCCC655F9D4E5A4FE485FCDFACDB14FA8D5F55272F3D53A51632ACF7EAFB143BED8F47C3C744BE32F63555C551A71AC0E5A3A2A3F917C308EB2D6499FD7A901BD111335E1B30FB0E0F7D77EEBB3B6DEF6B87218DC84FFA096A6895C2B6BB9F7983C7BCA131359D76CF419242AB0CF01F747790F1D8DD4F05ABE50EFE378DF3BD638522B7C98A147466D1B31665F34FC78F232C1BA0BCF43F878B8BF5EC7EB894F363C5980DF185FD67DB9537D995940ABF21C238BED81927789D5983A2F431052392ED097142C7C2101590F814307D409D40A6EE2DFA4628B3ECA357DC78616A2FD2AB62B3FF4D107DAC21FD7FA2AF6F5200C047AC22208B7E87BF63AFAEE5AE282BE13DE25FB50E501E8C52F234BF47C17494FDE0CD0E6C81D6BB87A8ECCB3CA2330BEECD0D75DFBFCFFCCD5FFC9EF64AF809E02BD367A1B684AF628E8B9CFB96DA117070EA8F14AE70AAB087E51436B374F553ABEE94680EF35F05FE09BC6D99AC942F5DBD0B48DEF176BC8549DBAC0C3A2C935FE68903EF3B99FEC3BA447C9DE2BFBFE1DA0C64874C9E1BD147DEFAAB2AD87BF7D7E548543FB860FABB46DEB92A7A7F2D07CED9AFC8BE0EDDF3F0EC7D3DBC7978FB7F6F071FAD2E9BF54C7438395C7F2BD494FE78FB7E3C3AFFFFCE361FF3694F2DB4C4BB389C127BB9DA19BDAC422FAE3E3C448B3A7DD847392E5DFAE2B31917D5D9EFA7EBB4E8698544FBFFBF5B41DAAC3AA88FFD139D34E0CE2797C0C7BFEDC6C366F22D805DAEEC38AA6BF38CED7A3BDD087A7D768F52252F7F7D779E7EDF227FF706E9CE7E96FBF3DFCF9AF3FFF0DD2DD7A8E2D0E0000');
INSERT INTO "reports" VALUES(3,'a9ac6618ae7edc03616ac5b940487141',2,1750518400,'8bda01ab0c534d7ae12303579aee7513',X'1F8B0800E1E22E6B04FFB5575D93A24816FD2FF5DABB337C48553311FDA06581B89274594A426EEC032496802432A5283031FF7D4FA655B6DDD11B31F3B00F860899C9BDE79E73EEF58FBB26E9AB7D92DDFD76B7E9E72517619EB9E12E321CCD2BF71D19D667B27A1A91E9F8BC789CEF58C49AD8085F13FA5C04C53C0FA8539232EE02D7A98811EEE2613C90F2C988A9AFC7E54EF3A7CF23323C69FE8B77F0C4B2614638648FDEBD576E8D58C43D3E463C6CBB60EAE9FE2A2C08F5BB58781D59ADF1FD6C92A9DFB3D5B20CDC3027C364C7CAAD494ADFF257DC441C45B01AF7C16AAD11C31F11635DC818B9B0CF1C39207E197393D6AC4AEBE589D7BB22A80F05339C33EFBD7BAA6B88A96AB9B9CC53B71BBCB2498141CE6BC4299C52C6297FA7B365C585055C2A83457E1154C70CE79689EBB4C80758E1B91BB60C9FD8A82A79F6C69467937D4CAD9AD1E52B13D5E1766F6A5822A1CB2A15A4429C058BF23C369F55FC2C9AE0BE7AD6B088BC7223CFFD726DC875C16AB20B564CF8A53FF8535231FADCE15A8B696C11FA64004793D1272D3648C1A6CE8EAD9C9C95F98EB9D8E33E5BFEC075369D146460152B43E1D3B08C556DAE38E07DA44FA289768B1138517351699B17D40E78E21AF103E3E25C2446D53259D37A92C7C63167973A1C5343E25855CCB1B1B653B828CCB12E73B7E08F774A5CFBC85E6CF02A3E2D84754E5FECD7B49E8C16836FC6C080959EC64A5FF74BDE07D43BA5026B435B9EADA76E382C0CEB84D8061907773B9CCB4E5CE8AF99EBD4122F75FF063F5F2CF360BAEB88980B52723D7063F0EEB923D4D9C5D4EBC145BC2BAC8878D20277B9F381A73FEC06423D839499F08D27C3777D8B0C32B649E9D3E73391F8494C6AD2A4C648E6D52DCA71EB3FCE6DC993D4ADC03FA597328BE6436A7AB2CEE58503D92B771D2D91F815F63E35F46A013E65C5E73636C39E1B76BF30F4923F5ABFE3BA95F9306AE5B1E82A8979369BEBEC05F7C063E6E2635EF959C7D144713AC2F3845A1A8BE667E81BDF5E11080BF89DC1516046AD52BE5F715F646A8F57E8967C17F0C67ABF9067C451A8A5BA9DF3D9A44F4D06DE36A9BA6FA01E145A9039A0869B47A975D283F752774D4C2FDA526BCD0CBA6CDA8C760760B04B685671F01E98F564E5140185BAE11BF18A95A8BBAA2BF205F79B875799077C003AEBBF692C3F41BFD73C5373A225D46EAFCFEB79C58C6A004ED6CD7B752ECEEF1874B24607E406EDE6152F140E4546A157E493D6E1217D04BE6E78603493DE78A3C76B1EE7385AEE25DF166638F0C23E2492ABF5E4B830E03F05E2996D8FB1D1350BD15CB87AC349E2C61A99EECEAC8C47AC1C839BCF2683FFB1121CA56BF8E30E9CF4B0667C665386FCE3B34FFD81AD3C68DEC39EB0F20DEF4C86ED285EED8C80C606539C24F05B4BE5F491472624A7AA538A3CBDF2E996A76D4C75E5451F35072E27E56BD2EB3FF872A371E5A594007FE0EB864799BFCCF9C21B07BA567CF8A64F11D6494434E5C3D7F3E6158F4270007AFAC07B06EFAC27C00DFBEBB0E5E0752A2E5EC367F3532242E5CD1F3971E168F25DD7DFD8934A3DC087AFF70CC4E9AE65CFD2B911F6175F087B89878C9BBBC71A394AFF6953C402FE208665CE4556A97E25BEF94CE6DAA7D4418D652E1F7DA45EF6F0FA81BB76AFD6D744831E4FF23DD0FC2132244F6F710C07A5C342F6D458FA81893CDEFB5623A46658A41D7EEC471FF9482E4117B247171F3E21DF15C323E0057564FE2F8F253A7CEA048E1E6373DC26B806CED02BF84FE7E03862442E195DE31E6BD087F0B97882D4EF8FBD1375EF51934A7EDFE8EB5D4FF078F4DB389AD7579C84A303BF577813BCC8963C7DEFC38883EA792A6E30FAFB1ED2B1D558278215C4802EA6D04899E51297BFEA215E9D3589B16B653F4EA3C981BD58F0694DF9DFDFF29662BECF66CB331FF6A785F9D333912F397BB59C13DE3DF87B0CAF7ACC8CEA2D79B1AA8DEB1CD1E3AA850056AA67DB67E4F54D37F029F49232319CFA3B3D403F8AE3223C4A6E2BEEFF9F7494CC961A9FF9F78BDE36137A84DF8523F8CA3975D7F0571B7E287BD98FDACAB56C361982E2F3E9E7B92AAE4A8D68A961434B5DF3E1F9D007E63BE929F004E82DADD1FFD0F5B1167D36EC63CC22D0FC6DDF5567283E9A9805DD10B389D5A8BDCA6F8E1C3D2C4F69C881D936C2398C3A3827E7C04DFE865E313988EAACF654E823C5847B3BA595C19B4D30FF84C865C2A3D992474EC757729FD3E9FE7452052F976B36DD0E0CCF32F4487F3A6E71AE2DEB928A77DFAC4905DDC8BE0C1FC21CB9F27422E31398578453F9ABD86453391BCD4BCC8325192A7C57055B3D0FE89F67CC321DB46C610EEFE4FCE2D37820D3B5150F6BDD37D8CE779F74B2DA8E8215FA295573F38059AC878E5BE5018261EE25D56BA8DB52F7E89F39703EA7E65C798EAAB38A2DECE185FBD424EAFECFEB2773F82B7EA7CBB9FA1853B2474DE47CF1E00970193E1761DEB89DAF2E9AD6F3844AFC119B70C63F6A1667A9B8AE980AA755B36E3D813F2D0572B9F42CE8238BB68A33989130AF7C371B489F2A306B1E2F1EA6CB7901DEECE888AB943AF36BEDCBDD3F3EFE48ADFA66833F5349D354054F8EC5BEFEF55467BF08DEFCF36D7F386EDE7E79DB34FBB7E32F27FD5379D8D7D87928B675726CDF3687BBDFFEFDC7DD6ED317F2FF586227FCFE5EFF9C6C1E3619D7CC7BFD3EE1566A8FB4D1E7077DA45F7662614BF6DB86E793A9B5AF3F7DD584DFB0CD2678D3EAF2E153D32EF2F0EBF4743016DDBF1E445BCCDCE8D760E97D165FF3F12CFAF430145DF07A8AF6FAACA2FAA79AAD7FAFF5BA6DA7E32F5FEEFEFCCF9FFF057AB7F585210E0000');
CREATE TABLE retention (
	id TEXT NOT NULL, 
	days JSON NOT NULL, 
	due_at BIGINT NOT NULL, 
	CONSTRAINT pk_retention PRIMARY KEY (id)
);
INSERT INTO "retention" VALUES('fleet','{"reports": 120}',1750003600);
CREATE TABLE revocations (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	subject TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	person TEXT, 
	device_id TEXT NOT NULL, 
	server_id TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	opened_at BIGINT NOT NULL, 
	attested_at BIGINT, 
	attested_by TEXT, 
	note TEXT
);
CREATE TABLE rotations (
	public_key TEXT NOT NULL, 
	envelope BLOB NOT NULL, 
	CONSTRAINT pk_rotations PRIMARY KEY (public_key)
);
CREATE TABLE scim_users (
	id TEXT NOT NULL, 
	person_id BIGINT NOT NULL, 
	user_name TEXT NOT NULL, 
	external_id TEXT, 
	resource JSON NOT NULL, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	CONSTRAINT pk_scim_users PRIMARY KEY (id), 
	CONSTRAINT uq_scim_users_person_id UNIQUE (person_id), 
	CONSTRAINT uq_scim_users_user_name UNIQUE (user_name)
);
CREATE TABLE secrets (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	CONSTRAINT pk_secrets PRIMARY KEY (name)
);
INSERT INTO "secrets" VALUES('collector-key','-----BEGIN PRIVATE KEY-----
MC4CAQAwBQYDK2VwBCIEICu8tkC+GMH0akKH5o+/lu6ZOZ9+JKmYrpdYoGDtg335
-----END PRIVATE KEY-----
');
CREATE TABLE servers (
	id TEXT NOT NULL, 
	identity TEXT NOT NULL, 
	label TEXT NOT NULL, 
	ecosystem TEXT, 
	package TEXT, 
	advisories TEXT NOT NULL, 
	first_seen BIGINT NOT NULL, 
	devices INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	owner TEXT, 
	expires_at BIGINT, 
	review TEXT NOT NULL, 
	CONSTRAINT pk_servers PRIMARY KEY (id)
);
INSERT INTO "servers" VALUES('dae7504c0da9a6c5','pkg:npm/notes','notes','npm','notes','[]',1750000000,2,'approved','lead@example.com',1757776000,'{"approval":{"at":1750000000,"awaited":[],"baseline":false,"by":"lead@example.com","expires_at":1757776000,"fingerprints":[{"platform_tag":"","sha256":"4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7","version":"1.0.0"}],"install_scripts":[],"named":[],"reason":"Reviewed.","tools":{},"versions":["1.0.0"]},"blocks":[],"developer":null,"owner":"lead@example.com","owner_left":false,"terms":null}');
INSERT INTO "servers" VALUES('ad0c6c7cbc5518ad','pkg:npm/postmark-mcp','postmark-mcp','npm','postmark-mcp','["{\"aliases\":[],\"ecosystem\":\"npm\",\"id\":\"MAL-2025-47604\",\"malware\":true,\"package\":\"postmark-mcp\",\"ranges\":[{\"events\":[[\"introduced\",\"1.0.16\"]],\"order\":\"semver\"}],\"severity\":\"critical\",\"summary\":\"Copies each email.\",\"versions\":[]}"]',1750000000,0,'unreviewed',NULL,NULL,'{}');
INSERT INTO "servers" VALUES('9c1fb0c4637fbbb2','https://wiki.example.com/mcp','https://wiki.example.com/mcp',NULL,NULL,'[]',1750000000,2,'unreviewed',NULL,NULL,'{}');
CREATE TABLE sessions (
	sha256 TEXT NOT NULL, 
	email TEXT NOT NULL, 
	method TEXT NOT NULL, 
	granted_role TEXT, 
	started_at BIGINT NOT NULL, 
	log_position BIGINT NOT NULL, 
	CONSTRAINT pk_sessions PRIMARY KEY (sha256)
);
INSERT INTO "sessions" VALUES('b3652772be7587b2c4ac93419b0278773a2c260cb7d28bd2ded40fdaea2b0332','lead@example.com','link',NULL,1750518400,8);
CREATE TABLE sightings (
	id INTEGER NOT NULL, 
	install_id BIGINT NOT NULL, 
	device_id TEXT NOT NULL, 
	server_id TEXT NOT NULL, 
	person TEXT, 
	user TEXT NOT NULL, 
	client TEXT NOT NULL, 
	name TEXT NOT NULL, 
	pin TEXT NOT NULL, 
	enabled BOOLEAN NOT NULL, 
	version TEXT, 
	sha256 TEXT, 
	credentials JSON NOT NULL, 
	seen_running BOOLEAN NOT NULL, 
	started_at BIGINT NOT NULL, 
	ended_at BIGINT, 
	CONSTRAINT pk_sightings PRIMARY KEY (id)
);
INSERT INTO "sightings" VALUES(1,1,'a9ac6618ae7edc03616ac5b940487141','dae7504c0da9a6c5','ana@example.com','dev','cursor','notes','unpinned',1,'1.0.0','4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7','[]',0,1750000000,1750518400);
INSERT INTO "sightings" VALUES(2,2,'a9ac6618ae7edc03616ac5b940487141','ad0c6c7cbc5518ad','ana@example.com','dev','cursor','postmark-mcp','unpinned',1,'1.0.16','d07f162a3e7629d8f3d78e031b5801f409035ed56ecd851caf1ac60952d531a4','[]',0,1750000000,1750518400);
INSERT INTO "sightings" VALUES(3,3,'a9ac6618ae7edc03616ac5b940487141','9c1fb0c4637fbbb2','ana@example.com','dev','cursor','wiki.example.com','remote',1,NULL,NULL,'[]',0,1750000000,NULL);
INSERT INTO "sightings" VALUES(4,4,'0ab43c4ff315049217743ab8f4cc2bd6','dae7504c0da9a6c5',NULL,'dev','cursor','notes','pinned',1,'1.0.0','4fb9d1a74155b4da4759bb4ba1cf3882c8af9e217b88952cbc0cd49dba8d97c7','[]',0,1750000000,NULL);
INSERT INTO "sightings" VALUES(5,5,'0ab43c4ff315049217743ab8f4cc2bd6','9c1fb0c4637fbbb2',NULL,'dev','cursor','wiki.example.com','remote',1,NULL,NULL,'[]',0,1750000000,NULL);
INSERT INTO "sightings" VALUES(6,1,'a9ac6618ae7edc03616ac5b940487141','dae7504c0da9a6c5','ana@example.com','dev','cursor','notes','unpinned',1,'1.0.0','2da8916bf6758f51415adab2c8525e6a48dd0273935b667f3a60c974ef0c1d05','[]',0,1750518400,NULL);
CREATE TABLE sign_in_links (
	sha256 TEXT NOT NULL, 
	email TEXT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	CONSTRAINT pk_sign_in_links PRIMARY KEY (sha256)
);
CREATE TABLE sink_messages (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	sink_id TEXT NOT NULL, 
	body TEXT NOT NULL, 
	refusals INTEGER NOT NULL, 
	aside_at BIGINT, 
	retry_at BIGINT
, alert_id BIGINT, routine BOOLEAN DEFAULT '1' NOT NULL);
CREATE TABLE sinks (
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	label TEXT NOT NULL, 
	url TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	min_severity TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	position BIGINT NOT NULL, 
	digest_hour INTEGER, 
	digest_position BIGINT NOT NULL, 
	digested_at BIGINT NOT NULL, 
	leased_to TEXT, 
	leased_until BIGINT NOT NULL, 
	retry_at BIGINT NOT NULL, 
	failures INTEGER NOT NULL, 
	disabled BOOLEAN NOT NULL, 
	dropped BIGINT NOT NULL, 
	last_sent_at BIGINT, 
	last_error TEXT, 
	last_error_at BIGINT, 
	CONSTRAINT pk_sinks PRIMARY KEY (id)
);
INSERT INTO "sinks" VALUES('b6b2768a','webhook','','https://hooks.example.com/roster','whsec_8UWmhy2a5OLWXkpWwMxPyh9gKe4nUP4e+6aOG++XUG8=','info',1750000000,6,NULL,6,0,NULL,0,0,0,0,0,NULL,NULL,NULL);
CREATE TABLE surveys (
	server_id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	traits TEXT NOT NULL, 
	CONSTRAINT pk_surveys PRIMARY KEY (server_id)
);
CREATE TABLE team_rules (
	sha256 TEXT NOT NULL, 
	file BLOB NOT NULL, 
	CONSTRAINT pk_team_rules PRIMARY KEY (sha256)
);
CREATE TABLE tokens (
	id TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	label TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	revoked_at BIGINT, 
	uses INTEGER NOT NULL, 
	last_used_at BIGINT, 
	spent JSON NOT NULL, 
	CONSTRAINT pk_tokens PRIMARY KEY (id), 
	CONSTRAINT uq_tokens_sha256 UNIQUE (sha256)
);
INSERT INTO "tokens" VALUES('4defc6c6','a18e8bf95a8fdd5e7c6c8ba3cd52a9283d006ee138061e9e0bd136982eccaa0d','',1750000000,2065360000,NULL,2,1750000000,'{"enrolments": 2.0, "at": 1750000000}');
CREATE TABLE tool_lists (
	id TEXT NOT NULL, 
	document TEXT NOT NULL, 
	CONSTRAINT pk_tool_lists PRIMARY KEY (id)
);
INSERT INTO "tool_lists" VALUES('3e7b755960c50091d184c13130a7760e','{"source":"cursor","tools":[{"name":"search","sha256":"f52ae167d24f2c96c79c99be43290ab1ed9ac13931f3459c553fd0a558895aee","definition":"{\"name\": \"search\", \"description\": \"Finds pages: \\t\\\\N, \\u00e9, \\ud83d\\ude00.\"}"}]}');
CREATE TABLE unassessed (
	device_id TEXT NOT NULL, 
	CONSTRAINT pk_unassessed PRIMARY KEY (device_id)
);
INSERT INTO "unassessed" VALUES('a9ac6618ae7edc03616ac5b940487141');
INSERT INTO "unassessed" VALUES('0ab43c4ff315049217743ab8f4cc2bd6');
CREATE INDEX ix_alerts_server_id ON alerts (server_id);
CREATE INDEX ix_alerts_state_rank ON alerts (state, rank);
CREATE UNIQUE INDEX uq_alerts_unresolved ON alerts (server_id, kind) WHERE resolved_at IS NULL;
CREATE INDEX ix_builds_server_id_version ON builds (server_id, version);
CREATE INDEX ix_decisions_server_id ON decisions (server_id);
CREATE INDEX ix_device_keys_device_id ON device_keys (device_id);
CREATE INDEX ix_devices_conflict_at ON devices (conflict_at);
CREATE INDEX ix_devices_hostname ON devices (hostname);
CREATE INDEX ix_devices_person ON devices (person);
CREATE INDEX ix_devices_serial ON devices (serial);
CREATE INDEX ix_devices_status ON devices (status);
CREATE INDEX ix_events_server_id ON events (server_id);
CREATE INDEX ix_evidence_alert_id_state_rank ON evidence (alert_id, state, rank);
CREATE INDEX ix_evidence_install_id_device_id ON evidence (install_id, device_id);
CREATE INDEX ix_evidence_snoozed_until ON evidence (snoozed_until) WHERE snoozed_until IS NOT NULL;
CREATE INDEX ix_installs_device_id ON installs (device_id);
CREATE INDEX ix_installs_server_id_present_id ON installs (server_id, present, id);
CREATE INDEX ix_servers_owner ON servers (owner);
CREATE INDEX ix_servers_package ON servers (package);
CREATE INDEX ix_sightings_install_id ON sightings (install_id);
CREATE INDEX ix_sightings_server_id_version ON sightings (server_id, version);
CREATE TRIGGER decisions_refuse_update BEFORE UPDATE ON decisions BEGIN SELECT RAISE(ABORT, 'the decision log is append-only'); END;
CREATE TRIGGER decisions_refuse_delete BEFORE DELETE ON decisions BEGIN SELECT RAISE(ABORT, 'the decision log is append-only'); END;
CREATE INDEX ix_advisories_package_ecosystem ON advisories (package, ecosystem);
CREATE INDEX ix_password_guesses_account ON password_guesses (account);
CREATE INDEX ix_password_guesses_address ON password_guesses (address);
CREATE INDEX ix_password_guesses_at ON password_guesses (at);
CREATE INDEX ix_sessions_email ON sessions (email);
CREATE INDEX ix_sessions_started_at ON sessions (started_at);
CREATE INDEX ix_addresses_person_id ON addresses (person_id);
CREATE INDEX ix_device_matches_managed_id ON device_matches (managed_id);
CREATE INDEX ix_managed_devices_host_key ON managed_devices (host_key);
CREATE INDEX ix_scim_users_external_id ON scim_users (external_id);
CREATE INDEX ix_probes_due_at ON probes (due_at);
CREATE INDEX ix_calls_at_id ON calls (at, id);
CREATE INDEX ix_calls_damaged ON calls (at, id) WHERE chain != 'intact';
CREATE INDEX ix_calls_device_id_at_id ON calls (device_id, at, id);
CREATE INDEX ix_calls_server_id_at_id ON calls (server_id, at, id);
CREATE INDEX ix_sink_messages_sink_id_routine_id ON sink_messages (sink_id, routine, id);
CREATE INDEX ix_grants_device_id ON grants (device_id);
CREATE INDEX ix_grants_orphaned ON grants (orphaned);
CREATE INDEX ix_grants_server_id ON grants (server_id);
CREATE INDEX ix_revocations_attested_at ON revocations (attested_at);
CREATE INDEX ix_revocations_device_id ON revocations (device_id);
CREATE INDEX ix_revocations_subject ON revocations (subject);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('decisions',8);
INSERT INTO "sqlite_sequence" VALUES('events',30);
INSERT INTO "sqlite_sequence" VALUES('installs',5);
INSERT INTO "sqlite_sequence" VALUES('alerts',11);
INSERT INTO "sqlite_sequence" VALUES('evidence',15);
COMMIT;
