#include "records/slurm/local_cluster.h"

#include "model/text.h"
#include "os/dir.h"
#include "os/host.h"

namespace crossjack::slurm {

std::string parse_cluster_name(std::string_view conf) {
  std::string name;
  while (!conf.empty()) {
    auto line = take_until(conf, '\n');
    line = take_until(line, '#');
    if (to_lower(trim(take_until(line, '='))) == "clustername") name = to_lower(word_at(line, 0));
  }
  std::erase(name, '"');
  return name;
}

std::string local_cluster_name() {
  // The last is where slurmd keeps its copy on a "configless" cluster.
  for (const std::string& path : {environment("SLURM_CONF").value_or("/etc/slurm/slurm.conf"),
                                  std::string("/run/slurm/conf/slurm.conf")})
    if (const auto conf = (path.starts_with('/') ? Dir("/") : Dir(".")).read(path))
      return parse_cluster_name(*conf);
  return {};
}

}  // namespace crossjack::slurm
