# Copy this folder to /var/www/ood/apps/sys/, with your server's name for `monitor`. docs/admins/portal.md has the rest.
name: Job Efficiency
category: Jobs
description: What your jobs really used, and what to change.
icon: fa://chart-line
url: /secure-rnode/monitor/7470/
new_window: true
