#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.h"
#include "schedulers/slurm/node/conf_line.h"

namespace crossjack::slurm {

// What slurm.conf says, read without asking the controller. What lies past a limit is logged and left out.
class Conf {
 public:
  // This machine's, with the files that it includes. Empty if there is none.
  static Conf local();
  // Only its ClusterName, AuthType and AuthInfo, which every command needs. That is much quicker to parse.
  static Conf local_basics();

  // Included files are looked for in `directory`.
  void read(std::string_view text, const std::string& directory = "/etc/slurm", int depth = 0);

  // In lower case, as Slurm keeps it. Empty if it is not set.
  [[nodiscard]] const std::string& cluster() const { return cluster_; }
  // Where it was found, as its companions are. Empty if it was not.
  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] std::string slurm_user() const { return value("SlurmUser"); }
  // Of a key in any letter case; empty if it is not set.
  [[nodiscard]] std::string value(std::string_view key) const;
  // With those of included files.
  [[nodiscard]] const std::vector<Keys>& lines() const { return lines_; }
  [[nodiscard]] std::map<std::string, NodeSize> node_sizes() const;
  // Those that should be there at all times: neither planned nor started on demand.
  [[nodiscard]] std::vector<std::string> standing_nodes() const;

  // A list of nodes or files. `named` counts the names of all lists of a file; nothing once they are too
  // many.
  static std::optional<std::vector<std::string>> expand(std::string_view list, std::size_t& named);

 private:
  void read_local();
  void include(std::string pattern, const std::string& directory, int depth);
  [[nodiscard]] bool is_full() const;

  bool keeps_only_basics_ = false;
  std::string directory_;
  std::string cluster_;
  std::vector<Keys> lines_;
  std::size_t bytes_ = 0;
  std::size_t files_ = 0;
  std::size_t keys_ = 0;
};

}  // namespace crossjack::slurm
