# Crossjack's settings. One file can serve every host; `man crossjack-config` lists all that it can have.
# On the server's host, `crossjack-server setup HOST` adds what a new site needs.
