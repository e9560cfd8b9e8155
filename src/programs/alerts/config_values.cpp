#include "programs/alerts/config_values.h"

#include "base/text.h"
#include "model/job_id.h"
#include "output/mail/mail.h"

namespace crossjack::alerts {
namespace {

std::string checked_address(const YamlItem& item, const std::string& text) {
  try {
    return views::address_in(text);
  } catch (const Error& error) {
    throw item.fault(fmt::format("is faulty: {}", error.what()));
  }
}

}  // namespace

std::string cluster_in(const YamlItem& item) {
  try {
    return checked_cluster_name(join(item.texts(), ","));
  } catch (const UsageError&) {
    throw item.fault("takes the name of one cluster");
  }
}

std::vector<std::string> addresses_in(const YamlItem& item) {
  auto list = item.texts();
  for (std::string& address : list) address = checked_address(item, address);
  return list;
}

std::string mailbox_in(const YamlItem& item) {
  std::string whole = item.text();
  const auto open = whole.rfind('<');
  const std::string_view name = trim(std::string_view(whole).substr(0, open == std::string::npos ? 0 : open));
  // A name may have commas, but another address before one makes it a list.
  if (!name.starts_with('"') && name.find(',', name.find('@')) != std::string_view::npos)
    throw item.fault("takes one address");
  if (open == std::string::npos && addresses_in(item).size() != 1) throw item.fault("takes one address");
  checked_address(item, whole);
  return whole;
}

}  // namespace crossjack::alerts
