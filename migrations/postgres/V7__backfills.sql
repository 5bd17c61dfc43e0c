-- These fill in rows that exist already. They are apart from the ALTERs, so that no table is locked meanwhile.

-- The Turkish dotted capital I is folded to a plain i, without a combining dot.
UPDATE links SET search_text = replace(search_text, U&'i\0307', 'i') WHERE search_text LIKE U&'%i\0307%';

INSERT INTO receipt_links (link_id, user_id, key)
SELECT link_id[1]::bigint, user_id, key FROM receipts, regexp_matches(links || outcomes, '\{"id":(\d+),"key":', 'g') link_id
ON CONFLICT DO NOTHING;
