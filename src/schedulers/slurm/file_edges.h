#pragma once

#include <string>

#include "model/truncation.h"

namespace crossjack::slurm {

// `sacct -T` moves each Start and End that lies outside its period to the period's edge. No column says so.
// This gathers the signs of it in one saved file.
class FileEdges {
 public:
  // What the saved command says of one edge.
  struct Named {
    bool may_cut = false;
    Figure moment;  // If it is given as a date.
  };

  void name(Named start, Named end);
  void note(const Run& run);
  // Once the edges are known. A job that must have been cut shows that the others at its edge were.
  void note_cpu_time(const Run& run);

  // Until the file has been read, a later end may come.
  [[nodiscard]] Figure latest_end() const { return end_.moment; }
  [[nodiscard]] Cuts cuts_in(const Run& run) const;

 private:
  // The earliest start or the latest end, and the jobs that have it.
  struct Edge {
    Figure moment;
    std::string group;  // Of the first job, as are the next two.
    std::string user;
    Timestamp origin = 0;       // When it was submitted, or for an end, started.
    std::size_t strangers = 0;  // Jobs that have no cause to share the moment with the first.
    bool is_proven = false;
    bool has_others = false;  // Some job starts later, or ends earlier.

    void add(const Run& run, Timestamp run_origin);
    [[nodiscard]] bool is_cut(const Named& named, bool is_shared) const;
  };

  [[nodiscard]] bool is_at_start(const Run& run) const;
  [[nodiscard]] bool is_at_end(const Run& run) const;

  Named named_start_;
  Named named_end_;
  Edge start_;
  Edge end_;
};

}  // namespace crossjack::slurm
