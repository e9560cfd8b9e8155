#pragma once

#include <array>
#include <string_view>

namespace crossjack {

enum class SettingType { text, seconds, days, boolean, list };

struct SettingInfo {
  std::string_view name;  // "section.key" in the file; the section's program takes it as --key, with dashes.
  SettingType type;
  std::string_view value_name;
  std::string_view fallback;
  const char* variable;  // In the environment, if it has one.
  std::string_view help;
};

constexpr std::string_view section_of(const SettingInfo& setting) {
  return setting.name.substr(0, setting.name.find('.'));
}
constexpr std::string_view key_of(const SettingInfo& setting) {
  return setting.name.substr(setting.name.find('.') + 1);
}

// The flags, the checks on the file and the reference page all come from this table.
inline constexpr auto setting_table = std::to_array<SettingInfo>({
    // clang-format off
    {"client.server", SettingType::text, "URL", "", "CROSSJACK_SERVER", "The server to ask; without one, reports come from sacct"},
    {"client.ca_file", SettingType::text, "FILE", "", nullptr, "Who may sign an https server's certificate, in place of the system's authorities"},
    {"client.token_file", SettingType::text, "FILE", "", "CROSSJACK_TOKEN_FILE", "A token from `crossjack-server token`, for use in place of MUNGE"},
    {"client.server_user", SettingType::text, "USER", "", nullptr, "The user that the server runs as; nobody else can then decode a MUNGE credential meant for it"},

    {"agent.server", SettingType::text, "URL", "", "CROSSJACK_SERVER", "The server to report to"},
    {"agent.key_file", SettingType::text, "FILE", "/etc/crossjack/key", nullptr, "The site key: any 32 or more bytes that users cannot read"},
    {"agent.state", SettingType::text, "DIR", "/var/lib/crossjack/agent", nullptr, "Where running jobs and undelivered records are kept; a local disk is best"},
    {"agent.interval", SettingType::seconds, "SECONDS", "30", nullptr, "Time between samples; young jobs get more"},
    {"agent.cluster", SettingType::text, "NAME", "", nullptr, "The cluster's name, in place of ClusterName in slurm.conf"},
    {"agent.node", SettingType::text, "NAME", "", nullptr, "Slurm's name for this node, where that is not the host name"},
    {"agent.thread_states", SettingType::boolean, "BOOL", "true", nullptr, "Count threads by state; without, steps and processes (so I/O) are read in only one regular sample of five"},
    {"agent.socket", SettingType::text, "FILE", "", nullptr, "Where the TaskEpilog finds the agent, in place of /run/crossjack/HOST.sock"},
    {"agent.ca_file", SettingType::text, "FILE", "", nullptr, "Who may sign an https server's certificate, in place of the system's authorities"},

    {"server.listen", SettingType::text, "ADDR:PORT", "127.0.0.1:7470", nullptr, "Where to listen; agents on other hosts need an address that they can reach"},
    {"server.key_file", SettingType::text, "FILE", "/etc/crossjack/key", nullptr, "The site key: any 32 or more bytes that users cannot read"},
    {"server.data", SettingType::text, "DIR", "/var/lib/crossjack/server", nullptr, "Where the database is kept; it must be on a local disk"},
    {"server.clusters", SettingType::list, "NAMES", "", nullptr, "The clusters to follow, in place of the local one"},
    {"server.poll_interval", SettingType::seconds, "SECONDS", "30", nullptr, "Time between calls of sacct"},
    {"server.history_days", SettingType::days, "DAYS", "7", nullptr, "How far back the first start reads sacct; older jobs are fetched when asked for"},
    {"server.admins", SettingType::list, "USERS", "", nullptr, "Who sees all jobs, beside root and Slurm's operators and administrators"},
    {"server.tls_certificate", SettingType::text, "FILE", "", nullptr, "A PEM certificate chain; with it the server speaks https"},
    {"server.tls_key", SettingType::text, "FILE", "", nullptr, "That certificate's private key"},
    {"server.proxies", SettingType::list, "ADDRS", "", nullptr, "The addresses of proxies that may name the user in a header"},
    {"server.proxy_header", SettingType::text, "NAME", "X-Forwarded-User", nullptr, "That header"},
    // clang-format on
});

}  // namespace crossjack
