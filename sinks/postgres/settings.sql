-- An answer means durable. Any stricter setting of the operator's stays.
CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', local) END,

-- Every statement walks the primary key. A plan made while the table was small must stay good as it grows.
set_config('plan_cache_mode', 'force_generic_plan', local),
set_config('enable_seqscan', 'off', local),
set_config('enable_bitmapscan', 'off', local),
set_config('jit', 'off', local),
set_config('max_parallel_workers_per_gather', '0', local),

-- Keeps the arrays of a large write out of temporary files.
set_config('work_mem', '32MB', local),

-- A client that stops taking its rows would hold back vacuum.
set_config('tcp_user_timeout', '10s', local)
