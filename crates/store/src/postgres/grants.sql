-- Runs after each migration, so that each role has what this release needs, and no more.
DO $$
DECLARE
    -- Supabase gives these roles every new table in `public`, and lets anyone use them through its own API.
    api_roles text := (SELECT string_agg(rolname, ', ') FROM pg_roles WHERE rolname IN ('anon', 'authenticated'));
    has_redirect_role boolean := to_regrole('shortener_redirect') IS NOT NULL;
    ours regclass;
BEGIN
    IF has_redirect_role THEN
        GRANT SELECT ON links TO shortener_redirect;
        GRANT INSERT, SELECT (id), UPDATE (sent_at) ON click_batches TO shortener_redirect;
        GRANT SELECT, INSERT, UPDATE (visits) ON visit_counts TO shortener_redirect;
        GRANT SELECT, UPDATE ON history TO shortener_redirect;
        GRANT SELECT, INSERT, UPDATE, DELETE ON nodes TO shortener_redirect;
    END IF;

    -- Only there, because row-level security also stops a backup by any role but the owner. The tables are
    -- named, because the schema may hold other programs' too.
    IF api_roles IS NOT NULL THEN
        FOR ours IN
            SELECT oid FROM pg_class WHERE NOT relrowsecurity AND oid IN (
                SELECT relid FROM pg_partition_tree('links') UNION
                SELECT to_regclass(name) FROM unnest(ARRAY[
                    'api_keys', 'click_batches', 'click_hours', 'click_totals', 'form_submissions', 'history',
                    'link_tags', 'nodes', 'receipt_links', 'receipts', 'refinery_schema_history', 'retention_clock',
                    'server_settings', 'sign_ins', 'sweeps', 'takedowns', 'users', 'visit_counts']) name)
        LOOP
            SET LOCAL lock_timeout = '3s';
            EXECUTE format('REVOKE ALL ON %s FROM %s', ours, api_roles);
            EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', ours);
            -- Every other role keeps what it was granted. Seeing no rows, it would take each link for missing.
            EXECUTE format('DROP POLICY IF EXISTS not_through_the_api ON %s', ours);
            EXECUTE format($policy$CREATE POLICY not_through_the_api ON %s
                                   USING (current_user NOT IN ('anon', 'authenticated'))$policy$, ours);
        END LOOP;
    END IF;
END $$;
