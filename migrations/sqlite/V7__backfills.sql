-- The PostgreSQL migration of the same name explains the statements. `receipts` is the table of
-- idempotency records.
UPDATE links SET search_text = replace(search_text, char(105, 775), 'i') WHERE instr(search_text, char(105, 775));

INSERT OR IGNORE INTO receipt_links (link_id, user_id, key)
SELECT link.value ->> '$.id', r.user_id, r.key FROM receipts r, json_each(r.links) link
UNION ALL
SELECT step.value ->> '$.Reuse.id', r.user_id, r.key FROM receipts r, json_each(r.outcomes) step
WHERE step.value ->> '$.Reuse.id' IS NOT NULL;
