# For "promtool test rules": which alerts fire for series that are in trouble, and which stay quiet.
rule_files: [../../conf/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'd2o_requests_total{path="/failing", status="2xx"}', values: 0+90x60}
      - {series: 'd2o_requests_total{path="/failing", status="5xx"}', values: 0+10x60}
      - {series: 'd2o_requests_total{path="/well", status="2xx"}', values: 0+1000x60}
      - {series: 'd2o_requests_total{path="/well", status="5xx"}', values: 0+10x60}
      - {series: 'd2o_requests_total{path="/quiet", status="2xx"}', values: 0x60}
      - {series: 'd2o_requests_total{path="/quiet", status="5xx"}', values: 0+0.2x60}
      - {series: 'd2o_upstream_backend_up{upstream="half", backend="a"}', values: 1x60}
      - {series: 'd2o_upstream_backend_up{upstream="half", backend="b"}', values: 0x60}
      - {series: 'd2o_upstream_backend_up{upstream="dead", backend="c"}', values: 0x60}
      - {series: 'd2o_cache_evictions_total', values: 0+600x60}
      - {series: 'd2o_cache_requests_total{result="miss"}', values: 0+900x60}
      - {series: 'd2o_cache_requests_total{result="hit"}', values: 0+100x60}
      - {series: 'd2o_certificate_expiry_timestamp_seconds{name="soon"}', values: 86400x70}
      - {series: 'd2o_certificate_expiry_timestamp_seconds{name="later"}', values: 8640000x70}
    promql_expr_test:
      - expr: count by (alertname, path, upstream, backend, name) (ALERTS{alertstate="firing"})
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="D2oServerErrors", path="/failing"}', value: 1}
          - {labels: '{alertname="D2oBackendDown", upstream="half", backend="b"}', value: 1}
          - {labels: '{alertname="D2oBackendDown", upstream="dead", backend="c"}', value: 1}
          - {labels: '{alertname="D2oUpstreamDown", upstream="dead"}', value: 1}
          - {labels: '{alertname="D2oCacheTooSmall"}', value: 1}
          - {labels: '{alertname="D2oCertificateExpires", name="soon"}', value: 1}
