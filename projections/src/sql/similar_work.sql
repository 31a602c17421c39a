-- Only the same customer's, and only from five on, because an approver may not read work items.
json_build_object('article', article, 'costs', (
    SELECT coalesce(json_agg(costs ORDER BY at_facility DESC), '[]')
    FROM (
        SELECT at_facility, count(*), (percentile_disc(ARRAY[0.25, 0.5, 0.75]) WITHIN GROUP (ORDER BY amount))::text[] AS quartiles
        FROM unnest(ARRAY[true, false]) AS at_facility, LATERAL (
            SELECT amount::numeric FROM work_items
            WHERE completed AND coalesce(customer_id, '') = coalesce(asked.customer_id, '') AND left(category, 100) = left(asked.category, 100)
              AND amount IS NOT NULL AND id <> asked.work_item_id AND (NOT at_facility OR facility_id = asked.facility_id)
            ORDER BY work_items.position DESC LIMIT 200
        ) AS latest
        GROUP BY at_facility HAVING count(*) >= 5
    ) AS costs
))
