# Prometheus alert rules for d2o. Name this file under rule_files, and suit the thresholds to your traffic.
# docs/gateway.md says what to do about each alert.
groups:
  - name: d2o
    rules:
      - alert: D2oDown
        expr: up{job="d2o"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      # The second condition keeps a single error on a quiet path from raising it.
      - alert: D2oServerErrors
        expr: |
          sum without (status) (rate(d2o_requests_total{status="5xx"}[5m]))
            / sum without (status) (rate(d2o_requests_total[5m])) > 0.05
          and sum without (status) (increase(d2o_requests_total{status="5xx"}[5m])) >= 5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests for {{ $labels.host }}{{ $labels.path }} fail."

      - alert: D2oSlowRequests
        expr: histogram_quantile(0.99, rate(d2o_request_duration_seconds_bucket[5m])) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One request in a hundred for {{ $labels.host }}{{ $labels.path }} takes over 2.5 seconds."

      - alert: D2oBackendDown
        expr: avg_over_time(d2o_upstream_backend_up[5m]) < 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} of {{ $labels.upstream }} is out of the rotation."

      - alert: D2oUpstreamDown
        expr: max without (backend) (d2o_upstream_backend_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.upstream }} has no healthy backend."

      - alert: D2oUpstreamRefusals
        expr: rate(d2o_upstream_refusals_total[5m]) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Requests for {{ $labels.upstream }} find no backend with room."

      - alert: D2oRetryBudgetSpent
        expr: rate(d2o_upstream_retries_denied_total[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More requests for {{ $labels.upstream }} fail than may be retried."

      - alert: D2oCacheTooSmall
        expr: |
          rate(d2o_cache_evictions_total[15m]) > 1
          and ignoring (result) rate(d2o_cache_requests_total{result="miss"}[15m])
            > ignoring (result) rate(d2o_cache_requests_total{result="hit"}[15m])
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The cache of {{ $labels.instance }} drops responses before they are used again."

      - alert: D2oEventLoopLag
        expr: |
          histogram_quantile(0.99, rate(d2o_event_loop_lag_seconds_bucket[5m])) > 0.1
          or max without (loop) (d2o_event_loop_blocked_seconds) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The event loops of {{ $labels.instance }} are late."

      - alert: D2oFibersNearLimit
        expr: d2o_fibers_busy / d2o_fibers_limit > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has few Fibers left, and will soon answer 503."

      - alert: D2oConnectionsNearLimit
        expr: d2o_connections / d2o_connections_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near max-connections."

      - alert: D2oBusyCollectingGarbage
        expr: sum without (gc) (rate(jvm_gc_collection_seconds_sum{job="d2o"}[5m])) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} spends {{ $value | humanizePercentage }} of its time collecting garbage."

      - alert: D2oReloadFailed
        expr: d2o_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still serves its previous config, and might not survive a restart."

      - alert: D2oCertificateExpires
        expr: d2o_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The certificate for {{ $labels.name }} expires within a week."

      - alert: D2oTimerFails
        expr: increase(d2o_timer_runs_total{result="failure"}[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "A block of H2O.every keeps failing on {{ $labels.instance }}."

      - alert: D2oLogLinesLost
        expr: increase(d2o_events_total{event=~".*-log.dropped"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops log lines."
