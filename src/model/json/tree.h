#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// A JSON document whose keys keep their order. It hides the JSON library, which takes seconds to compile in
// each file that includes it. Most code wants mapping.h.

namespace crossjack::views {

// The text is not JSON, or a value is missing or of another type than was asked for.
struct UnexpectedJson : Error {
  UnexpectedJson() : Error("it is not the JSON that was expected") {}
};

// A value in a tree, for reading.
class JsonView {
 public:
  enum class Kind { null, boolean, integer, real, text, array, object };

  explicit JsonView(const nlohmann::ordered_json& value) : value_(&value) {}

  [[nodiscard]] Kind kind() const;
  // Nothing if this is no object, or lacks the key.
  [[nodiscard]] std::optional<JsonView> find(std::string_view key) const;

  // These throw UnexpectedJson for a value of another kind.
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::size_t length() const;
  [[nodiscard]] JsonView item(std::size_t index) const;
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonView>> members() const;

 private:
  friend class JsonSlot;

  const nlohmann::ordered_json* value_;
};

// A place in a tree, for writing. It starts as null, and is good until its array or object gains another.
class JsonSlot {
 public:
  explicit JsonSlot(nlohmann::ordered_json& value) : value_(&value) {}

  void set_boolean(bool value) const;
  void set_integer(std::int64_t value) const;
  void set_real(double value) const;
  void set_text(std::string_view value) const;
  void set_copy(JsonView value) const;

  void make_array() const;
  [[nodiscard]] JsonSlot append() const;

  // An object copies all that it holds whenever it outgrows its room.
  void make_object(std::size_t room) const;
  // A key that is given again keeps its place, and loses its value.
  [[nodiscard]] JsonSlot member(std::string_view key) const;
  [[nodiscard]] std::size_t size() const;

 private:
  nlohmann::ordered_json* value_;
};

class JsonTree {
 public:
  JsonTree();
  // Throws UnexpectedJson, also for a text that is nested deeper or is vast.
  static JsonTree parse(std::string_view text, std::size_t depth);

  [[nodiscard]] JsonView view() const { return JsonView(*root_); }
  [[nodiscard]] JsonSlot slot() { return JsonSlot(*root_); }

  // Both end in a newline, and escape all but ASCII, which keeps control codes off terminals. Invalid UTF-8,
  // which names can hold, becomes U+FFFD.
  [[nodiscard]] std::string line() const;
  [[nodiscard]] std::string indented() const;

 private:
  std::shared_ptr<nlohmann::ordered_json>
      root_;  // Unlike a unique_ptr, it can be destroyed without the library's header.
};

}  // namespace crossjack::views
