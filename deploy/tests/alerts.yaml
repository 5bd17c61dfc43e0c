# For `promtool test rules`. Each case is healthy for ten minutes, and then has the fault that its alert is for.
rule_files: [../chart/files/rules.yaml]
tests:
  - name: VisitsFailing
    interval: 1m
    input_series:
      - series: 'shortener_http_requests_total{tier="read",status="301"}'
        values: 0+10000x30
      - series: 'shortener_http_requests_total{tier="read",status="503"}'
        values: 0+5x10 300+300x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerVisitsFailing}
      - eval_time: 30m
        alertname: ShortenerVisitsFailing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Visits are getting 503.
              runbook_url: docs/runbooks.md#shortenervisitsfailing

  - name: VisitsSlow
    interval: 1m
    input_series:
      - series: 'shortener_http_request_duration_seconds_count{tier="read"}'
        values: 0+1000x30
      - series: 'shortener_http_request_duration_seconds_bucket{tier="read",le="0.05"}'
        values: 0+995x10 10650+700x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerVisitsSlow}
      - eval_time: 30m
        alertname: ShortenerVisitsSlow
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Too many visits take over 50 ms.
              runbook_url: docs/runbooks.md#shortenervisitsslow

  - name: TierMissing
    interval: 1m
    input_series:
      - series: 'shortener_db_pool_connections{pool="lookup",state="max",pod="a"}'
        values: 8x10 stale
      - series: 'shortener_db_pool_connections{pool="read",state="max",pod="b"}'
        values: 8x10 stale
      - series: 'shortener_db_pool_connections{pool="read",state="max",pod="c"}'
        values: 8x30
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerTierMissing}
      - eval_time: 30m
        alertname: ShortenerTierMissing
        exp_alerts:
          - exp_labels: {severity: critical, pool: lookup}
            exp_annotations:
              summary: No node of a tier can be scraped.
              runbook_url: docs/runbooks.md#shortenertiermissing

  - name: ApiFailing
    interval: 1m
    input_series:
      - series: 'shortener_http_requests_total{tier="write",status="201"}'
        values: 0+100x30
      - series: 'shortener_http_requests_total{tier="write",status="503"}'
        values: 0+1x10 20+10x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerApiFailing}
      - eval_time: 30m
        alertname: ShortenerApiFailing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 5% of API requests are getting 503.
              runbook_url: docs/runbooks.md#shortenerapifailing

  - name: ServingStale
    interval: 1m
    input_series:
      - series: 'shortener_lookups_total{layer="stale"}'
        values: 0x10 5+5x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerServingStale}
      - eval_time: 30m
        alertname: ShortenerServingStale
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Redirects are served from copies that may be out of date.
              runbook_url: docs/runbooks.md#shortenerservingstale

  - name: ReplicaLagging
    interval: 1m
    input_series:
      - series: 'shortener_replica_lag_seconds{replica="replica-1"}'
        values: 0.3x10 60+60x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerReplicaLagging}
      - eval_time: 30m
        alertname: ShortenerReplicaLagging
        exp_alerts:
          - exp_labels: {severity: warning, replica: replica-1}
            exp_annotations:
              summary: A replica is behind, or does not answer.
              runbook_url: docs/runbooks.md#shortenerreplicalagging

  - name: ChangeFeedLagging
    interval: 1m
    input_series:
      - series: 'shortener_feed_lag_seconds{pod="read-1"}'
        values: 0.2x10 60+60x19
      - series: 'shortener_feed_lag_seconds{pod="read-2"}'
        values: 0.2x30
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerChangeFeedLagging}
      - eval_time: 30m
        alertname: ShortenerChangeFeedLagging
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A redirect node cannot read the change feed.
              runbook_url: docs/runbooks.md#shortenerchangefeedlagging

  - name: StandbyMissing
    interval: 1m
    input_series:
      - series: 'shortener_standbys'
        values: 2x10 1x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerStandbyMissing}
      - eval_time: 30m
        alertname: ShortenerStandbyMissing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The primary has fewer than two standbys.
              runbook_url: docs/runbooks.md#shortenerstandbymissing

  - name: RedisDown
    interval: 1m
    input_series:
      - series: 'shortener_redis_up{pod="a"}'
        values: 1x30
      - series: 'shortener_redis_up{pod="b"}'
        values: 1x10 0x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerRedisDown}
      - eval_time: 30m
        alertname: ShortenerRedisDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A node is doing without Redis.
              runbook_url: docs/runbooks.md#shortenerredisdown

  - name: RedisFailing
    interval: 1m
    input_series:
      - series: 'shortener_redis_commands_total{outcome="ok"}'
        values: 0+1000x30
      - series: 'shortener_redis_commands_total{outcome="failed"}'
        values: 0+1x10 60+50x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerRedisFailing}
      - eval_time: 30m
        alertname: ShortenerRedisFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 1% of Redis commands fail.
              runbook_url: docs/runbooks.md#shortenerredisfailing

  - name: MendingStalled
    interval: 1m
    input_series:
      - series: 'shortener_redis_up'
        values: 1x30
      - series: 'shortener_mend_last_pass_timestamp_seconds'
        values: 0+60x10 600x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerMendingStalled}
      - eval_time: 30m
        alertname: ShortenerMendingStalled
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No write node is reconciling Redis, so edits may not take effect.
              runbook_url: docs/runbooks.md#shortenermendingstalled

  - name: ClicksWaiting
    interval: 1m
    input_series:
      - series: 'shortener_click_outbox_bytes'
        values: 0 900 0 900 0 900 0 900 0 0 900+900x20
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerClicksWaiting}
      - eval_time: 30m
        alertname: ShortenerClicksWaiting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A redirect node cannot send its clicks to the primary.
              runbook_url: docs/runbooks.md#shortenerclickswaiting

  - name: ClickBacklog
    interval: 1m
    input_series:
      - series: 'shortener_click_backlog_seconds'
        values: 1x10 60+60x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerClickBacklog}
      - eval_time: 30m
        alertname: ShortenerClickBacklog
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Clicks take over a minute to reach the statistics.
              runbook_url: docs/runbooks.md#shortenerclickbacklog

  - name: one node cannot reach ClickHouse
    interval: 1m
    input_series:
      - series: 'shortener_clickhouse_up{pod="a"}'
        values: 1x30
      - series: 'shortener_clickhouse_up{pod="b"}'
        values: 1 0 0 1x6 0x10 1x9
    alert_rule_test:
      - {eval_time: 2m, alertname: ShortenerClickHouseDown}
      - {eval_time: 9m, alertname: ShortenerClickHouseDown}
      - {eval_time: 25m, alertname: ShortenerClickHouseDown}
      - eval_time: 18m
        alertname: ShortenerClickHouseDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: ClickHouse does not answer or takes no clicks, so statistics are unavailable.
              runbook_url: docs/runbooks.md#shortenerclickhousedown

  - name: ClickHouse answers but takes no clicks
    interval: 1m
    input_series:
      - series: 'shortener_clickhouse_up'
        values: 1x30
      - series: 'shortener_clickhouse_backlog_seconds'
        values: 2x10 60+60x19
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerClickHouseDown}
      - eval_time: 20m
        alertname: ShortenerClickHouseDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: ClickHouse does not answer or takes no clicks, so statistics are unavailable.
              runbook_url: docs/runbooks.md#shortenerclickhousedown

  - name: detail is dropped after a long outage of ClickHouse
    interval: 1m
    input_series:
      - series: 'shortener_clickhouse_dropped_visits_total'
        values: 0x10 5x30
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerClicksDropped}
      - {eval_time: 30m, alertname: ShortenerClicksDropped}
      - eval_time: 15m
        alertname: ShortenerClicksDropped
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Clicks, or their detail, have been lost.
              runbook_url: docs/runbooks.md#shortenerclicksdropped

  - name: ClicksDropped
    interval: 1m
    input_series:
      - series: 'shortener_clicks_dropped_total{what="detail"}'
        values: 0x10 5x40
      - series: 'shortener_click_rows_unreadable_total'
        values: 0x40 1x10
    alert_rule_test:
      - {eval_time: 30m, alertname: ShortenerClicksDropped}
      - eval_time: 15m
        alertname: ShortenerClicksDropped
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Clicks, or their detail, have been lost.
              runbook_url: docs/runbooks.md#shortenerclicksdropped
      - eval_time: 45m
        alertname: ShortenerClicksDropped
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Clicks, or their detail, have been lost.
              runbook_url: docs/runbooks.md#shortenerclicksdropped

  - name: a blocklist that stays unreadable
    interval: 1m
    input_series:
      - series: 'shortener_blocklist_stale'
        values: 0x5 1x2 0x5 1x10
    alert_rule_test:
      - {eval_time: 8m, alertname: ShortenerBlocklistStale}
      - eval_time: 22m
        alertname: ShortenerBlocklistStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A write node cannot read the blocklist, and goes by an older one.
              runbook_url: docs/runbooks.md#shortenerblockliststale

  - name: InternalErrors
    interval: 1m
    input_series:
      - series: 'shortener_http_requests_total{tier="write",status="500"}'
        values: _x10 1x30
    alert_rule_test:
      - {eval_time: 25m, alertname: ShortenerInternalErrors}
      - eval_time: 12m
        alertname: ShortenerInternalErrors
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A request has met a bug, or data that cannot be read.
              runbook_url: docs/runbooks.md#shortenerinternalerrors

  - name: SeveralPrimaries
    interval: 1m
    input_series:
      - series: 'shortener_primaries'
        values: 1x10 2x10
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerSeveralPrimaries}
      - eval_time: 13m
        alertname: ShortenerSeveralPrimaries
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: More than one database host takes writes.
              runbook_url: docs/runbooks.md#shortenerseveralprimaries

  - name: SettingsDiffer
    interval: 1m
    input_series:
      - series: 'shortener_setting_mismatch{setting="domains"}'
        values: 0x2 1x9 0x5 1x20
    alert_rule_test:
      - {eval_time: 12m, alertname: ShortenerSettingsDiffer}
      - eval_time: 35m
        alertname: ShortenerSettingsDiffer
        exp_alerts:
          - exp_labels: {severity: critical, setting: domains}
            exp_annotations:
              summary: Nodes disagree on a setting that they must share.
              runbook_url: docs/runbooks.md#shortenersettingsdiffer

  - name: DatabaseGrowing
    interval: 5m
    input_series:
      - series: 'shortener_database_bytes'
        values: 5000000000+100000x288 5028800000+2000000x288
    alert_rule_test:
      - {eval_time: 23h, alertname: ShortenerDatabaseGrowing}
      - eval_time: 47h
        alertname: ShortenerDatabaseGrowing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The database is growing fast.
              runbook_url: docs/runbooks.md#shortenerdatabasegrowing

  - name: JobStuck
    interval: 1m
    input_series:
      - series: 'shortener_jobs{status="retrying"}'
        values: 1x30
      - series: 'shortener_jobs{status="stuck"}'
        values: 0x2 1x2 0x10 1x15
    alert_rule_test:
      - {eval_time: 12m, alertname: ShortenerJobStuck}
      - eval_time: 25m
        alertname: ShortenerJobStuck
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A job, such as a takedown, keeps failing or is not being run.
              runbook_url: docs/runbooks.md#shortenerjobstuck

  - name: TaskRestarting
    interval: 1m
    input_series:
      - series: 'shortener_task_restarts_total{task="run_jobs"}'
        values: 0x10 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: ShortenerTaskRestarting}
      - eval_time: 13m
        alertname: ShortenerTaskRestarting
        exp_alerts:
          - exp_labels: {severity: warning, task: run_jobs}
            exp_annotations:
              summary: A background task panicked or ended, and was started again.
              runbook_url: docs/runbooks.md#shortenertaskrestarting
      - {eval_time: 30m, alertname: ShortenerTaskRestarting}

  - name: DiskFilling
    interval: 5m
    input_series:
      - {series: 'shortener_disk_size_bytes{instance="steady"}', values: 1000x20}
      - {series: 'shortener_disk_free_bytes{instance="steady"}', values: 200x20}
      - {series: 'shortener_disk_size_bytes{instance="full"}', values: 1000x20}
      - {series: 'shortener_disk_free_bytes{instance="full"}', values: 40x20}
      - {series: 'shortener_disk_size_bytes{instance="filling"}', values: 1000x20}
      - {series: 'shortener_disk_free_bytes{instance="filling"}', values: 200-1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: ShortenerDiskFilling}
      - eval_time: 1h
        alertname: ShortenerDiskFilling
        exp_alerts:
          - exp_labels: {severity: warning, instance: full}
            exp_annotations:
              summary: The database's disk is nearly full, or will be within four days.
              runbook_url: docs/runbooks.md#shortenerdiskfilling
          - exp_labels: {severity: warning, instance: filling}
            exp_annotations:
              summary: The database's disk is nearly full, or will be within four days.
              runbook_url: docs/runbooks.md#shortenerdiskfilling

  - name: BackupOverdue
    interval: 5m
    input_series:
      - {series: 'shortener_last_backup_timestamp_seconds{namespace="recorded"}', values: 60x330}
      - {series: 'shortener_last_backup_timestamp_seconds{namespace="never"}', values: 0x330}
    alert_rule_test:
      - {eval_time: 25h, alertname: ShortenerBackupOverdue}
      - eval_time: 27h
        alertname: ShortenerBackupOverdue
        exp_alerts:
          - exp_labels: {severity: warning, namespace: recorded}
            exp_annotations:
              summary: The last recorded backup is over 26 hours old.
              runbook_url: docs/runbooks.md#shortenerbackupoverdue
