#include "model/json/tree.h"

#include <nlohmann/json.hpp>

#include "base/json_limits.h"

namespace crossjack::views {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
const T& held_by(const Json& value) {
  const T* const held = value.get_ptr<const T*>();
  if (held == nullptr) throw UnexpectedJson();
  return *held;
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

JsonView::Kind JsonView::kind() const {
  if (value_->is_number()) return value_->is_number_float() ? Kind::real : Kind::integer;
  if (value_->is_structured()) return value_->is_array() ? Kind::array : Kind::object;
  if (value_->is_string()) return Kind::text;
  return value_->is_boolean() ? Kind::boolean : Kind::null;
}

std::optional<JsonView> JsonView::find(std::string_view key) const {
  if (!value_->is_object()) return std::nullopt;
  for (const auto& [name, value] : held_by<Json::object_t>(*value_))
    if (name == key) return JsonView(value);
  return std::nullopt;
}

bool JsonView::boolean() const { return held_by<bool>(*value_); }
const std::string& JsonView::text() const { return held_by<std::string>(*value_); }
std::size_t JsonView::length() const { return held_by<Json::array_t>(*value_).size(); }
JsonView JsonView::item(std::size_t index) const {
  return JsonView(held_by<Json::array_t>(*value_).at(index));
}

std::int64_t JsonView::integer() const {
  if (!value_->is_number_integer()) throw UnexpectedJson();
  return value_->get<std::int64_t>();
}

double JsonView::number() const {
  if (!value_->is_number()) throw UnexpectedJson();
  return value_->get<double>();
}

std::vector<std::pair<std::string_view, JsonView>> JsonView::members() const {
  std::vector<std::pair<std::string_view, JsonView>> members;
  for (const auto& [key, value] : held_by<Json::object_t>(*value_))
    members.emplace_back(key, JsonView(value));
  return members;
}

void JsonSlot::set_boolean(bool value) const { *value_ = value; }
void JsonSlot::set_integer(std::int64_t value) const { *value_ = value; }
void JsonSlot::set_real(double value) const { *value_ = value; }
void JsonSlot::set_text(std::string_view value) const { *value_ = value; }
void JsonSlot::set_copy(JsonView value) const { *value_ = *value.value_; }
void JsonSlot::make_array() const { *value_ = Json(Json::value_t::array); }
JsonSlot JsonSlot::append() const { return JsonSlot(value_->get_ref<Json::array_t&>().emplace_back()); }
std::size_t JsonSlot::size() const { return value_->size(); }

void JsonSlot::make_object(std::size_t room) const {
  *value_ = Json(Json::value_t::object);
  value_->get_ref<Json::object_t&>().reserve(room);
}

JsonSlot JsonSlot::member(std::string_view key) const {
  auto& members = value_->get_ref<Json::object_t&>();
  for (auto& [name, value] : members)
    if (name == key) return JsonSlot(value = nullptr);
  return JsonSlot(members.emplace_back(key, nullptr).second);
}

JsonTree::JsonTree() : root_(std::make_shared<Json>()) {}

JsonTree JsonTree::parse(std::string_view text, std::size_t depth) {
  JsonTree tree;
  *tree.root_ =
      Json::parse(json_if_within(text, {.depth = depth, .values = 50'000'000, .keys = 1000}), nullptr,
                  /*allow_exceptions=*/false);
  if (tree.root_->is_discarded()) throw UnexpectedJson();
  return tree;
}

std::string JsonTree::line() const { return dump(*root_, -1); }
std::string JsonTree::indented() const { return dump(*root_, 2); }

}  // namespace crossjack::views
