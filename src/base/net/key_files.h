#pragma once

#include <mutex>
#include <string>

#include "base/units.h"

namespace crossjack {

// The site key's file, and the two beside it that a rotation uses. They are read again as they are used, so
// a new key needs no restart. Safe to share between threads.
class KeyFiles {
 public:
  static constexpr std::size_t shortest = 32;

  // Of FILE, FILE.next and FILE.old. The last two are empty where there is no such key.
  struct Secrets {
    std::string current;
    std::string next;
    std::string old;
  };

  // Throws an Error that says how to make a proper key.
  explicit KeyFiles(std::string path);

  // As the files were at most `age` ago. One that has become unusable is logged, and its last key stays.
  Secrets secrets(Seconds age);

 private:
  void read_beside(const char* suffix, std::string& secret) const;

  std::string path_;
  std::mutex mutex_;
  Secrets secrets_;
  bool is_regular_ = false;  // A pipe can be read only once.
  Seconds read_at_ = 0;
};

}  // namespace crossjack
