#include "schedulers/htcondor/class_ad.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "base/json_limits.h"
#include "base/text.h"

namespace crossjack::condor {
namespace {

bool is_attribute_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
}

// In the long form a backslash escapes only a quote, and not the last one.
std::optional<std::string> string_in(std::string_view literal) {
  if (literal.size() < 2 || !literal.starts_with('"') || !literal.ends_with('"')) return std::nullopt;
  std::string text;
  for (const char c : literal.substr(1, literal.size() - 2)) {
    if (c == '"' && !text.ends_with('\\')) return std::nullopt;
    if (c == '"') text.pop_back();
    text += c;
  }
  return text;
}

}  // namespace

void ClassAd::set(std::string_view name, std::string_view literal) {
  Value value{to_number<double>(literal), string_in(literal).value_or("")};
  const std::string word = literal.size() <= 9 ? to_lower(literal) : "";
  if (word == "true" || word == "false") value.number = word == "true" ? 1 : 0;
  if (word == "undefined") {
    values_.erase(to_lower(name));
  } else {
    values_[to_lower(name)] = std::move(value);
  }
}

void ClassAd::set_text(std::string_view name, std::string text) {
  values_[to_lower(name)] = {std::nullopt, std::move(text)};
}

void ClassAd::set_number(std::string_view name, double number) { values_[to_lower(name)] = {number, ""}; }

const ClassAd::Value* ClassAd::find(std::string_view name) const {
  const auto found = values_.find(to_lower(name));
  return found == values_.end() ? nullptr : &found->second;
}

Figure ClassAd::number(std::string_view name) const {
  const Value* value = find(name);
  return value != nullptr && value->number >= 0.0 && value->number < 1e18 ? value->number : std::nullopt;
}

std::string ClassAd::text(std::string_view name) const {
  const Value* value = find(name);
  return value == nullptr ? "" : value->text;
}

void AdReader::grow(std::size_t bytes) {
  if ((ad_bytes_ += bytes) > largest_ad)
    throw Error("{}, line {}: this ad takes more than 16 MiB", source_, ad_line_);
}

// The first attributes, as one ad.
void AdReader::pass_on(std::size_t attributes) {
  if (attributes == 0) return;
  ClassAd ad;
  const auto end = attributes_.begin() + static_cast<std::ptrdiff_t>(attributes);
  for (auto each = attributes_.begin(); each != end; ++each) ad.set(each->name, each->literal);
  const std::size_t line = attributes_.front().line;
  attributes_.erase(attributes_.begin(), end);
  if (!ad.empty()) on_ad_(ad, line);
}

void AdReader::end_long_ad() {
  pass_on(attributes_.size());
  has_cluster_id_ = false;
  ad_bytes_ = 0;
}

// The files of PER_JOB_HISTORY_DIR end without an empty line, so `cat` runs their ads together. The last
// attribute here is a second ClusterId.
std::size_t AdReader::start_of_second_ad() const {
  const auto first_id = static_cast<std::size_t>(
      std::ranges::find(attributes_, "clusterid", &Attribute::name) - attributes_.begin());
  std::size_t descents = 0;
  std::size_t after_descent = 0;
  std::unordered_set<std::string_view> seen;
  std::vector<bool> is_repeat;
  for (std::size_t i = 0; i < attributes_.size(); ++i) {
    is_repeat.push_back(!seen.insert(attributes_[i].name).second);
    if (i == 0 || attributes_[i - 1].name <= attributes_[i].name) continue;
    ++descents;
    after_descent = i;
  }
  // HTCondor sorts an ad's attributes. Otherwise the second ad starts where names begin to repeat.
  if (descents == 1 && after_descent > first_id) return after_descent;
  std::size_t start = attributes_.size() - 1;
  int most = 0;
  int repeats = 0;  // Twice their number, less that of the new names.
  for (std::size_t i = start; i > first_id; --i) {
    repeats += is_repeat[i] ? 2 : -1;
    if (repeats > most) std::tie(most, start) = std::pair(repeats, i);
  }
  return start;
}

