#pragma once

#include "base/units.h"
#include "model/json/tree.h"

namespace crossjack::oidc {

// A JSON object from the provider. A member that is missing or of another type reads as empty.
class Document {
 public:
  // Nothing if the text is not a JSON object.
  static std::optional<Document> parse(std::string_view text);

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  // An array's strings, or one string.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] std::vector<Document> objects(std::string_view key) const;
  // Some providers write numbers and booleans as strings, so these two take both.
  [[nodiscard]] Figure number(std::string_view key) const;
  [[nodiscard]] bool is_true(std::string_view key) const;

 private:
  using Kind = views::JsonView::Kind;

  Document(views::JsonTree tree, views::JsonView object) : tree_(std::move(tree)), object_(object) {}
  [[nodiscard]] std::vector<views::JsonView> items(std::string_view key, Kind kind) const;

  views::JsonTree tree_;  // Owns what object_ points to.
  views::JsonView object_;
};

// The provider's text, cut short and made safe for a message or a log.
std::string excerpt(std::string_view text);

}  // namespace crossjack::oidc
