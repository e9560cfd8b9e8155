#include "store/sql/postgres.h"

#include <poll.h>

#include <array>
#include <map>

#include <algorithm>
#include "base/error.h"
#include "base/hostlist.h"
#include "base/os/host.h"
#include "base/text.h"
#include "store/sql/postgres_values.h"

namespace crossjack::sql {
namespace {

// The first half of each advisory lock's key. The second is a LockName, or zero for the writers' lock.
constexpr int lock_family = 0x636a6b;

// The database gives up on a statement before we give up on the database. It also gives up on a server that
// has frozen or vanished, whose locks the others need. Our statements are too short to gain from compiling.
constexpr Seconds longest_silence = 20;
constexpr const char* session_settings =
    "SET lock_timeout = '10s'; SET statement_timeout = '15s'; "
    "SET idle_in_transaction_session_timeout = '20s'; "
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; "
    "SET jit = off; SET random_page_cost = 1.1";

// SQLSTATE codes.
constexpr std::string_view data_corrupted = "XX001";
constexpr std::string_view index_corrupted = "XX002";

// How long a lock's holder may be idle before the database drops it.
const char* idle_limit_of(LockName lock_name) {
  return lock_name == LockName::leading ? "20s" : lock_name == LockName::exporting ? "10min" : "2min";
}

using UrlParts = std::map<std::string, std::string>;

// libpq's own complaints would quote a password.
UrlParts checked_parts_of(const std::string& url) {
  const auto rest =
      url.starts_with("postgres://") ? after_prefix(url, "postgres://") : after_prefix(url, "postgresql://");
  const std::unique_ptr<PQconninfoOption, decltype(Libpq::conninfoFree)> options(
      rest ? pq().conninfoParse(url.c_str(), nullptr) : nullptr, pq().conninfoFree);
  if (!rest || !options)
    throw UsageError("server.database must be a URL such as postgresql://USER@HOST/NAME");
  UrlParts parts;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option)
    if (option->val != nullptr) parts[option->keyword] = option->val;
  // libpq takes a password that has a slash for a port and a name.
  const auto address = rest->substr(0, rest->find('?'));
  const bool seems_to_have_one =
      address.find('@') != std::string_view::npos && address.find(':') < address.rfind('@');
  if (parts.contains("password") || seems_to_have_one)
    throw UsageError(
        "server.database must not hold a password, since users can read it; end the URL with ?passfile=FILE, and write *:*:*:*:PASSWORD into that file, with mode 0600");
  return parts;
}

// libpq's own default goes on in clear if the database offers no TLS. The URL or PGSSLMODE can still ask for
// that.
const char* default_ssl_mode(UrlParts parts) {
  const std::string hosts = !parts["hostaddr"].empty() ? parts["hostaddr"]
                            : !parts["host"].empty()   ? parts["host"]
                                                       : environment("PGHOST").value_or("");
  const bool is_local = std::ranges::all_of(split(hosts, ','), [](std::string_view host) {
    return host.starts_with('/') || host.starts_with('@') || is_loopback_name(host);
  });
  // With the system's authorities, libpq's default is stricter than ours.
  const bool verifies = parts["sslrootcert"] == "system" || environment("PGSSLROOTCERT") == "system";
  return is_local || verifies || environment("PGSSLMODE") ? nullptr : "require";
}

std::string name_in(UrlParts parts) {
  return fmt::format("PostgreSQL's database {} at {}",
                     parts["dbname"].empty() ? parts["user"] : parts["dbname"],
                     parts["host"].empty() ? "this host" : parts["host"]);
}

class PostgresConnection final : public Connection {
 public:
  explicit PostgresConnection(const std::string& url)
      : Connection(Engine::postgres, name_in(checked_parts_of(url))), connection_(nullptr, pq().finish) {
    // The URL comes last, so that it can say otherwise.
    const std::array<const char*, 6> keys{
        "connect_timeout", "fallback_application_name", "target_session_attrs", "sslmode", "dbname", nullptr};
    const std::array<const char*, 6> values{
        "5", "crossjack", "read-write", default_ssl_mode(checked_parts_of(url)), url.c_str(), nullptr};
    connection_.reset(pq().connectdbParams(keys.data(), values.data(), 1));
    if (pq().status(connection_.get()) != CONNECTION_OK || pq().setnonblocking(connection_.get(), 1) != 0)
      break_off();
    pq().setNoticeProcessor(
        connection_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
    run_script(session_settings);
  }

  void run_script(const std::string& sql) override {
    take_results(pq().sendQuery(connection_.get(), sql.c_str()), {});
  }

  // An idle connection has something to read only when the database has hung up.
  [[nodiscard]] bool is_sound() const override {
    pollfd socket{pq().socket(connection_.get()), POLLIN, 0};
    return pq().transactionStatus(connection_.get()) == PQTRANS_IDLE && ::poll(&socket, 1, 0) == 0;
  }

  void disable_timeouts() override {
    run_script(
        "SET lock_timeout = 0; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = '1h'");
    timeout_ = hour;
  }

  void cancel_on(std::stop_token stop) override { stop_ = std::move(stop); }
  // Without an extension, PostgreSQL checks a page only as it reads it.
  void check_structure() override {}

  bool lock(LockName lock_name, bool wait) override {
    const std::string key = fmt::format("({}, {})", lock_family, static_cast<int>(lock_name));
    if (integer(wait ? "SELECT 1 FROM pg_advisory_lock" + key
                     : "SELECT 1 WHERE pg_try_advisory_lock" + key) == 0)
      return false;
    limit_idling(idle_limit_of(lock_name));
    return true;
  }

  void unlock(LockName lock_name) noexcept override {
    try {
      query(fmt::format("SELECT pg_advisory_unlock({}, {})", lock_family, static_cast<int>(lock_name)));
      limit_idling("0");
    } catch (const std::exception&) {
      connection_.reset();
    }
  }

 private:
  // Before PostgreSQL 14 there is no such setting. A lock must not outlast a failure here.
  void limit_idling(const char* limit) {
    try {
      run_script(fmt::format(
          "DO $$ BEGIN SET idle_session_timeout = '{}'; EXCEPTION WHEN undefined_object THEN END $$", limit));
    } catch (const Error&) {
      connection_.reset();
      throw;
    }
  }

  // Statements are planned each time. A plan that was kept from when a table was small would scan all of it.
  void run(std::string_view sql, const std::vector<Value>& values, const OnRow& on_row) override {
    const PostgresValues bound(values);
    const int sent = pq().sendQueryParams(connection_.get(), with_dollars(sql).c_str(),
                                          static_cast<int>(values.size()), bound.types.data(),
                                          bound.data.data(), bound.lengths.data(), bound.formats.data(), 1);
    if (on_row) pq().setSingleRowMode(connection_.get());
    take_results(sent, on_row);
  }

  // Writers take turns, as in SQLite. So each sees all that the earlier ones did, none can deadlock, and
  // numbers become visible in the order in which they were given out.
  void begin(Transaction kind) override {
    if (kind == Transaction::snapshot) return query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    run_script(fmt::format("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = {}; {}",
                           kind == Transaction::durable_write ? "on" : "off",
                           kind == Transaction::unordered_write
                               ? ""
                               : fmt::format("SELECT pg_advisory_xact_lock({}, 0)", lock_family)));
  }

  void roll_back() noexcept override {
    try {
      query("ROLLBACK");
    } catch (const std::exception&) {
      connection_.reset();
    }
  }

  // libpq's functions take a missing connection for a broken one.
  [[noreturn]] void break_off(std::string cause = "") {
    std::string_view lines = connection_ ? pq().errorMessage(connection_.get()) : "the connection was lost";
    if (cause.empty()) cause = trim(take_until(lines, '\n'));
    connection_.reset();
    throw StoreFailure("{}: {}", name(), cause);
  }

  // libpq's blocking calls would wait for ever on a database that hangs.
  void await_result() {
    for (int unsent = 0;
         (unsent = pq().flush(connection_.get())) != 0 || pq().isBusy(connection_.get()) != 0;) {
      if (unsent < 0) break_off();
      pollfd socket{pq().socket(connection_.get()), static_cast<short>(POLLIN | (unsent > 0 ? POLLOUT : 0)),
                    0};
      if (::poll(&socket, 1, static_cast<int>(timeout_ * 1000)) == 0)
        break_off(fmt::format("no answer in {:.0f} s", timeout_));
      if (pq().consumeInput(connection_.get()) == 0) break_off();
    }
  }

  void take_results(int sent, const OnRow& on_row) {
    if (sent == 0) break_off();
    std::string problem;
    bool is_corrupt = false;
    while (true) {
      if (stop_.stop_requested()) break_off("the statement was given up");
      await_result();
      const std::unique_ptr<PGresult, decltype(Libpq::clear)> result(pq().getResult(connection_.get()),
                                                                     pq().clear);
      if (!result) break;
      if (pq().resultStatus(result.get()) == PGRES_FATAL_ERROR) {
        const char* const cause = pq().resultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
        if (cause == nullptr) break_off();
        problem = cause;
        const char* const state = pq().resultErrorField(result.get(), PG_DIAG_SQLSTATE);
        is_corrupt = state != nullptr && (state == data_corrupted || state == index_corrupted);
      }
      for (int row = 0; on_row && row < pq().ntuples(result.get()); ++row)
        on_row(PostgresRow(result.get(), row));
    }
    if (is_corrupt) throw_corruption(problem);
    if (!problem.empty()) throw StoreFailure("{}: {}", name(), problem);
  }

  std::unique_ptr<PGconn, decltype(Libpq::finish)> connection_;
  Seconds timeout_ = longest_silence;
  std::stop_token stop_;
};

}  // namespace

std::unique_ptr<Connection> connect_postgres(const std::string& url) {
  return std::make_unique<PostgresConnection>(url);
}

}  // namespace crossjack::sql