void AdReader::take_line(std::string_view line) {
  line = trim(without_bom(line));
  // A banner follows its ad. The epoch history also has ads of transfers and of starts.
  if (const auto kind = word_at(line, 1);
      line.starts_with("***") && kind != "EPOCH" && is_attribute_name(kind) && kind == to_upper(kind))
    attributes_.clear();
  const auto mark = line.find('=');
  const auto name = trim(line.substr(0, mark));
  // Blank lines, banners, titles and JSON's brackets all stand between ads.
  if (mark == std::string_view::npos || !is_attribute_name(name)) return end_long_ad();
  attributes_.push_back({to_lower(name), std::string(trim(line.substr(mark + 1))), line_});
  if (attributes_.back().name == "clusterid" && std::exchange(has_cluster_id_, true)) {
    pass_on(start_of_second_ad());
    ad_bytes_ = 0;
  }
  ad_line_ = attributes_.front().line;
  if (attributes_.size() > most_attributes)
    throw Error("{}, line {}: this ad has more than {} attributes", source_, ad_line_,
                format_count(most_attributes));
}

void AdReader::end_json_ad() {
  if (const std::string excess = json_excess(pending_, {.depth = deepest_nesting, .keys = most_attributes});
      !excess.empty())
    throw Error("{}, line {}: {}", source_, ad_line_, excess);
  auto json = nlohmann::json::parse(pending_, nullptr, false);
  if (json.is_discarded()) {
    // HTCondor passes on bytes that are not UTF-8.
    std::ranges::replace_if(
        pending_, [](char c) { return (c & 0x80) != 0; }, '?');
    json = nlohmann::json::parse(pending_, nullptr, false);
  }
  pending_.clear();
  if (!json.is_object()) {
    on_problem_(ad_line_, "it is not valid JSON");
    return end_long_ad();
  }
  ClassAd ad;
  for (const auto& [name, value] : json.get_ref<const nlohmann::json::object_t&>()) {
    if (value.is_number()) {
      ad.set_number(name, value.get<double>());
    } else if (value.is_boolean()) {
      ad.set_number(name, value.get<bool>() ? 1 : 0);
    } else if (!value.is_null()) {
      const std::string text = value.is_string() ? value.get<std::string>() : "";
      ad.set_text(name, text.starts_with("/Expr(") ? "" : text);
    }
  }
  if (!ad.empty()) on_ad_(ad, ad_line_);
  end_long_ad();
}

void AdReader::take_json(char c) {
  pending_ += c;
  if (in_string_) {
    // No string spans lines, so one that has lost its quote ends with its line.
    in_string_ = c != '\n' && (escaped_ || c != '"');
    escaped_ = in_string_ && !escaped_ && c == '\\';
  } else if (c == '"') {
    in_string_ = true;
  } else if ((c == '{' || c == '[') && ++depth_ > deepest_nesting) {
    throw Error("{}, line {}: it is nested more than {} deep", source_, line_, deepest_nesting);
  } else if ((c == '}' || c == ']') && --depth_ == 0) {
    end_json_ad();
  }
}

void AdReader::feed(std::string_view text) {
  for (const char c : text) {
    grow(1);
    if (depth_ == 0 && c == '{' && pending_.size() < 16 &&
        pending_.find_first_not_of("[], \t\r\xef\xbb\xbf") == std::string::npos) {
      end_long_ad();
      pending_.clear();
      ad_line_ = line_;
      take_json(c);
    } else if (depth_ > 0) {
      take_json(c);
    } else if (c == '\n') {
      take_line(pending_);
      pending_.clear();
    } else if (!pending_.empty() || (c != ' ' && c != '\t')) {
      pending_ += c;
    }
    if (c == '\n') ++line_;
  }
}

void AdReader::finish() {
  if (depth_ > 0) return on_problem_(ad_line_, "the file is cut short");
  take_line(pending_);
  end_long_ad();
}

bool starts_job_ads(std::string_view text) {
  const std::string start = to_lower(text.substr(0, 1 << 17));
  const auto starts_line = [&](std::size_t at) {
    const auto before = at == 0 ? std::string::npos : start.find_last_not_of(" \t\xef\xbb\xbf", at - 1);
    return before == std::string::npos || start[before] == '\n';
  };
  const auto has = [&](std::string_view name) {
    for (auto at = start.find(name); at != std::string::npos; at = start.find(name, at + 1)) {
      const auto rest = trim(std::string_view(start).substr(at + name.size(), 40));
      if (at > 0 && start[at - 1] == '"' ? rest.starts_with("\":") : starts_line(at) && rest.starts_with('='))
        return true;
    }
    return false;
  };
  // The text in sacct's rows could hold anything, but they have their header first.
  const bool has_header = start.substr(0, start.find('\n')).find("jobid|") != std::string::npos;
  return !has_header && (has("clusterid") || has("globaljobid"));
}

}  // namespace crossjack::condor
