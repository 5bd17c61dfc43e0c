# The objectives, over 30 days: 99.9% of visits are answered, and 99% within 50 ms. An alert fires when
# 2% of the error budget is spent in an hour, or 5% in six hours, and it is still being spent at that rate.
groups:
  - name: shortener-objectives
    rules:
      - record: shortener:visits_failed:ratio_rate5m
        expr: >-
          sum by (namespace) (rate(shortener_http_requests_total{tier="read",status=~"5.."}[5m]))
          / sum by (namespace) (rate(shortener_http_requests_total{tier="read"}[5m]))
      - record: shortener:visits_slow:ratio_rate5m
        expr: >-
          1 - sum by (namespace) (rate(shortener_http_request_duration_seconds_bucket{tier="read",le="0.05"}[5m]))
          / sum by (namespace) (rate(shortener_http_request_duration_seconds_count{tier="read"}[5m]))
      - record: shortener:visits_failed:ratio_rate30m
        expr: >-
          sum by (namespace) (rate(shortener_http_requests_total{tier="read",status=~"5.."}[30m]))
          / sum by (namespace) (rate(shortener_http_requests_total{tier="read"}[30m]))
      - record: shortener:visits_slow:ratio_rate30m
        expr: >-
          1 - sum by (namespace) (rate(shortener_http_request_duration_seconds_bucket{tier="read",le="0.05"}[30m]))
          / sum by (namespace) (rate(shortener_http_request_duration_seconds_count{tier="read"}[30m]))
      - record: shortener:visits_failed:ratio_rate1h
        expr: >-
          sum by (namespace) (rate(shortener_http_requests_total{tier="read",status=~"5.."}[1h]))
          / sum by (namespace) (rate(shortener_http_requests_total{tier="read"}[1h]))
      - record: shortener:visits_slow:ratio_rate1h
        expr: >-
          1 - sum by (namespace) (rate(shortener_http_request_duration_seconds_bucket{tier="read",le="0.05"}[1h]))
          / sum by (namespace) (rate(shortener_http_request_duration_seconds_count{tier="read"}[1h]))
      - record: shortener:visits_failed:ratio_rate6h
        expr: >-
          sum by (namespace) (rate(shortener_http_requests_total{tier="read",status=~"5.."}[6h]))
          / sum by (namespace) (rate(shortener_http_requests_total{tier="read"}[6h]))
      - record: shortener:visits_slow:ratio_rate6h
        expr: >-
          1 - sum by (namespace) (rate(shortener_http_request_duration_seconds_bucket{tier="read",le="0.05"}[6h]))
          / sum by (namespace) (rate(shortener_http_request_duration_seconds_count{tier="read"}[6h]))
      - alert: ShortenerVisitsFailing
        expr: >-
          (shortener:visits_failed:ratio_rate1h > 14.4 * 0.001 and shortener:visits_failed:ratio_rate5m > 14.4 * 0.001)
          or (shortener:visits_failed:ratio_rate6h > 6 * 0.001 and shortener:visits_failed:ratio_rate30m > 6 * 0.001)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Visits are getting 503.
          runbook_url: docs/runbooks.md#shortenervisitsfailing
      - alert: ShortenerVisitsSlow
        expr: >-
          (shortener:visits_slow:ratio_rate1h > 14.4 * 0.01 and shortener:visits_slow:ratio_rate5m > 14.4 * 0.01)
          or (shortener:visits_slow:ratio_rate6h > 6 * 0.01 and shortener:visits_slow:ratio_rate30m > 6 * 0.01)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Too many visits take over 50 ms.
          runbook_url: docs/runbooks.md#shortenervisitsslow

  - name: shortener-parts
    rules:
      # A tier is recognised by a pool that only it has: `lookup` for the redirect tier, `read` for the write tier.
      - alert: ShortenerTierMissing
        expr: >-
          count by (namespace, pool) (present_over_time(shortener_db_pool_connections{pool=~"lookup|read",state="max"}[1d]))
          unless count by (namespace, pool) (shortener_db_pool_connections{state="max"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No node of a tier can be scraped.
          runbook_url: docs/runbooks.md#shortenertiermissing
      - alert: ShortenerApiFailing
        expr: >-
          sum by (namespace) (rate(shortener_http_requests_total{tier="write",status=~"5.."}[5m]))
          / sum by (namespace) (rate(shortener_http_requests_total{tier="write"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of API requests are getting 503.
          runbook_url: docs/runbooks.md#shortenerapifailing
      # The series does not exist until the first 500, so `increase` alone would miss that one.
      - alert: ShortenerInternalErrors
        expr: >-
          sum by (namespace) (
            increase(shortener_http_requests_total{status="500"}[10m]) > 0
            or (shortener_http_requests_total{status="500"} > 0 unless shortener_http_requests_total{status="500"} offset 10m)
          )
        labels: {severity: warning}
        annotations:
          summary: A request has met a bug, or data that cannot be read.
          runbook_url: docs/runbooks.md#shortenerinternalerrors
      - alert: ShortenerSeveralPrimaries
        expr: >-
          max by (namespace) (shortener_primaries) > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: More than one database host takes writes.
          runbook_url: docs/runbooks.md#shortenerseveralprimaries
      # Settings also differ during a rolling change, but that takes less than these 15 minutes.
      - alert: ShortenerSettingsDiffer
        expr: >-
          max by (namespace, setting) (shortener_setting_mismatch) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Nodes disagree on a setting that they must share.
          runbook_url: docs/runbooks.md#shortenersettingsdiffer
      # At the last day's pace, 30 days would add 100 GB, or would double the database by adding over 1 GB.
      - alert: ShortenerDatabaseGrowing
        expr: >-
          max by (namespace) (deriv(shortener_database_bytes[1d])) * 30 * 86400
          > clamp(max by (namespace) (shortener_database_bytes), 1e9, 100e9)
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: The database is growing fast.
          runbook_url: docs/runbooks.md#shortenerdatabasegrowing
      - alert: ShortenerServingStale
        expr: >-
          sum by (namespace) (rate(shortener_lookups_total{layer="stale"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Redirects are served from copies that may be out of date.
          runbook_url: docs/runbooks.md#shortenerservingstale
      - alert: ShortenerReplicaLagging
        expr: >-
          max by (namespace, replica) (shortener_replica_lag_seconds) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica is behind, or does not answer.
          runbook_url: docs/runbooks.md#shortenerreplicalagging
      - alert: ShortenerChangeFeedLagging
        expr: >-
          max by (namespace) (shortener_feed_lag_seconds) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A redirect node cannot read the change feed.
          runbook_url: docs/runbooks.md#shortenerchangefeedlagging
      - alert: ShortenerStandbyMissing
        expr: >-
          max by (namespace) (shortener_standbys) < 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The primary has fewer than two standbys.
          runbook_url: docs/runbooks.md#shortenerstandbymissing
      - alert: ShortenerRedisDown
        expr: >-
          min by (namespace) (shortener_redis_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A node is doing without Redis.
          runbook_url: docs/runbooks.md#shortenerredisdown
      - alert: ShortenerRedisFailing
        expr: >-
          sum by (namespace) (rate(shortener_redis_commands_total{outcome="failed"}[5m]))
          / sum by (namespace) (rate(shortener_redis_commands_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of Redis commands fail.
          runbook_url: docs/runbooks.md#shortenerredisfailing
      # "Mending" is the work of the reconciler, which rewrites recently changed links in Redis.
      - alert: ShortenerMendingStalled
        expr: >-
          time() - max by (namespace) (shortener_mend_last_pass_timestamp_seconds) > 60
          and max by (namespace) (shortener_redis_up) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: No write node is reconciling Redis, so edits may not take effect.
          runbook_url: docs/runbooks.md#shortenermendingstalled

  - name: shortener-clicks
    rules:
      - alert: ShortenerClicksWaiting
        expr: >-
          max by (namespace) (min_over_time(shortener_click_outbox_bytes[2m])) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: A redirect node cannot send its clicks to the primary.
          runbook_url: docs/runbooks.md#shortenerclickswaiting
      - alert: ShortenerClickBacklog
        expr: >-
          max by (namespace) (shortener_click_backlog_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Clicks take over a minute to reach the statistics.
          runbook_url: docs/runbooks.md#shortenerclickbacklog
      # Only write nodes with --clickhouse-url have these two metrics.
      - alert: ShortenerClickHouseDown
        expr: >-
          min by (namespace) (shortener_clickhouse_up) == 0
          or max by (namespace) (shortener_clickhouse_backlog_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: ClickHouse does not answer or takes no clicks, so statistics are unavailable.
          runbook_url: docs/runbooks.md#shortenerclickhousedown
      - alert: ShortenerClicksDropped
        expr: >-
          sum by (namespace) (increase(shortener_clicks_dropped_total[10m])) > 0
          or sum by (namespace) (increase(shortener_click_rows_unreadable_total[10m])) > 0
          or sum by (namespace) (increase(shortener_clickhouse_dropped_visits_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Clicks, or their detail, have been lost.
          runbook_url: docs/runbooks.md#shortenerclicksdropped
  - name: shortener-abuse
    rules:
      - alert: ShortenerBlocklistStale
        expr: >-
          max by (namespace) (shortener_blocklist_stale) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A write node cannot read the blocklist, and goes by an older one.
          runbook_url: docs/runbooks.md#shortenerblockliststale
  - name: shortener-background
    rules:
      - alert: ShortenerJobStuck
        expr: >-
          max by (namespace) (shortener_jobs{status="stuck"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job, such as a takedown, keeps failing or is not being run.
          runbook_url: docs/runbooks.md#shortenerjobstuck
      - alert: ShortenerTaskRestarting
        expr: >-
          sum by (namespace, task) (increase(shortener_task_restarts_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A background task panicked or ended, and was started again.
          runbook_url: docs/runbooks.md#shortenertaskrestarting
  - name: shortener-storage
    rules:
      - alert: ShortenerDiskFilling
        expr: >-
          shortener_disk_free_bytes / shortener_disk_size_bytes < 0.05
          or (shortener_disk_free_bytes / shortener_disk_size_bytes < 0.3
          and predict_linear(shortener_disk_free_bytes[6h], 4 * 86400) < 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The database's disk is nearly full, or will be within four days.
          runbook_url: docs/runbooks.md#shortenerdiskfilling
      - alert: ShortenerBackupOverdue
        expr: >-
          time() - max by (namespace) (shortener_last_backup_timestamp_seconds > 0) > 26 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The last recorded backup is over 26 hours old.
          runbook_url: docs/runbooks.md#shortenerbackupoverdue
