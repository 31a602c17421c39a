-- The tables that Docket has made for read models. A rebuild replaces only these, never someone's own of the same name.
CREATE TABLE read_model_tables (name text PRIMARY KEY);

INSERT INTO read_model_tables
SELECT unnest(CASE name
    WHEN 'directory' THEN ARRAY['roles', 'people']
    WHEN 'proposals' THEN ARRAY['calls', 'proposals']
    WHEN 'restated' THEN ARRAY['restated_exceptions']
    ELSE ARRAY[name]
END)
FROM derived
WHERE name NOT IN ('indexes', 'views');
