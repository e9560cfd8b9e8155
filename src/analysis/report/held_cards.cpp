#include "analysis/report/held_cards.h"

#include <algorithm>
#include <set>

namespace crossjack {
namespace {

using Cards = std::vector<HeldCard>;

double number_of(const Cards& cards) { return static_cast<double>(cards.size()); }

Cards reported_cards(const NodeCoverage& node, std::size_t place) {
  std::map<std::tuple<Figure, Figure, std::string>, HeldCard> by_device;
  for (const NodeUsage* usage : node.usages)
    for (const GpuUsage& held : usage->gpus) {
      if (held.evidence == evidence::withdrawn) continue;
      HeldCard& card = by_device[{held.gpu.minor, held.gpu.instance, held.gpu.uuid}];
      card.node = place;
      card.holdings.emplace_back(usage, &held);
      card.named |= is_named(held);
      card.opened |= held.opened || !is_named(held);
      card.shared |= held.shared;
    }
  Cards cards;
  for (auto& [device, card] : by_device) cards.push_back(std::move(card));
  return cards;
}

bool is_checked(const HeldCard& card) {
  return std::ranges::any_of(card.holdings,
                             [](const auto& held) { return held.first->gpu_claim_is_checked; });
}

// A cgroup that has no device filter is open to every card, and so looks like that of a job that was given
// them all. Returns whether the cards may be all of the node's, with some that the job never opened.
bool may_be_unfiltered(const Cards& cards, Figure gpus_of_node) {
  std::set<Figure> indexes;
  for (const HeldCard& card : cards) {
    if (card.last().evidence != evidence::cgroup) return false;
    indexes.insert(card.last().gpu.index);
  }
  if (std::ranges::all_of(cards, &HeldCard::opened)) return false;
  return gpus_of_node > 0.0 ? number_of(cards) >= gpus_of_node
                            : *indexes.rbegin() == static_cast<double>(indexes.size() - 1);
}

// Where there are too many cards, only those that the job opened can be told from the others.
void keep_opened(Cards& cards, double most) {
  std::erase_if(cards, [](const HeldCard& card) { return !card.opened; });
  const auto rank = [](const HeldCard& card) {
    return std::pair(card.named, card.last().tally.stats["gpu_utilization"].value_or(Stat{}).integral);
  };
  while (number_of(cards) > most) cards.erase(std::ranges::min_element(cards, {}, rank));
}

// Slurm gives a whole GPU to one job at a time, and its device filter keeps the others out. So such a card
// was "shared" only with a neighbour's wrong claim. Returns whether its figures are known to be the job's.
bool undo_false_sharing(Cards& cards) {
  const auto is_suspect = [](const HeldCard& card) { return card.named && card.shared && !is_checked(card); };
  const auto is_unopened = [&](const HeldCard& card) { return is_suspect(card) && !card.opened; };
  const bool is_certain = std::ranges::none_of(cards, is_unopened);
  for (HeldCard& card : cards)
    if (is_suspect(card) && card.last().evidence == evidence::cgroup) {
      card.shared = false;
      card.wrongly_divided = true;
    }
  std::erase_if(cards, is_unopened);
  return is_certain;
}

// Nothing holds an unconfined job to the card that a file names. If that card stood idle while another
// worked for no job that could be seen, the work may have been this job's.
bool may_have_worked_elsewhere(const HeldCard& card) {
  const auto& [usage, held] = card.holdings.back();
  const bool by_file = held->evidence == evidence::prolog || held->evidence == evidence::jobstats;
  return by_file && !card.opened && !held->last_busy_at && usage->gpu_use_in_doubt;
}

class CardCounter {
 public:
  CardCounter(const MeasuredRun& run, const RunCoverage& coverage)
      : run_(run), coverage_(coverage), given_(run.record.gpu_type == "shard" ? Figure() : run.record.gpus) {
    for (std::size_t i = 0; i < coverage.nodes.size(); ++i)
      reported_ += number_of(by_node_.emplace_back(reported_cards(coverage.nodes[i], i)));
    adds_up_ = std::ranges::all_of(coverage.nodes, names_its_cards);
  }

  HeldCards settle() && {
    held_.count = 0;
    for (std::size_t i = 0; i < by_node_.size(); ++i) settle_node(by_node_[i], coverage_.nodes[i]);
    if (given_ > 0.0) hold_to_record(*given_);
    // A zero may be from before GPUs were tracked, but doubtful cards do not disprove it.
    if (given_ == 0.0 && held_.cards.empty()) held_.count = 0;
    held_.in_doubt |= !held_.count || std::ranges::any_of(held_.cards, may_have_worked_elsewhere);
    held_.overclaimed = number_of(held_.cards) < reported_;
    if (held_.in_doubt && run_.record.gpu_type != "shard")
      for (HeldCard& card : held_.cards) card.shared = false;
    return std::move(held_);
  }

 private:
  // Whether something other than the open cgroup says that the job had all of a node's cards.
  [[nodiscard]] bool confirms_whole_node(const Cards& cards) const {
    if (!given_) return std::ranges::all_of(cards, is_checked);
    return reported_ <= *given_ &&
           (adds_up_ || number_of(cards) * static_cast<double>(by_node_.size()) <= *given_);
  }

  void settle_node(Cards& cards, const NodeCoverage& node) {
    const auto named = static_cast<double>(std::ranges::count_if(cards, &HeldCard::named));
    Figure count = number_of(cards);
    if (may_be_unfiltered(cards, run_.node_size.gpus) && !confirms_whole_node(cards)) {
      keep_opened(cards, named);
      count.reset();
    } else if (number_of(cards) > named && (names_its_cards(node) || given_ == 0.0)) {
      // It worked on a card that it was not given.
      keep_opened(cards, named);
      count = named;
      held_.in_doubt = true;
    }
    held_.count = held_.count && count ? Figure(*held_.count + *count) : std::nullopt;
    std::ranges::move(cards, std::back_inserter(held_.cards));
  }

  void hold_to_record(double given) {
    // A job that opened as many cards as it was given has shown which they were.
    const auto opened = static_cast<double>(std::ranges::count_if(held_.cards, &HeldCard::opened));
    held_.in_doubt |= number_of(held_.cards) > given || (!held_.count && opened < given);
    held_.count = given;
    if (number_of(held_.cards) > given) keep_opened(held_.cards, given);
    if (!run_.record.scheduler->has_slots && !undo_false_sharing(held_.cards)) held_.in_doubt = true;
  }

  const MeasuredRun& run_;
  const RunCoverage& coverage_;
  Figure given_;  // In whole GPUs. A shard is a part of a card, so its record does not count cards.
  std::vector<Cards> by_node_;
  double reported_ = 0;
  bool adds_up_ = false;  // Every node names its cards, so their sum can be compared with the record's count.
  HeldCards held_;
};

}  // namespace

bool names_its_cards(const NodeCoverage& node) {
  return std::ranges::any_of(node.usages, [](const NodeUsage* usage) {
    return usage->gpus_are_named || std::ranges::any_of(usage->gpus, is_named);
  });
}

HeldCards held_cards(const MeasuredRun& run, const RunCoverage& coverage) {
  return CardCounter(run, coverage).settle();
}

}  // namespace crossjack
