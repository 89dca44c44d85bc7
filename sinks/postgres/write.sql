SELECT pg_advisory_xact_lock(hashtext('svcmap'), hashtext('schema'));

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
    -- A receipt comes as a first batch with one condition and one put, so that the first release's procedure takes it too.
    receipts int := (tokens[1] IS NOT DISTINCT FROM '\x00'::bytea)::int;
    needs_absence boolean := array_position(if_values, NULL, receipts + 1) IS NOT NULL;
    added boolean := false;
BEGIN
    -- A snapshot of several databases takes this lock to hold each still for a moment.
    PERFORM pg_advisory_xact_lock_shared(hashtext('svcmap'), hashtext('writes'));

    IF receipts = 1 THEN
        IF if_values[1] IS NULL THEN
            INSERT INTO svcmap_entries (key, value) VALUES (put_keys[1], put_values[1]) ON CONFLICT DO NOTHING;
        ELSE
            UPDATE svcmap_entries SET value = put_values[1] WHERE key = put_keys[1] AND value = if_values[1];
        END IF;
        conflicted := NOT FOUND;
        IF conflicted THEN
            RETURN;
        END IF;
    END IF;

    -- A batch that only adds keys, on condition that some of them are absent, shares its id with others of its kind.
    -- The primary key decides between those that have a key in common, and the keys come sorted, so none deadlock.
    IF cardinality(tokens) = receipts + 1 AND needs_absence THEN
        BEGIN
            PERFORM pg_advisory_xact_lock_shared(locks[1]);
            INSERT INTO svcmap_entries (key, value, token)
            SELECT p.key, p.value, p.token
            FROM unnest(put_keys, put_values, put_tokens) WITH ORDINALITY AS p(key, value, token, place)
            WHERE p.place > receipts AND NOT EXISTS (
                SELECT FROM unnest(if_keys[receipts + 1:], if_values[receipts + 1:]) AS c(key, value)
                WHERE CASE WHEN c.key = ANY (put_keys) THEN c.value IS NOT NULL
                    ELSE (c.value = (SELECT e.value FROM svcmap_entries e WHERE e.key = c.key)) IS NOT TRUE END
            ) AND NOT EXISTS (
                SELECT FROM unnest(delete_froms, delete_tos) AS r(low, high),
                    LATERAL (SELECT FROM svcmap_entries WHERE key >= r.low AND key < r.high OFFSET 0) AS hit);
            IF NOT FOUND THEN
                RAISE unique_violation;
            END IF;
            added := true;
        EXCEPTION WHEN unique_violation THEN
            -- The lock went with the block. What follows tells a conflict from a repeat, or from any other change.
        END;
    END IF;
    IF added THEN
        COMMIT;
        RETURN;
    END IF;

    -- A lock for each id, in rising order, rules out deadlocks and also covers keys that are absent. A write that only
    -- deletes need not hold up those that only add, so it excludes its own kind by a second lock.
    IF coalesce(cardinality(put_keys), 0) = receipts AND NOT needs_absence THEN
        PERFORM pg_advisory_xact_lock_shared(id) FROM unnest(locks) AS id;
        PERFORM pg_advisory_xact_lock(~id) FROM unnest(locks) AS id;
    ELSE
        PERFORM pg_advisory_xact_lock(id) FROM unnest(locks) AS id;
    END IF;

    FOR batch IN receipts + 1 .. cardinality(tokens) LOOP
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

-- It tells this procedure from the first release's, which takes the same arguments.
COMMENT ON PROCEDURE svcmap_write IS 'shares ids';
