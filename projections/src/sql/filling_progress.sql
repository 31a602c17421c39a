-- Work items are woken in the order of their ids.
SELECT coalesce((
    SELECT (SELECT count(*) FILTER (WHERE 'workitem:' || id <= last_subject)::float8 / greatest(count(*), 1) FROM work_items)
    FROM tasks WHERE (subject, lookup) = ('', '') LIMIT 1
), 1)
