-- These statements update rows that already exist. They are in a separate migration from the
-- ALTERs, so that no table stays locked while they run.

-- Case folding now turns the Turkish dotted capital I into a plain i, without a combining dot.
UPDATE links SET search_text = replace(search_text, U&'i\0307', 'i') WHERE search_text LIKE U&'%i\0307%';

-- Record which links the existing idempotency records (the table `receipts`) hold copies of.
INSERT INTO receipt_links (link_id, user_id, key)
SELECT link_id[1]::bigint, user_id, key FROM receipts, regexp_matches(links || outcomes, '\{"id":(\d+),"key":', 'g') link_id
ON CONFLICT DO NOTHING;
