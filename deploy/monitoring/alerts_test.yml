# For `promtool test rules`. The first case is well, though not spotless; the second has every fault.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="postern"}', values: 1x10 0 1x30}
      - {series: 'postern_build_info{job="postern"}', values: 1x40}
      - {series: 'postern_healthy{component="store"}', values: 1x40}
      - {series: 'postern_healthy{component="redis"}', values: 1x10 0x2 1x30}
      - {series: 'postern_attempt_lateness_seconds_bucket{le="1"}', values: 0+900x40}
      - {series: 'postern_attempt_lateness_seconds_bucket{le="300"}', values: 0+1000x40}
      - {series: 'postern_attempt_lateness_seconds_bucket{le="+Inf"}', values: 0+1000x40}
      - {series: 'postern_attempts_total{status="success"}', values: 0+900x40}
      - {series: 'postern_attempts_total{status="failed"}', values: 0+100x40}
      - {series: 'postern_attempts_total{job="quiet",status="failed"}', values: 0+1x40}
      - {series: 'postern_attempts_postponed_total', values: 0x10 5x30}
      - {series: 'postern_api_calls_total', values: 0+1000x40}
      - {series: 'postern_api_errors_total{path="/api/v1/publish",status="422"}', values: 0+99x40}
      - {series: 'postern_api_errors_total{path="/healthz",status="503"}', values: 0+99x40}
      - {series: 'postern_dead_letters_total{reason="invalid"}', values: 3x40}
      - {series: 'postern_operator_event_attempts_total{status="failed"}', values: 0+1x40}
      - {series: 'postern_operator_event_attempts_total{status="success"}', values: 0+9x40}
      - {series: 'postern_commit_duration_seconds_bucket{le="0.01"}', values: 0+99x40}
      - {series: 'postern_commit_duration_seconds_bucket{le="5"}', values: 0+100x40}
      - {series: 'postern_commit_duration_seconds_bucket{le="+Inf"}', values: 0+100x40}
      - {series: 'postern_disk_free_bytes', values: 20x40}
      - {series: 'postern_disk_size_bytes', values: 100x40}
      - {series: 'process_open_fds{job="other"}', values: 99x40}
      - {series: 'process_max_fds{job="other"}', values: 100x40}
      - {series: 'postern_otel_dropped_total{signal="traces"}', values: 0x10 50x30}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[40m])
        eval_time: 40m
        exp_samples: []

  - interval: 1m
    input_series:
      - {series: 'up{job="postern"}', values: 0x40}
      - {series: 'postern_build_info', values: 1x40}
      - {series: 'postern_healthy{component="store"}', values: 0x40}
      - {series: 'postern_healthy{component="redis"}', values: 0x40}
      - {series: 'postern_attempt_lateness_seconds_bucket{le="60"}', values: 0+100x40}
      - {series: 'postern_attempt_lateness_seconds_bucket{le="300"}', values: 0+1000x40}
      - {series: 'postern_attempt_lateness_seconds_bucket{le="+Inf"}', values: 0+1000x40}
      - {series: 'postern_attempts_total{status="success"}', values: 0+100x40}
      - {series: 'postern_attempts_total{status="failed"}', values: 0+900x40}
      - {series: 'postern_attempts_postponed_total', values: 0+5x40}
      - {series: 'postern_api_calls_total', values: 0+1000x40}
      - {series: 'postern_api_errors_total{path="/api/v1/publish",status="503"}', values: 0+99x40}
      - {series: 'postern_dead_letters_total{reason="invalid"}', values: 0x35 1x5}
      - {series: 'postern_operator_event_attempts_total{status="failed"}', values: 0+1x40}
      - {series: 'postern_operator_event_attempts_total{status="success"}', values: 7x40}
      - {series: 'postern_commit_duration_seconds_bucket{le="0.5"}', values: 0+50x40}
      - {series: 'postern_commit_duration_seconds_bucket{le="5"}', values: 0+100x40}
      - {series: 'postern_commit_duration_seconds_bucket{le="+Inf"}', values: 0+100x40}
      - {series: 'postern_disk_free_bytes', values: 5x40}
      - {series: 'postern_disk_size_bytes', values: 100x40}
      - {series: 'process_open_fds', values: 90x40}
      - {series: 'process_max_fds', values: 100x40}
      - {series: 'postern_otel_dropped_total{signal="traces"}', values: 0+50x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="PosternDown"}', value: 1}
          - {labels: '{alertname="PosternNotWorking"}', value: 1}
          - {labels: '{alertname="PosternDependencyLost"}', value: 1}
          - {labels: '{alertname="PosternDeliveriesLate"}', value: 1}
          - {labels: '{alertname="PosternMostAttemptsFail"}', value: 1}
          - {labels: '{alertname="PosternAttemptsPostponed"}', value: 1}
          - {labels: '{alertname="PosternApiErrors"}', value: 1}
          - {labels: '{alertname="PosternDeadLetters"}', value: 1}
          - {labels: '{alertname="PosternOperatorEventsFail"}', value: 1}
          - {labels: '{alertname="PosternSlowCommits"}', value: 1}
          - {labels: '{alertname="PosternDiskLow"}', value: 1}
          - {labels: '{alertname="PosternOpenFilesHigh"}', value: 1}
          - {labels: '{alertname="PosternTelemetryDropped"}', value: 1}
