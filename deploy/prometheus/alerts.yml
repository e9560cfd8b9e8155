groups:
  - name: crossjack-health
    rules:
      - alert: CrossjackDown
        expr: up{job=~"crossjack-(agent|server)"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer"}
      - alert: CrossjackAgentStalled
        expr: time() - crossjack_agent_last_sample_timestamp_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The agent on {{ $labels.node }} has stopped sampling, or its clock is behind"}
      - alert: CrossjackScrapeWithoutToken
        expr: crossjack_agent_jobs_shown == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.node }} is scraped without agent.metrics_token_file's token, so its jobs' series are missing"}
      - alert: CrossjackProbeFailing
        expr: crossjack_probe_success == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.probe }} probe fails on {{ $labels.node }}; run crossjack doctor there"}
      - alert: CrossjackAgentCutOff
        expr: crossjack_agent_server_up == 0 or crossjack_agent_redis_up == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.node }} cannot deliver to the server or Redis; run crossjack doctor there"}
      - alert: CrossjackSpoolFilling
        expr: crossjack_agent_spool_used_ratio > 0.5
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.node }} will drop finished jobs unless it can deliver them; run crossjack doctor there"}
      - alert: CrossjackServerLinkDown
        expr: crossjack_server_link_up == 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "The server cannot use {{ $labels.link }}; run crossjack doctor"}
  - name: crossjack-jobs
    rules:
      - alert: CrossjackJobIdle
        expr: job:crossjack_cpus_busy:rate2m < 0.05 and sum by (cluster, user, jobid) (crossjack_job_cpus) >= 8
        for: 1h
        labels: {severity: info}
        annotations: {summary: "Job {{ $labels.jobid }} of {{ $labels.user }} has left its CPUs idle for an hour"}
      - alert: CrossjackJobNearMemoryLimit
        expr: crossjack_job_memory_used_bytes / crossjack_job_memory_limit_bytes > 0.95
        for: 5m
        labels: {severity: info}
        annotations: {summary: "Job {{ $labels.jobid }} is at its memory limit on {{ $labels.node }}"}
      - alert: CrossjackGpuIdle
        expr: crossjack_job_gpu_utilization == 0
        for: 1h
        labels: {severity: info}
        annotations: {summary: "Job {{ $labels.jobid }} of {{ $labels.user }} has left a GPU on {{ $labels.node }} idle for an hour"}
