#pragma once

#include <string>

namespace crossjack {

// Where this host keeps the certificates of the authorities that it trusts. Either is empty if there is none.
struct Authorities {
  std::string file;
  std::string directory;
};

// SSL_CERT_FILE and SSL_CERT_DIR, or else the places of the distribution that the program runs on. A
// library's own default would be that of the distribution that it was built on.
Authorities host_authorities();

}  // namespace crossjack
