#include "base/net/munge.h"

#include <munge.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "base/error.h"

namespace crossjack {
namespace {

using Context = std::unique_ptr<munge_ctx, decltype(&munge_ctx_destroy)>;
using Allocated = std::unique_ptr<void, decltype(&std::free)>;

Context munge_context(const std::string& socket) {
  Context context(munge_ctx_create(), munge_ctx_destroy);
  if (!context) throw std::bad_alloc();
  if (!socket.empty()) {
    munge_ctx_set(context.get(), MUNGE_OPT_SOCKET, socket.c_str());
    return context;
  }
  // A libmunge that was built elsewhere has another place for munged's socket compiled in.
  const char* compiled_in = "";
  munge_ctx_get(context.get(), MUNGE_OPT_SOCKET, &compiled_in);
  if (::access(compiled_in, F_OK) == 0) return context;
  const char* const old_place = "/var/run/munge/munge.socket.2";
  const char* const place = "/run/munge/munge.socket.2";
  const bool is_in_old_place = ::access(place, F_OK) != 0 && ::access(old_place, F_OK) == 0;
  munge_ctx_set(context.get(), MUNGE_OPT_SOCKET, is_in_old_place ? old_place : place);
  return context;
}

std::string payload_for(const std::string& target) { return "crossjack " + target; }

const char* reason(const Context& context, munge_err_t error) {
  const char* detail = munge_ctx_strerror(context.get());
  return detail != nullptr ? detail : munge_strerror(error);
}

}  // namespace

std::string make_munge_credential(const std::string& target, std::optional<std::uint32_t> reader,
                                  const std::string& socket) {
  const Context context = munge_context(socket);
  if (reader) munge_ctx_set(context.get(), MUNGE_OPT_UID_RESTRICTION, uid_t{*reader});
  const std::string payload = payload_for(target);
  char* credential = nullptr;
  const munge_err_t error =
      munge_encode(&credential, context.get(), payload.data(), static_cast<int>(payload.size()));
  const Allocated owned(credential, std::free);
  if (error != EMUNGE_SUCCESS) throw Error("MUNGE cannot say who you are ({})", reason(context, error));
  return credential;
}

std::uint32_t check_munge_credential(const std::string& credential, const std::string& target,
                                     const std::string& socket) {
  const Context context = munge_context(socket);
  void* payload = nullptr;
  int size = 0;
  uid_t uid = 0;
  const munge_err_t error = munge_decode(credential.c_str(), context.get(), &payload, &size, &uid, nullptr);
  const Allocated owned(payload, std::free);
  if (error != EMUNGE_SUCCESS)
    throw Error(
        "the server's MUNGE refuses the credential ({}); both hosts need munged with the same key, and the right time",
        reason(context, error));
  if (std::string_view(static_cast<const char*>(payload), static_cast<std::size_t>(size)) !=
      payload_for(target))
    throw Error("the MUNGE credential was made for another request; its payload must be '{}'",
                payload_for(target));
  return uid;
}

}  // namespace crossjack
