#include "schedulers/record_store.h"

namespace crossjack {
namespace {

class BatchWriter final : public RecordWriter {
 public:
  explicit BatchWriter(RecordStore& store) : store_(store) {}

  void add(Run&& run) override {
    constexpr std::size_t records_in_a_batch = 30'000;  // A running server waits while a batch is written.
    records_ += 1 + run.steps.size() + run.admin_comment.size() / 1000;
    batch_.push_back(std::move(run));
    if (records_ >= records_in_a_batch) flush();
  }

  std::size_t flush() override {
    if (!batch_.empty()) added_ += store_.add_runs(batch_);
    batch_.clear();
    records_ = 0;
    return added_;
  }

 private:
  RecordStore& store_;
  std::vector<Run> batch_;
  std::size_t records_ = 0;
  std::size_t added_ = 0;
};

}  // namespace

std::unique_ptr<RecordWriter> batch_writer(RecordStore& store) {
  return std::make_unique<BatchWriter>(store);
}

}  // namespace crossjack
