#include "programs/agent/network/privileges.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>

#include "base/error.h"
#include "base/os/dir.h"
#include "base/os/log.h"
#include "base/text.h"

namespace crossjack::network {
namespace {

struct Account {
  uid_t uid;
  gid_t gid;
};

// Only /etc/passwd counts, since asking a directory service would be network talk as root.
Account network_account() {
  constexpr Account nobody{65534, 65534};
  for (std::string_view users = Dir("/etc").file("passwd").read_list().value_or(""); !users.empty();) {
    std::string_view entry = take_until(users, '\n');
    if (take_until(entry, ':') != "crossjack-agent") continue;
    take_until(entry, ':');
    const auto uid = to_number<uid_t>(take_until(entry, ':')).value_or(0);
    const auto gid = to_number<gid_t>(take_until(entry, ':')).value_or(0);
    if (uid != 0 && gid != 0) return {uid, gid};
  }
  return nobody;
}

void leave_root() {
  const auto [uid, gid] = network_account();
  const bool has_group = ::setresgid(gid, gid, gid) == 0;
  // A rootless container may have only one user, which is not the host's root.
  if (!has_group && errno == EINVAL)
    return log("this user namespace has no group {}, so the network process keeps its user", gid);
  if (!has_group || ::setgroups(0, nullptr) != 0 || ::setresuid(uid, uid, uid) != 0)
    throw Error(
        "the network process cannot become user {}: {}; give the agent CAP_SETUID, CAP_SETGID and CAP_KILL, as its own unit does",
        uid, errno_text());
}

}  // namespace

void give_up_privileges() {
  if (::getuid() == 0 || ::geteuid() == 0) leave_root();
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (::syscall(SYS_capset, &header, none.data()) != 0 || ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      ::prctl(PR_SET_DUMPABLE, 0) != 0)
    throw Error("the network process cannot give up its privileges: {}", errno_text());
}

}  // namespace crossjack::network
