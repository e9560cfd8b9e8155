# Crossjack's settings. One file can serve every host; `man crossjack-config` lists all that it can have.
# For a site whose server is on the host `monitor`:

#client:
#  server: http://monitor:7470
#agent:
#  server: http://monitor:7470
#server:
#  listen: 0.0.0.0:7470
