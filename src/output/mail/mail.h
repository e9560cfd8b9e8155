#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crossjack::views {

struct Mail {
  std::string from;  // May be empty.
  std::vector<std::string> to;
  std::string subject;
  std::string text;
  // These may be empty. sendmail makes up the last two.
  std::string html;
  std::string reply_to;
  std::string date;
  std::string id;
};

// Plain addresses or user names, between commas. Throws an Error for anything else, so the result is safe in
// a header and on sendmail's command line.
std::vector<std::string> checked_recipients(std::string_view list);

// The one address in "ADDRESS" or "Name <ADDRESS>", checked in the same way.
std::string address_in(std::string_view mailbox);

// As sendmail takes it. No text of the subject or the bodies can become a header.
std::string mail_message(const Mail& mail);

}  // namespace crossjack::views
