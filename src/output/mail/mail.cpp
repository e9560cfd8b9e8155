#include "output/mail/mail.h"

#include <algorithm>

#include "base/codec/base64.h"
#include "base/error.h"
#include "base/text.h"

namespace crossjack::views {
namespace {

// RFC 2047, where it is not plain and short.
std::string header_text(std::string_view text) {
  constexpr std::size_t longest = 400;
  constexpr std::size_t bytes_in_a_word = 39;
  const std::string all = printable(text);
  std::string_view rest = std::string_view(all).substr(0, fitting_prefix(all, longest).bytes);
  if (std::ranges::all_of(rest, [](char c) { return c >= ' ' && c <= '~'; }) &&
      rest.find("=?") == std::string_view::npos)
    return std::string(rest);
  std::vector<std::string> words;
  while (!rest.empty()) {
    std::size_t end = std::min(rest.size(), bytes_in_a_word);
    while (end < rest.size() && (rest[end] & 0xc0) == 0x80) --end;  // A character stays in one word.
    words.push_back(fmt::format("=?UTF-8?B?{}?=", wire::to_base64(rest.substr(0, end))));
    rest.remove_prefix(end);
  }
  return join(words, "\n ");
}

// Without the quotes that it may have been written in.
std::string bare_name(std::string_view name) {
  if (name.size() < 2 || !name.starts_with('"') || !name.ends_with('"')) return std::string(name);
  std::string bare;
  for (std::size_t at = 1; at + 1 < name.size(); ++at) bare += name[at] == '\\' ? name[++at] : name[at];
  return bare;
}

// The name in "Name <address>" may need encoding or quotes, but the address must stay as it is.
std::string mailbox_text(std::string_view text) {
  text = trim(text);
  const auto open = text.rfind('<');
  if (open == std::string_view::npos || open == 0) return printable(text);
  const std::string name = header_text(bare_name(trim(text.substr(0, open))));
  const std::string address = printable(text.substr(open));
  if (name.starts_with("=?") || name.find_first_of("()<>[]:;@\\,.\"") == std::string::npos)
    return fmt::format("{} {}", name, address);
  std::string quoted;
  for (const char c : name) quoted.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  return fmt::format("\"{}\" {}", quoted, address);
}

std::string part(std::string_view type, std::string_view content) {
  constexpr std::size_t bytes_in_a_line = 57;
  std::string canonical;
  for (const auto line : split(content, '\n')) canonical.append(line).append("\r\n");
  std::string text =
      fmt::format("Content-Type: {}; charset=utf-8\nContent-Transfer-Encoding: base64\n\n", type);
  for (std::size_t at = 0; at < canonical.size(); at += bytes_in_a_line)
    text += wire::to_base64(std::string_view(canonical).substr(at, bytes_in_a_line)) + "\n";
  return text;
}

}  // namespace

std::vector<std::string> checked_recipients(std::string_view list) {
  constexpr std::size_t most = 20;
  constexpr std::size_t longest = 254;
  const auto is_plain = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view("@._+-='").find(c) != std::string_view::npos;
  };
  std::vector<std::string> recipients;
  for (const auto entry : split(list, ',')) {
    const auto address = trim(entry);
    if (address.empty()) continue;
    if (address.starts_with('-') || address.size() > longest || !std::ranges::all_of(address, is_plain))
      throw Error("'{}' is not a plain mail address", address.substr(0, 60));
    recipients.emplace_back(address);
  }
  if (recipients.empty() || recipients.size() > most)
    throw Error("a mail needs from 1 to {} recipients", most);
  return recipients;
}

std::string address_in(std::string_view mailbox) {
  mailbox = trim(mailbox);
  if (const auto open = mailbox.rfind('<'); open != std::string_view::npos && mailbox.ends_with('>'))
    mailbox = mailbox.substr(open + 1, mailbox.size() - open - 2);
  auto addresses = checked_recipients(mailbox);
  if (addresses.size() > 1) throw Error("'{}' is more than one mail address", mailbox.substr(0, 60));
  return std::move(addresses.front());
}

std::string mail_message(const Mail& mail) {
  // Base 64 has no hyphens, so no part can hold the boundary.
  constexpr std::string_view boundary = "crossjack-part";
  std::string text = mail.from.empty() ? "" : fmt::format("From: {}\n", mailbox_text(mail.from));
  for (const auto& [name, value] :
       {std::pair("Reply-To", mail.reply_to), {"Date", mail.date}, {"Message-ID", mail.id}})
    if (!value.empty()) text += fmt::format("{}: {}\n", name, mailbox_text(value));
  text += fmt::format("To: {}\nSubject: {}\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n",
                      join(mail.to, ",\n "), header_text(mail.subject));
  if (mail.html.empty()) return text + part("text/plain", mail.text);
  return text +
         fmt::format("Content-Type: multipart/alternative; boundary={0}\n\n--{0}\n{1}--{0}\n{2}--{0}--\n",
                     boundary, part("text/plain", mail.text), part("text/html", mail.html));
}

}  // namespace crossjack::views
