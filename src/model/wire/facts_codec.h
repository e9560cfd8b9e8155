#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "model/job_facts.h"

namespace crossjack::wire {

inline constexpr std::string_view facts_path = "/api/v1/facts";

// Equal origins give equal bytes.
std::string encode_origin(const Origin& origin);
Origin decode_origin(std::string_view bytes);

std::string encode_facts(const Origin& origin, std::string_view node_list, const JobFacts& job);
using OnFacts = std::function<void(std::string_view origin, std::string_view node_list, const JobFacts&)>;
// Throws an Error if they are damaged.
void decode_facts(std::string_view bytes, const OnFacts& on_job);

// A page of the server's answer is built by appending to a string.
void append_facts(std::string& page, std::string_view facts);
void append_next_end(std::string& page, Timestamp next);
void append_warning(std::string& page, const std::string& warning);

struct FactsPage {
  std::optional<Timestamp> next;
  std::string warning;
};

// Throws an Error if the page is damaged.
FactsPage decode_facts_page(std::string_view page, const OnFacts& on_job);

}  // namespace crossjack::wire
