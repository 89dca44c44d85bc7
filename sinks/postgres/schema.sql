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

-- One call is one Write. The server has all of it before it takes a lock, and commits by itself, so a client that is
-- paused or cut off holds no lock. Each *_ends array gives, for each batch, its last index in the arrays that follow.
CREATE OR REPLACE PROCEDURE svcmap_write(
    locks bigint[], tokens bytea[],
    if_ends int[], if_keys bytea[], if_values bytea[],
    delete_ends int[], delete_froms bytea[], delete_tos bytea[],
    put_ends int[], put_keys bytea[], put_values bytea[], put_tokens bytea[],
    INOUT conflicted boolean
) LANGUAGE plpgsql AS $$
DECLARE
    first_if int;
    first_delete int;
    first_put int;
BEGIN
    -- A snapshot of several databases takes this lock to hold each still for a moment.
    PERFORM pg_advisory_xact_lock_shared(hashtext('svcmap'), hashtext('writes'));

    -- A lock for each id, in rising order, rules out deadlocks and also covers keys that are absent.
    PERFORM pg_advisory_xact_lock(id) FROM unnest(locks) AS id;

    FOR batch IN 1 .. cardinality(tokens) LOOP
        first_if := coalesce(if_ends[batch - 1], 0) + 1;
        first_delete := coalesce(delete_ends[batch - 1], 0) + 1;
        first_put := coalesce(put_ends[batch - 1], 0) + 1;

        IF first_if <= if_ends[batch] THEN
            CONTINUE WHEN EXISTS (SELECT FROM svcmap_entries WHERE key = if_keys[first_if] AND token = tokens[batch]);
            conflicted := EXISTS (
                SELECT FROM unnest(if_keys[first_if:if_ends[batch]], if_values[first_if:if_ends[batch]]) AS c(key, value)
                WHERE c.value IS DISTINCT FROM (SELECT e.value FROM svcmap_entries e WHERE e.key = c.key));
            EXIT WHEN conflicted;
        END IF;

        -- OFFSET 0 forces one index probe for each range, whatever the statistics say.
        IF first_delete <= delete_ends[batch] THEN
            DELETE FROM svcmap_entries WHERE ctid = ANY (ARRAY(
                SELECT hit.ctid
                FROM unnest(delete_froms[first_delete:delete_ends[batch]], delete_tos[first_delete:delete_ends[batch]]) AS r(low, high),
                    LATERAL (SELECT ctid FROM svcmap_entries WHERE key >= r.low AND key < r.high OFFSET 0) AS hit));
        END IF;

        INSERT INTO svcmap_entries (key, value, token)
        SELECT p.key, p.value, p.token
        FROM unnest(put_keys[first_put:put_ends[batch]], put_values[first_put:put_ends[batch]],
            put_tokens[first_put:put_ends[batch]]) AS p(key, value, token)
        ON CONFLICT (key) DO UPDATE SET value = excluded.value, token = excluded.token;
    END LOOP;
    COMMIT;
END
$$;
