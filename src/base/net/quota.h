#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>

namespace crossjack::http {

// Shares something scarce among clients' addresses. When it runs out, the address that holds most gives up
// what it has held longest, so a slow or greedy client crowds out only itself. For one thread.
class Quota {
 public:
  // Held until it is released or destroyed.
  class Claim {
   public:
    // `give_up` is called to take the claim away, and says whether its holder could do without.
    Claim(Quota& quota, const std::string& address, std::function<bool()> give_up)
        : quota_(quota), address_(address), give_up_(std::move(give_up)) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { release(); }

    // In place of what it had, and as the newest. False if no room could be made.
    bool take(std::size_t amount);
    void release();

   private:
    friend class Quota;

    Quota& quota_;
    const std::string& address_;
    std::function<bool()> give_up_;
    std::size_t amount_ = 0;
    std::list<Claim*>::iterator place_;
  };

  Quota(std::size_t in_all, std::size_t for_an_address) : in_all_(in_all), for_an_address_(for_an_address) {}

 private:
  struct Holding {
    std::size_t amount = 0;
    std::list<Claim*> claims;  // Oldest first.
  };

  [[nodiscard]] std::size_t held_by(const std::string& address) const;
  bool take_back_from(const std::string& address);
  bool make_room(const std::string& address, std::size_t amount);
  void set_amount(const std::string& address, std::size_t amount);

  std::size_t in_all_;
  std::size_t for_an_address_;
  std::size_t held_ = 0;
  std::map<std::string, Holding> holdings_;
  std::set<std::pair<std::size_t, std::string>, std::greater<>> largest_first_;
};

}  // namespace crossjack::http
