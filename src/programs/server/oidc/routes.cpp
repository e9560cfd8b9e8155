#include "programs/server/oidc/routes.h"

#include "base/os/clock.h"
#include "model/json/mapping.h"
#include "output/json/portal_json.h"

namespace crossjack::oidc {
namespace {

using views::JsonWriter;

Flows& flows_of(Services& server) {
  if (!server.sign_in)
    throw Refusal(404, "this server has no OpenID Connect provider; ask an admin for a token");
  return *server.sign_in;
}

CallLimit::Turn take_turn(Flows& flows, const Call& call) {
  return {flows.limit(), call.request.peer, uptime()};
}

Parameters form_in(const Call& call, const std::vector<std::string>& known) {
  if (call.request.body.size() > 16 << 10) throw Refusal(413, "the form is larger than 16 KiB");
  return {call.request.body, known};
}

http::Response answer_with(const auto& list_keys) {
  return json_response(200, JsonWriter::write(list_keys).line());
}

}  // namespace

http::Response get_offer(Services& server, Call& /*call*/) {
  return answer_with([&](JsonWriter& key) {
    key("label", server.sign_in ? server.sign_in->options().label : "");
    key("portal_url", server.sign_in ? server.sign_in->options().redirect_uri : "");
  });
}

http::Response post_browser_start(Services& server, Call& call) {
  Flows& flows = flows_of(server);
  const auto turn = take_turn(flows, call);
  const BrowserStart start = flows.start_in_browser();
  return answer_with([&](JsonWriter& key) {
    key("url", start.url);
    key("secret", start.secret);
  });
}

http::Response post_browser_finish(Services& server, Call& call) {
  Flows& flows = flows_of(server);
  Parameters form = form_in(call, {"secret", "state", "code", "iss", "error", "error_description"});
  const auto turn = take_turn(flows, call);
  const Owner user =
      flows.finish_in_browser({form.text("secret"), form.text("state"), form.text("code"), form.text("iss"),
                               form.text("error"), form.text("error_description")});
  return json_response(200, views::link_json({server.sessions.make_link(user, call.now),
                                              flows.options().redirect_uri, Sessions::link_lasts}));
}

http::Response post_device_start(Services& server, Call& call) {
  Flows& flows = flows_of(server);
  const auto turn = take_turn(flows, call);
  const DeviceStart start = flows.start_on_device();
  return answer_with([&](JsonWriter& key) {
    key("device_code", start.device_code);
    key("user_code", start.user_code);
    key("url", start.url);
    key.whole("lasts_seconds", start.lasts);
    key.whole("interval_seconds", start.interval);
  });
}

http::Response post_device_poll(Services& server, Call& call) {
  Flows& flows = flows_of(server);
  const std::string device_code = form_in(call, {"device_code"}).text("device_code");
  if (device_code.empty()) throw UsageError("the form needs a device_code");
  const auto turn = take_turn(flows, call);
  const auto outcome = flows.poll_for_device(device_code);
  return answer_with([&](JsonWriter& key) {
    if (const auto* const wait = std::get_if<DeviceWait>(&outcome))
      return key.text("status", *wait == DeviceWait::pending ? "pending" : "slow_down");
    const auto& user = std::get<Owner>(outcome);
    const Seconds lasts = flows.options().login_lasts;
    key.text("status", "signed_in");
    key("user", user.name);
    key("token", server.tokens.issue(TokenKind::login, user, call.now, lasts));
    key.whole("lasts_seconds", lasts);
  });
}

}  // namespace crossjack::oidc
