#include "programs/alerts/summary_reader.h"

#include <libdeflate.h>
#include <openssl/evp.h>
#include <simdjson.h>

#include "base/text.h"
#include "sources/jobstats/js1.h"

namespace crossjack::alerts {
namespace {

constexpr std::size_t longest_usual_json = 1 << 20;
constexpr std::size_t deepest_usual_json = 8;

Figure figure_from(simdjson::dom::element element) {
  double value = 0;
  return element.get(value) == simdjson::SUCCESS ? jobstats::plausible(value) : std::nullopt;
}

void read_node(simdjson::dom::object figures, JobstatsSummary::Node& node) {
  for (const auto [key, value] : figures) {
    for (const auto& [known, figure] : jobstats::node_keys)
      if (key == known) node.*figure = figure_from(value);
    for (const auto& [known, figure] : jobstats::gpu_keys)
      if (simdjson::dom::object cards; key == known && value.get(cards) == simdjson::SUCCESS)
        for (const auto [minor, number] : cards) node.gpus[std::string(minor)].*figure = figure_from(number);
  }
}

}  // namespace

struct SummaryReader::Tools {
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  std::string json = std::string(longest_usual_json + simdjson::SIMDJSON_PADDING, '\0');
  std::vector<unsigned char> packed = std::vector<unsigned char>(longest_usual_json);
  simdjson::dom::parser parser;
};

SummaryReader::SummaryReader() : tools_(std::make_unique<Tools>()) {
  if (!tools_->inflater ||
      tools_->parser.allocate(longest_usual_json, deepest_usual_json) != simdjson::SUCCESS)
    throw std::bad_alloc();
}

SummaryReader::~SummaryReader() = default;

bool SummaryReader::read_usual(std::string_view payload) {
  if (payload.size() > longest_usual_json) return false;
  // EVP_DecodeBlock writes a zero for each "=" of padding. Those come after the end of the gzip, and are
  // ignored.
  const int packed =
      EVP_DecodeBlock(tools_->packed.data(), reinterpret_cast<const unsigned char*>(payload.data()),
                      static_cast<int>(payload.size()));
  std::size_t size = 0;
  simdjson::dom::object nodes;
  if (packed <= 0 ||
      libdeflate_gzip_decompress(tools_->inflater.get(), tools_->packed.data(),
                                 static_cast<std::size_t>(packed), tools_->json.data(), longest_usual_json,
                                 &size) != LIBDEFLATE_SUCCESS ||
      tools_->parser.parse(tools_->json.data(), size, false)["nodes"].get(nodes) != simdjson::SUCCESS)
    return false;
  summary_.nodes.clear();
  for (const auto [name, value] : nodes) {
    simdjson::dom::object figures;
    if (value.get(figures) != simdjson::SUCCESS) return false;
    read_node(figures, summary_.nodes[std::string(name)]);
  }
  return !summary_.nodes.empty();
}

const JobstatsSummary* SummaryReader::read(std::string_view comment) {
  if (const auto payload = after_prefix(comment, jobstats::marker); payload && read_usual(*payload))
    return &summary_;
  auto unusual = jobstats::decode(comment);
  if (!unusual) return nullptr;
  summary_ = std::move(*unusual);
  return &summary_;
}

}  // namespace crossjack::alerts
