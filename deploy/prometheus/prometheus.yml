# Merge this into your own. The manual's page on Prometheus has the agents' settings, and makes the two files.
global:
  scrape_interval: 30s # The agents' own; a scrape is answered from the last sample.
  evaluation_interval: 30s
rule_files:
  - recording.yml
  - alerts.yml
scrape_configs:
  - job_name: crossjack-agent
    honor_labels: true # Series have their own `cluster`, which one on the target must not rename.
    scheme: https
    tls_config:
      ca_file: crossjack/metrics.crt
      server_name: crossjack-agent # All agents have the one certificate.
    authorization:
      credentials_file: crossjack/metrics.token
    static_configs:
      - targets: ["n1:7471", "n2:7471"]
  - job_name: crossjack-server
    honor_labels: true
    static_configs:
      - targets: ["monitor:7470"]
