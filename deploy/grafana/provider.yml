# For /etc/grafana/provisioning/dashboards/, with the folder `dashboards` copied to the path below.
# Whoever can view a dashboard can query its data source, and so see every job: let only admins in.
apiVersion: 1
providers:
  - name: crossjack
    folder: Crossjack
    type: file
    options:
      path: /var/lib/grafana/dashboards/crossjack
