#include "programs/server/own_certificate.h"

#include "base/net/certificate.h"
#include "base/os/files.h"
#include "base/os/host.h"

namespace crossjack {

std::string own_certificate(const std::string& directory, const std::string& host) {
  std::string path = directory + "/tls.pem";
  std::vector<std::string> hosts{"localhost", "127.0.0.1"};
  for (const std::string& name : {host_name(), host})
    if (!name.empty() && name != hosts.back()) hosts.push_back(name);
  make_private_directory(directory);
  make_certificate(path, hosts);
  return path;
}

}  // namespace crossjack
