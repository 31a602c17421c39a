-- Deadlines are behind by design while a task is still to wake their subject.
SELECT subject || ' lacks a deadline'
FROM unnest($1::text[], $2::text[], $3::timestamptz[]) AS owed (subject, kind, due_at)
WHERE NOT EXISTS (SELECT FROM tasks WHERE subject IN (owed.subject, '') AND lookup = '')
  AND NOT EXISTS (
      SELECT FROM deadlines WHERE subject = owed.subject AND kind = owed.kind AND due_at <= owed.due_at
         AND (retry_at IS NULL OR retry_at <= clock_timestamp() + interval '1 minute')
  )
UNION
SELECT subject || ' lacks an index entry'
FROM unnest($4::text[], $5::text[]) AS owed (subject, key)
WHERE NOT EXISTS (SELECT FROM lookups WHERE key = owed.key AND subject = owed.subject)
