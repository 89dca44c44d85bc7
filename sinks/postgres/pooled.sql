SELECT pg_advisory_xact_lock(hashtext('svcmap'), hashtext('schema'));

-- svcmap_write for a client with no session of its own. The client cannot send the settings first, because a procedure
-- that commits must be the only statement of its transaction.
CREATE OR REPLACE PROCEDURE svcmap_write_pooled(
    locks bigint[], tokens bytea[],
    if_ends int[], if_keys bytea[], if_values bytea[],
    delete_ends int[], delete_froms bytea[], delete_tos bytea[],
    put_ends int[], put_keys bytea[], put_values bytea[], put_tokens bytea[],
    INOUT conflicted boolean
) LANGUAGE plpgsql AS $$
BEGIN
    -- Conditions must see what was committed while they waited for their lock.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    END IF;
    PERFORM %s;
    CALL svcmap_write(locks, tokens, if_ends, if_keys, if_values, delete_ends, delete_froms, delete_tos,
        put_ends, put_keys, put_values, put_tokens, conflicted);
END
$$;
