-- Before a report's own definition, these hide the tables that it reads behind their rows about the work items with the fields $1.
WITH work_items AS (SELECT * FROM work_items WHERE fields @> $1::jsonb),
     exceptions AS (SELECT * FROM exceptions WHERE work_item_id IN (SELECT id FROM work_items)),
     articles AS (SELECT * FROM articles WHERE work_item_id IN (SELECT id FROM work_items)),
     steps AS (SELECT * FROM steps WHERE article_id IN (SELECT id FROM articles))
