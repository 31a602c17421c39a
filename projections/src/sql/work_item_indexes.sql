CREATE UNIQUE INDEX {work_items}_by_position ON {work_items} (position);
-- For the scorecard. With the status in it, hardly any update could stay on its page.
CREATE INDEX {work_items}_by_provider ON {work_items} (provider, completed) WHERE provider IS NOT NULL;
CREATE INDEX {work_items}_by_field ON {work_items} USING gin (fields jsonb_path_ops) WHERE fields IS NOT NULL;
CREATE INDEX {work_items}_unreadable ON {work_items} (position) WHERE unreadable IS NOT NULL;
-- For what similar work has cost. A category can be too long for an index.
CREATE INDEX {work_items}_completed ON {work_items} (coalesce(customer_id, ''), left(category, 100), position) WHERE completed;
