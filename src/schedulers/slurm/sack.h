#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crossjack::slurm {

// The local socket on which sackd, slurmd, slurmctld or slurmdbd makes and verifies the credentials of
// auth/slurm. Both calls throw an Error if no daemon answers.
class Sack {
 public:
  // Looks for the socket where Slurm's own commands do.
  explicit Sack(const std::string& cluster);

  [[nodiscard]] bool has_socket() const;

  // A token with this process's uid and the payload. With `reader`, only that uid can verify it.
  [[nodiscard]] std::string create(std::string_view payload, std::optional<std::uint32_t> reader) const;
  // Whether the token is signed with the cluster's key, has not expired, and may be read by this uid.
  [[nodiscard]] bool verify(std::string_view token) const;

 private:
  std::vector<std::string> paths_;
};

}  // namespace crossjack::slurm
