-- Runs after each migration, so that the redirect tier's role has what this release needs.
DO $$
BEGIN
    IF to_regrole('shortener_redirect') IS NOT NULL THEN
        GRANT SELECT ON links TO shortener_redirect;
        GRANT INSERT, SELECT (id), UPDATE (sent_at) ON click_batches TO shortener_redirect;
        GRANT SELECT, INSERT, UPDATE (visits) ON visit_counts TO shortener_redirect;
    END IF;
END $$;
