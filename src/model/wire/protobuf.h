#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <cmath>
#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/metric.h"
#include "model/stored_as_name.h"

// Protocol Buffers for plain structs. A type lists its fields once, for both directions:
//
//     template <> struct Schema<Span> {
//       static void fields(auto& field, auto& span) { field(1, span.from); field(2, span.to); }
//     };
//
// Readers skip numbers that they do not know, so fields can be added; a number is never reused.

namespace crossjack::wire {

template <class T>
struct Schema;

using Tag = protozero::pbf_tag_type;
using TextMap = std::map<std::string, std::string>;
using TextPair = std::pair<std::string, std::string>;

template <>
struct Schema<TextPair> {
  static void fields(auto& field, auto& pair) {
    field(1, pair.first);
    field(2, pair.second);
  }
};

class Writer {
 public:
  explicit Writer(protozero::pbf_writer& out) : out_(out) {}

  // A plain field is left out when it is zero or empty.
  template <class T>
  void operator()(Tag tag, const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      if (value == T{}) return;
    } else if constexpr (StoredAsName<T>) {
      if (name_of(value).empty()) return;
    }
    put(tag, value);
  }

  template <class T>
  void operator()(Tag tag, const std::optional<T>& value) {
    if (value) put(tag, *value);
  }

  template <class T>
  void operator()(Tag tag, const std::vector<T>& values) {
    for (const T& value : values) put(tag, value);
  }

  void operator()(Tag tag, const TextMap& values) {
    for (const auto& entry : values) put(tag, TextPair(entry));
  }

  // A message whose field numbers are the metrics' numbers plus one.
  template <class T>
  void operator()(Tag tag, const PerMetric<T>& values) {
    protozero::pbf_writer nested(out_, tag);
    for (const Metric metric : all_metrics)
      Writer{nested}(static_cast<Tag>(metric.index() + 1), values[metric]);
  }

 private:
  template <class T>
  void put(Tag tag, const T& value) {
    if constexpr (std::same_as<T, double>) {
      out_.add_double(tag, value);
    } else if constexpr (std::signed_integral<T>) {
      out_.add_sint64(tag, value);
    } else if constexpr (std::unsigned_integral<T>) {
      out_.add_uint64(tag, value);
    } else if constexpr (std::same_as<T, std::string>) {
      out_.add_bytes(tag, value);
    } else if constexpr (StoredAsName<T>) {
      out_.add_bytes(tag, name_of(value).data(), name_of(value).size());
    } else {
      protozero::pbf_writer nested(out_, tag);
      Writer writer(nested);
      Schema<T>::fields(writer, value);
    }
  }

  protozero::pbf_writer& out_;
};

// Offers the field under the cursor to each field of a schema; the one with its number takes it.
class Reader {
 public:
  // Two bytes can stand for a struct of kilobytes, so each list of a message is limited, and so are all
  // together.
  static constexpr std::size_t longest_list = 100'000;
  static constexpr std::size_t most_list_bytes = 64 << 20;

  template <class T>
  static void read_message(protozero::pbf_reader in, T& value) {
    std::size_t list_bytes = 0;
    read_fields(in, value, list_bytes);
  }

  template <class T>
  void operator()(Tag tag, T& value) {
    if (taken_ || tag != in_.tag()) return;
    taken_ = true;
    get(value);
  }

 private:
  Reader(protozero::pbf_reader& in, std::size_t& list_bytes) : in_(in), list_bytes_(list_bytes) {}

  template <class T>
  static void read_fields(protozero::pbf_reader in, T& value, std::size_t& list_bytes) {
    while (in.next()) {
      Reader reader(in, list_bytes);
      Schema<T>::fields(reader, value);
      if (!reader.taken_) in.skip();
    }
  }

  void make_room(std::size_t items, std::size_t item_bytes) {
    if (items == longest_list) throw Error("a list is longer than {}", longest_list);
    if ((list_bytes_ += item_bytes) > most_list_bytes) throw Error("its lists take more than 64 MiB");
  }

  void expect(protozero::pbf_wire_type type) const {
    if (in_.wire_type() != type) throw Error("field {} has the wrong type", in_.tag());
  }

  template <class T>
  void get(std::optional<T>& value) {
    get(value.emplace());
  }

  template <class T>
  void get(std::vector<T>& values) {
    make_room(values.size(), sizeof(T));
    get(values.emplace_back());
  }

  void get(TextMap& values) {
    make_room(values.size(), sizeof(TextPair));
    TextPair entry;
    get(entry);
    values.insert(std::move(entry));
  }

  template <class T>
  void get(PerMetric<T>& values) {
    expect(protozero::pbf_wire_type::length_delimited);
    for (protozero::pbf_reader nested = in_.get_message(); nested.next();) {
      if (const auto metric = Metric::numbered(nested.tag() - 1)) {
        Reader(nested, list_bytes_).get(values[*metric]);
      } else {
        nested.skip();
      }
    }
  }

  template <class T>
  void get(T& value) {
    using Type = protozero::pbf_wire_type;
    if constexpr (std::same_as<T, double>) {
      expect(Type::fixed64);
      value = in_.get_double();
      if (!(std::abs(value) < 1e30)) throw Error("a number is out of range");
    } else if constexpr (std::signed_integral<T>) {
      expect(Type::varint);
      value = static_cast<T>(in_.get_sint64());
    } else if constexpr (std::unsigned_integral<T>) {
      expect(Type::varint);
      value = static_cast<T>(in_.get_uint64());
    } else if constexpr (std::same_as<T, std::string>) {
      expect(Type::length_delimited);
      value = in_.get_bytes();
    } else if constexpr (StoredAsName<T>) {
      expect(Type::length_delimited);
      const auto name = in_.get_view();
      set_by_name(value, {name.data(), name.size()});
    } else {
      expect(Type::length_delimited);
      read_fields(in_.get_message(), value, list_bytes_);
    }
  }

  protozero::pbf_reader& in_;
  std::size_t& list_bytes_;
  bool taken_ = false;
};

template <class T>
std::string to_bytes(const T& value) {
  thread_local std::string scratch;  // Grown once, so that the result can be of just the right size.
  scratch.clear();
  protozero::pbf_writer out(scratch);
  Writer writer(out);
  Schema<T>::fields(writer, value);
  return scratch;
}

// `what` names the value in the Error that damaged bytes cause.
template <class T>
T from_bytes(std::string_view bytes, std::string_view what) {
  try {
    T value;
    Reader::read_message(protozero::pbf_reader(bytes.data(), bytes.size()), value);
    return value;
  } catch (const protozero::exception& error) {
    throw Error("{} is damaged: {}", what, error.what());
  } catch (const Error& error) {
    throw Error("{} is damaged: {}", what, error.what());
  }
}

}  // namespace crossjack::wire
