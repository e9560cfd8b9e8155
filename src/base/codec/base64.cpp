#include "base/codec/base64.h"

#include <openssl/evp.h>

#include <algorithm>

namespace crossjack::wire {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

// OpenSSL takes '=' anywhere, and no white space within, so both are dealt with here.
std::optional<std::string> from_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
  const std::size_t end = std::min(digits.find('='), digits.size());
  const std::size_t padding = digits.size() - end;
  if (digits.size() % 4 != 0 || padding > 2 || digits.find_first_not_of('=', end) != std::string::npos)
    return std::nullopt;
  digits.replace(end, padding, padding, 'A');
  std::string bytes(digits.size() / 4 * 3, '\0');
  const int length =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()), static_cast<int>(digits.size()));
  if (length != std::ssize(bytes) || !bytes.ends_with(std::string(padding, '\0'))) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

}  // namespace crossjack::wire
