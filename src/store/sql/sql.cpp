#include "store/sql/sql.h"

#include <fmt/core.h>

#include "base/text.h"

namespace crossjack::sql {

std::int64_t Row::integer(int column) const {
  const Value found = value(column);
  const auto* whole = std::get_if<std::int64_t>(&found);
  return whole != nullptr ? *whole : 0;
}

std::optional<double> Row::figure(int column) const {
  const Value found = value(column);
  if (const auto* real = std::get_if<double>(&found)) return *real;
  if (const auto* whole = std::get_if<std::int64_t>(&found)) return static_cast<double>(*whole);
  return std::nullopt;
}

std::string_view Row::bytes(int column) const {
  const Value found = value(column);
  const auto* text = std::get_if<std::string_view>(&found);
  return text != nullptr ? *text : "";
}

DamagedRow::Key key_in(const Row& row, std::initializer_list<int> columns) {
  DamagedRow::Key key;
  for (const int column : columns) {
    const Value value = row.value(column);
    auto& part = key.emplace_back();
    if (const auto* whole = std::get_if<std::int64_t>(&value)) part = *whole;
    if (const auto* real = std::get_if<double>(&value)) part = *real;
    if (const auto* text = std::get_if<std::string_view>(&value)) part = std::string(*text);
  }
  return key;
}

std::vector<Value> values_of(const DamagedRow::Key& key) {
  std::vector<Value> values;
  values.reserve(key.size());
  for (const auto& part : key) std::visit([&](const auto& value) { values.emplace_back(value); }, part);
  return values;
}

void Connection::throw_corruption(std::string_view cause) const {
  const std::string message = fmt::format(
      "{} is damaged: {}; stop the server, {}, and run `crossjack-server restore BACKUP`. If only an index is damaged, `crossjack-server backup` can still save everything first",
      name_, cause, pick("move crossjack.db* away", "make the database anew"));
  damage_->set_corruption(message);
  throw Corruption("{}", message);
}

std::int64_t Connection::integer(std::string_view sql, const std::vector<Value>& values) {
  std::int64_t found = 0;
  query(sql, values, [&](const Row& row) { found = row.integer(0); });
  return found;
}

void Connection::transaction(Transaction kind, const std::function<void()>& work) {
  try {
    begin(kind);
    work();
    query("COMMIT");
  } catch (...) {
    roll_back();
    throw;
  }
}

void BulkInsert::add(const std::vector<Value>& row) {
  constexpr std::size_t rows_in_a_statement = 50;
  for (const Value& value : row) {
    Value& own = values_.emplace_back(value);
    if (auto* text = std::get_if<std::string_view>(&own)) *text = texts_.emplace_back(*text);
    if (auto* blob = std::get_if<Blob>(&own)) blob->bytes = texts_.emplace_back(blob->bytes);
  }
  if (++rows_ == rows_in_a_statement) finish();
}

void BulkInsert::finish() {
  if (rows_ == 0) return;
  const std::vector<std::string> rows(rows_, marks(values_.size() / rows_));
  database_.query(fmt::format("{} VALUES ({}) {}", start_, join(rows, "), ("), end_), values_);
  rows_ = 0;
  values_.clear();
  texts_.clear();
}

std::string marks(std::size_t number) { return join(std::vector<std::string>(number, "?"), ", "); }

// In hexadecimal, no name can be taken for SQL.
std::string is_one_of(const Connection& database, std::string_view column,
                      std::span<const std::string> names) {
  constexpr std::string_view digits = "0123456789abcdef";
  if (names.empty()) return "1 = 0";
  std::string sql = fmt::format("{} IN (", column);
  for (const std::string& name : names) {
    sql += database.pick("CAST(x'", "decode('");
    for (const char c : indexable(name)) {
      const auto byte = static_cast<std::uint8_t>(c);
      sql += {digits[byte >> 4], digits[byte & 15]};
    }
    sql += database.pick("' AS TEXT),", "', 'hex'),");
  }
  sql.back() = ')';
  return sql;
}

}  // namespace crossjack::sql
