global:
  scrape_interval: 2s
  evaluation_interval: 5s

rule_files:
  - /etc/prometheus/alerts*.yml

scrape_configs:
  - job_name: outboxd
    static_configs:
      - targets: [outboxd:3001]
