-- Sent as one message, which makes it one transaction. Members that start together take turns.
SELECT pg_advisory_xact_lock(hashtext('svcmap'), hashtext('schema'));

-- Rows are rewritten often. Spare room keeps a new version on its page and out of the index, and vacuum comes early.
CREATE TABLE IF NOT EXISTS svcmap_entries (
    key   bytea PRIMARY KEY,
    value bytea NOT NULL,
    token bytea
) WITH (
    fillfactor = 70,
    autovacuum_vacuum_scale_factor = 0.02,
    autovacuum_vacuum_cost_limit = 2000,
    toast.autovacuum_vacuum_scale_factor = 0.02,
    toast.autovacuum_vacuum_cost_limit = 2000
);

-- Large values arrive compressed.
ALTER TABLE svcmap_entries ALTER value SET STORAGE EXTERNAL;
