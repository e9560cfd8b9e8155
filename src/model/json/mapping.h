#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/json_limits.h"
#include "base/units.h"
#include "model/json/detail.h"
#include "model/stored_as_name.h"

// JSON for plain structs. A type lists its keys once, for both directions, in a specialisation of Keys.
// An unknown figure and an empty text are both null.

namespace crossjack::views {

using Json = nlohmann::ordered_json;

template <class T>
struct Keys;

// Of what our own programs write. Text past the limits throws as any other that is not JSON does.
inline Json parse_ours(std::string_view text, std::size_t depth) {
  return Json::parse(json_if_within(text, {.depth = depth, .values = 50'000'000, .keys = 1000}));
}

// Invalid UTF-8, which names can hold, becomes U+FFFD. Escaping all but ASCII keeps controls off terminals.
inline std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace) + "\n";
}

class JsonWriter {
 public:
  template <class T>
  static Json write(const T& value, Detail detail = Detail::full, int depth = 0) {
    JsonWriter writer(detail, depth);
    return writer.convert(value);
  }

  // A count or a size: an integer where it is whole.
  static Json whole(Figure figure) {
    if (figure && *figure == std::floor(*figure) && std::abs(*figure) < 0x1p62)
      return static_cast<std::int64_t>(*figure);
    return write(figure);
  }

  template <class T>
  void operator()(const char* key, const T& value) {
    object_[key] = convert(value);
  }
  void whole(const char* key, Figure figure) { object_[key] = whole(figure); }
  void whole_if(bool known, const char* key, Figure figure) { whole(key, known ? figure : std::nullopt); }
  void constant(const char* key, int value) { object_[key] = value; }

  template <class T>
  void in_full(const char* key, const T& value) {
    if (detail_ == Detail::full) (*this)(key, value);
  }
  template <class T>
  void charted(const char* key, const T& value) {
    if (detail_ != Detail::summary) (*this)(key, value);
  }
  // In a summary, only for the job itself.
  template <class T>
  void at_top(const char* key, const T& value) {
    if (detail_ == Detail::full || depth_ == 1) (*this)(key, value);
  }
  template <class T>
  void if_any(const char* key, const T& values) {
    if (!values.empty()) (*this)(key, values);
  }

 private:
  JsonWriter(Detail detail, int depth) : detail_(detail), depth_(depth) {}

  template <class T>
  Json convert(const std::optional<T>& value) {
    return value ? convert(*value) : Json();
  }

  template <class T>
  Json convert(const std::vector<T>& values) {
    Json array = Json::array();
    for (const T& value : values) array.push_back(convert(value));
    return array;
  }

  template <class T>
  Json convert(const std::map<std::string, T>& values) {
    Json object = Json::object();
    for (const auto& [key, value] : values) object[key] = convert(value);
    return object;
  }

  template <class T>
  Json convert(const T& value) {
    if constexpr (std::same_as<T, double>) {
      return std::round(value * 1e6) / 1e6;
    } else if constexpr (std::same_as<T, std::string>) {
      return value.empty() ? Json() : Json(value);
    } else if constexpr (StoredAsName<T>) {
      return convert(std::string(name_of(value)));
    } else if constexpr (std::integral<T>) {
      return value;
    } else {
      JsonWriter nested(detail_, depth_ + 1);
      // An ordered object copies all that it holds whenever it grows.
      thread_local std::size_t most_keys = 0;
      nested.object_.get_ref<Json::object_t&>().reserve(most_keys);
      Keys<T>::list(nested, value);
      most_keys = std::max(most_keys, nested.object_.size());
      return std::move(nested.object_);
    }
  }

  Detail detail_;
  int depth_;
  Json object_ = Json::object();
};

class JsonReader {
 public:
  template <class T>
  static void read(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) read(json, value.emplace());
  }

  template <class T>
  static void read(const Json& json, std::vector<T>& values) {
    for (const Json& item : json) read(item, values.emplace_back());
  }

  template <class T>
  static void read(const Json& json, std::map<std::string, T>& values) {
    for (const auto& item : json.items()) read(item.value(), values[item.key()]);
  }

  template <class T>
  static void read(const Json& json, T& value) {
    if (json.is_null()) return;
    if constexpr (std::same_as<T, double>) {
      value = std::clamp(json.get<double>(), -1e30, 1e30);  // So that no sum or product overflows.
    } else if constexpr (std::integral<T> || std::same_as<T, std::string>) {
      // A float need not fit an integer, so it is refused like any other wrong type.
      (json.is_number_float() ? Json() : json).get_to(value);
    } else if constexpr (StoredAsName<T>) {
      set_by_name(value, json.get<std::string>());
    } else {
      JsonReader nested(json);
      Keys<T>::list(nested, value);
    }
  }

  void operator()(const char* key, auto& value) const {
    if (const auto found = object_.find(key); found != object_.end()) read(*found, value);
  }
  void whole(const char* key, auto& value) const { (*this)(key, value); }
  void whole_if(bool /*known*/, const char* key, auto& value) const { (*this)(key, value); }
  void constant(const char* /*key*/, int /*value*/) const {}
  void in_full(const char* key, auto& value) const { (*this)(key, value); }
  void charted(const char* key, auto& value) const { (*this)(key, value); }
  void at_top(const char* key, auto& value) const { (*this)(key, value); }
  void if_any(const char* key, auto& values) const { (*this)(key, values); }

 private:
  explicit JsonReader(const Json& object) : object_(object) {}

  const Json& object_;
};

}  // namespace crossjack::views
