-- Runs after every run of the migrations, so that each database role has the privileges that this
-- release needs, and no more. Some tables keep older names: `history` holds the database's
-- incarnation id, `receipts` and `receipt_links` the idempotency records, and `sweeps` the jobs.
DO $$
DECLARE
    -- Supabase grants these roles access to every new table in `public`, and lets anyone act as
    -- them through its own API.
    api_roles text := (SELECT string_agg(rolname, ', ') FROM pg_roles WHERE rolname IN ('anon', 'authenticated'));
    has_redirect_role boolean := to_regrole('shortener_redirect') IS NOT NULL;
    our_table regclass;
BEGIN
    IF has_redirect_role THEN
        GRANT SELECT ON links, link_changes, domains, domain_owners TO shortener_redirect;
        GRANT SELECT (shorten_url, domain, counted_at) ON click_totals TO shortener_redirect;
        GRANT INSERT, SELECT (id), UPDATE (sent_at) ON click_batches TO shortener_redirect;
        GRANT SELECT, INSERT, UPDATE ON visit_counts TO shortener_redirect;
        GRANT SELECT, INSERT ON visitor_salts TO shortener_redirect;
        GRANT SELECT, UPDATE ON history TO shortener_redirect;
        GRANT SELECT, INSERT, UPDATE, DELETE ON nodes TO shortener_redirect;
    END IF;

    -- Enable row-level security only where those roles exist, because it also stops a backup by any
    -- role but the owner. The tables are listed by name, because the schema may also hold other
    -- programs' tables.
    IF api_roles IS NOT NULL THEN
        FOR our_table IN
            SELECT oid FROM pg_class WHERE NOT relrowsecurity AND oid IN (
                SELECT relid FROM pg_partition_tree('links') UNION
                SELECT to_regclass(name) FROM unnest(ARRAY[
                    'api_keys', 'click_batches', 'click_hours', 'click_segments', 'click_totals', 'clickhouse_transfer', 'domain_owners', 'domains', 'events', 'form_submissions',
                'history', 'identities', 'last_backup', 'link_changes', 'link_checks', 'link_tags', 'memberships', 'nodes', 'receipt_links',
                'receipts', 'recovery_codes', 'refinery_schema_history', 'retention_clock',
                'second_factors', 'server_settings', 'shared_reports', 'sign_ins', 'sweeps', 'takedowns', 'user_names', 'users', 'utm_presets',
                'visit_counts', 'visitor_salts', 'visitor_sketches',
                    'webhook_deliveries', 'webhooks']) name)
        LOOP
            SET LOCAL lock_timeout = '3s';
            EXECUTE format('REVOKE ALL ON %s FROM %s', our_table, api_roles);
            EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', our_table);
            -- This policy lets every other role keep its access. Without it, such a role would see
            -- no rows, and would report every link as missing.
            EXECUTE format('DROP POLICY IF EXISTS not_through_the_api ON %s', our_table);
            EXECUTE format($policy$CREATE POLICY not_through_the_api ON %s
                                   USING (current_user NOT IN ('anon', 'authenticated'))$policy$, our_table);
        END LOOP;
    END IF;
END $$;
