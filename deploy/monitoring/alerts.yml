# Prometheus alert rules for Postern. The first expects the scrape job to be named "postern".
groups:
  - name: postern
    rules:
      - alert: PosternDown
        expr: up{job="postern"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: PosternNotWorking
        expr: postern_healthy{component=~"store|delivery|disk_space"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not accepting, or not delivering, events."
          description: "The fault is in {{ $labels.component }}. The node's log has the cause."

      - alert: PosternDependencyLost
        expr: postern_healthy{component=~"redis|publish_queue"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use {{ $labels.component }}."
          description: Nothing is lost, but events may be late. It reconnects by itself.

      - alert: PosternDeliveriesLate
        expr: >
          histogram_quantile(0.5,
            sum by (job, le) (rate(postern_attempt_lateness_seconds_bucket[5m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most attempts start over a minute after they are due.
          description: A large backlog is draining, or the nodes cannot keep up.

      - alert: PosternMostAttemptsFail
        expr: >
          sum by (job) (rate(postern_attempts_total{status="failed"}[10m]))
            / sum by (job) (rate(postern_attempts_total[10m])) > 0.5
          and sum by (job) (rate(postern_attempts_total[10m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of attempts fail."
          description: The console shows whether that is a few destinations or all of them.

      - alert: PosternAttemptsPostponed
        expr: rate(postern_attempts_postponed_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its proxy, or has run out of sockets."

      - alert: PosternApiErrors
        expr: >
          sum by (job) (rate(postern_api_errors_total{status=~"5..",path!~".*(healthz|livez)"}[5m]))
            / sum by (job) (rate(postern_api_calls_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API requests get a server error."

      - alert: PosternDeadLetters
        expr: sum by (job, reason) (increase(postern_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Messages from the publish queue were given up on: {{ $labels.reason }}."
          description: "`postern dead-letters list` shows them."

      - alert: PosternOperatorEventsFail
        expr: >
          sum by (job) (rate(postern_operator_event_attempts_total{status="failed"}[15m])) > 0
          unless sum by (job) (rate(postern_operator_event_attempts_total{status="success"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Operator events are not reaching their sink.

      - alert: PosternSlowCommits
        expr: >
          histogram_quantile(0.9,
            sum by (job, instance, le) (rate(postern_commit_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} are slow, and every publish waits for one."

      - alert: PosternDiskLow
        expr: postern_disk_free_bytes / postern_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk left."
          description: Set a retention limit, or add space.

      - alert: PosternOpenFilesHigh
        expr: process_open_fds / process_max_fds > 0.8 and on (job, instance) postern_build_info
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near its limit on open files."

      - alert: PosternTelemetryDropped
        expr: rate(postern_otel_dropped_total[5m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} is dropping OpenTelemetry {{ $labels.signal }}."
          description: The collector is away or too slow. For traces, a sampler sends it less.
