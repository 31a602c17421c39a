-- Replaced rather than dropped, so that grants on them, and views built on them, outlast a rebuild.

-- One proposal's spare time does not make up for another's excess.
CREATE OR REPLACE VIEW allocations AS
SELECT call_id, instrument_id, count(*) AS proposals,
       coalesce(sum(allocated_seconds), 0) AS allocated_seconds, sum(booked_seconds) AS booked_seconds,
       sum(greatest(booked_seconds - allocated_seconds, 0)) AS overbooked_seconds,
       coalesce(array_agg(id ORDER BY id) FILTER (WHERE booked_seconds > allocated_seconds), '{}') AS overbooked_proposals
FROM proposals,
     json_to_recordset(allocations) AS share (instrument_id integer, allocated_seconds bigint, booked_seconds bigint)
GROUP BY call_id, instrument_id;

CREATE OR REPLACE VIEW exceptions_by_week AS
SELECT date_trunc('week', due_at AT TIME ZONE 'UTC')::date AS week, type,
       count(*) AS raised, count(*) FILTER (WHERE open) AS still_open
FROM exceptions
WHERE stands
GROUP BY 1, 2
ORDER BY 1, 2;

CREATE OR REPLACE VIEW time_to_solve AS
SELECT type, count(*) AS solved,
       round(percentile_cont(0.5) WITHIN GROUP (ORDER BY minutes)) AS median_minutes,
       round(percentile_cont(0.9) WITHIN GROUP (ORDER BY minutes)) AS p90_minutes
FROM exceptions, LATERAL (SELECT date_part('epoch', solved_at - due_at) / 60 AS minutes) AS open_for
WHERE stands AND NOT open
GROUP BY type
ORDER BY median_minutes DESC, type;

-- An exception counts for whoever had the work when it fell due; a work item counts for whoever has it now.
CREATE OR REPLACE VIEW provider_scorecard AS
SELECT provider, coalesce(work_items, 0) AS work_items, coalesce(completed, 0) AS completed,
       coalesce(raised, 0) AS exceptions, coalesce(still_open, 0) AS still_open,
       round(100.0 * coalesce(raised, 0) / work_items) AS exceptions_per_100_items, median_minutes_to_solve
FROM (
    -- A view that is replaced must keep its columns' collations.
    SELECT provider COLLATE "default", count(*) AS work_items, count(*) FILTER (WHERE completed) AS completed
    FROM work_items
    WHERE provider IS NOT NULL
    GROUP BY work_items.provider
) AS items
FULL JOIN (
    SELECT provider_when_due AS provider, count(*) AS raised, count(*) FILTER (WHERE open) AS still_open,
           round(percentile_cont(0.5) WITHIN GROUP (ORDER BY date_part('epoch', solved_at - due_at) / 60))
               AS median_minutes_to_solve
    FROM exceptions
    WHERE stands
    GROUP BY 1
) AS breaches USING (provider)
WHERE provider IS NOT NULL
ORDER BY exceptions_per_100_items DESC NULLS LAST, provider;

CREATE OR REPLACE VIEW approval_cycle_time AS
SELECT rule, count(*) AS finished,
       count(*) FILTER (WHERE status = 'Authorized') AS authorized,
       count(*) FILTER (WHERE status = 'Denied') AS denied,
       count(*) FILTER (WHERE status = 'Expired') AS expired,
       round(percentile_cont(0.5) WITHIN GROUP (ORDER BY minutes)) AS median_minutes,
       round(percentile_cont(0.9) WITHIN GROUP (ORDER BY minutes)) AS p90_minutes
FROM articles, LATERAL (SELECT date_part('epoch', finished_at - submitted_at) / 60 AS minutes) AS took
WHERE status IN ('Authorized', 'Denied', 'Expired') AND NOT imported
GROUP BY 1
ORDER BY median_minutes DESC, 1;

-- An escalated step counts for both of its roles.
CREATE OR REPLACE VIEW slowest_roles AS
SELECT role,
       count(*) AS steps,
       count(*) FILTER (WHERE timed_out) AS timed_out,
       round(percentile_cont(0.5) WITHIN GROUP (ORDER BY minutes)) AS median_minutes,
       round(percentile_cont(0.9) WITHIN GROUP (ORDER BY minutes)) AS p90_minutes
FROM (
    SELECT role, timed_out, finished_at - activated_at FROM steps WHERE status IN ('Authorized', 'Denied', 'Expired')
    UNION ALL
    SELECT planned_role, true, escalated_at - first_activated_at FROM steps WHERE escalated_at IS NOT NULL
) AS periods (role, timed_out, length),
     LATERAL (SELECT date_part('epoch', length) / 60 AS minutes) AS took
GROUP BY 1
ORDER BY median_minutes DESC, 1;
