-- Conditions must see what was committed while they waited for their lock.
SET default_transaction_isolation = 'read committed';

-- An answer means durable. Any stricter setting of the operator's stays.
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';

-- Every statement walks the primary key. A plan made while the table was small must stay good as it grows.
SET plan_cache_mode = force_generic_plan;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET jit = off;
SET max_parallel_workers_per_gather = 0;

-- Keeps the arrays of a large write out of temporary files.
SET work_mem = '32MB';

-- A client that stops taking its rows would hold back vacuum.
SET tcp_user_timeout = '10s';
