#include "programs/server/oidc/document.h"

#include "base/json_limits.h"
#include "base/text.h"

namespace crossjack::oidc {

std::optional<Document> Document::parse(std::string_view text) {
  constexpr JsonLimits limits{.depth = 16, .values = 50'000, .keys = 1000};
  try {
    const auto tree = views::JsonTree::parse(json_if_within(text, limits), limits.depth);
    if (tree.view().kind() != Kind::object) return std::nullopt;
    return Document(tree, tree.view());
  } catch (const views::UnexpectedJson&) {
    return std::nullopt;
  }
}

bool Document::has(std::string_view key) const {
  const auto value = object_.find(key);
  return value && value->kind() != Kind::null;
}

std::string Document::text(std::string_view key) const {
  const auto value = object_.find(key);
  return value && value->kind() == Kind::text ? value->text() : "";
}

std::vector<views::JsonView> Document::items(std::string_view key, Kind kind) const {
  std::vector<views::JsonView> found;
  if (const auto array = object_.find(key); array && array->kind() == Kind::array)
    for (std::size_t i = 0; i < array->length(); ++i)
      if (array->item(i).kind() == kind) found.push_back(array->item(i));
  return found;
}

std::vector<std::string> Document::texts(std::string_view key) const {
  std::vector<std::string> found;
  if (!text(key).empty()) found.push_back(text(key));
  for (const views::JsonView item : items(key, Kind::text)) found.push_back(item.text());
  return found;
}

std::vector<Document> Document::objects(std::string_view key) const {
  std::vector<Document> found;
  for (const views::JsonView item : items(key, Kind::object)) found.push_back({tree_, item});
  return found;
}

Figure Document::number(std::string_view key) const {
  const auto value = object_.find(key);
  if (value && (value->kind() == Kind::integer || value->kind() == Kind::real)) return value->number();
  return to_number<double>(text(key));
}

bool Document::is_true(std::string_view key) const {
  const auto value = object_.find(key);
  return value && value->kind() == Kind::boolean ? value->boolean() : text(key) == "true";
}

std::string excerpt(std::string_view text) { return printable(text.substr(0, 200)); }

}  // namespace crossjack::oidc
