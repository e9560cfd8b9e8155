#include "programs/common/site/sandbox.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <lua.hpp>
#include <memory>
#include <new>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/text.h"

// Lua raises errors with longjmp, so the functions that it calls hold nothing that has a destructor.

namespace crossjack::sandbox {
namespace {

using views::JsonView;

constexpr std::size_t most_bytes = 1 << 20;
constexpr int instructions_between_checks = 200;
constexpr int most_checks = 5000;
constexpr Seconds most_time = 0.05;
constexpr double most_pattern_steps = 2e7;

struct Evaluation {
  const Names& names;
  const std::string& code;
  Seconds deadline = cpu_time() + most_time;
  std::size_t bytes = 0;
  int checks = 0;
  bool is_misspelt = false;
  std::string scratch;
};

Evaluation& evaluation_of(lua_State* lua) {
  void* evaluation = nullptr;
  lua_getallocf(lua, &evaluation);
  return *static_cast<Evaluation*>(evaluation);
}

void* allocate(void* context, void* block, std::size_t old_size, std::size_t size) {
  std::size_t& bytes = static_cast<Evaluation*>(context)->bytes;
  if (block == nullptr) old_size = 0;
  if (size > old_size && size - old_size > most_bytes - bytes) return nullptr;
  bytes = bytes - old_size + size;
  if (size > 0) return std::realloc(block, size);
  std::free(block);
  return nullptr;
}

void check_time(lua_State* lua, lua_Debug* /*where*/) {
  Evaluation& evaluation = evaluation_of(lua);
  if (++evaluation.checks > most_checks || cpu_time() > evaluation.deadline)
    luaL_error(lua, "it takes too long");
}

// The matcher backtracks in C, where no hook can stop it, so its worst case is bounded beforehand.
int guarded_match(lua_State* lua) {
  std::size_t size = 0;
  luaL_checklstring(lua, 1, &size);
  const double length = static_cast<double>(size) + 1;
  const char* const pattern = luaL_checklstring(lua, 2, &size);
  double steps = static_cast<double>(size) * (*pattern == '^' ? 1 : length);
  const bool is_plain = lua_toboolean(lua, lua_upvalueindex(2)) != 0 && lua_toboolean(lua, 4) != 0;
  double repetitions = *pattern == '^' ? 0 : 1;
  for (std::size_t i = 0; i < size && !is_plain; ++i) {
    const char c = pattern[i];
    // The first character of a set can be a bracket.
    if (c == '[')
      for (i += pattern[i + 1] == '^' ? 2 : 1;
           (i += pattern[std::min(i, size)] == '%' ? 2 : 1) < size && pattern[i] != ']';)
        continue;
    const bool scans_again = c == '%' && (pattern[++i] == 'b' || is_digit(pattern[i]));
    // The repetitions share the text between them.
    if (c == '*' || c == '+' || c == '-') steps *= 1 + length / ++repetitions;
    steps *= scans_again ? length : c == '?' ? 2 : 1;
  }
  if (steps > most_pattern_steps)
    return luaL_error(lua, "a pattern has too many repetitions for a text of this length");
  check_time(lua, nullptr);
  return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

template <std::string (*format)(double)>
int formatted(lua_State* lua) {
  const double number = luaL_checknumber(lua, 1);
  luaL_argcheck(lua, std::abs(number) < 1e18, 1, "out of range");
  std::string& scratch = evaluation_of(lua).scratch;
  scratch = format(number);
  lua_pushstring(lua, scratch.c_str());
  return 1;
}

void push_value(lua_State* lua, JsonView value, bool any_key);

int look_up(lua_State* lua) {
  const auto& object = *static_cast<const JsonView*>(lua_touserdata(lua, lua_upvalueindex(1)));
  const std::string_view key = luaL_checkstring(lua, 2);
  const auto member = object.find(key);
  if (!member && lua_toboolean(lua, lua_upvalueindex(2)) == 0 && key != "parts" && key != "runs") {
    evaluation_of(lua).is_misspelt = true;
    return luaL_error(lua, "there is no '%s'; the names are the keys of `crossjack job --json`", key.data());
  }
  if (!member || member->kind() == JsonView::Kind::null) return 0;
  // These have only the keys that apply to the job.
  push_value(lua, *member, key == "metrics" || key == "sources" || key == "options" || key == "series");
  return 1;
}

// An object's members are fetched when they are asked for.
void push_value(lua_State* lua, JsonView value, bool any_key) {
  using Kind = JsonView::Kind;
  const Kind kind = value.kind();
  luaL_checkstack(lua, 4, nullptr);
  if (kind == Kind::object) {
    lua_newtable(lua);
    lua_newtable(lua);
    new (lua_newuserdatauv(lua, sizeof(JsonView), 0)) JsonView(value);
    lua_pushboolean(lua, any_key ? 1 : 0);
    lua_pushcclosure(lua, look_up, 2);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
  } else if (kind == Kind::array) {
    lua_newtable(lua);
    for (std::size_t i = 0; i < value.length(); ++i) {
      push_value(lua, value.item(i), false);
      lua_rawseti(lua, -2, static_cast<lua_Integer>(i) + 1);
    }
  } else if (kind == Kind::text) {
    const auto& text = value.text();
    lua_pushlstring(lua, text.data(), text.size());
  } else if (kind == Kind::integer) {
    lua_pushinteger(lua, value.integer());
  } else if (kind == Kind::real) {
    lua_pushnumber(lua, value.number());
  } else {
    lua_pushboolean(lua, kind == Kind::boolean && value.boolean() ? 1 : 0);
  }
}

// Leaves the variables on the stack. Of the base library they have only what cannot catch an error or load
// code.
void push_environment(lua_State* lua) {
  push_value(lua, evaluation_of(lua).names.view(), false);
  luaL_requiref(lua, LUA_GNAME, luaopen_base, 0);
  for (const char* name : {"ipairs", "tonumber", "tostring", "type"}) {
    lua_getfield(lua, -1, name);
    lua_setfield(lua, -3, name);
  }
  lua_pop(lua, 1);
  luaL_requiref(lua, LUA_MATHLIBNAME, luaopen_math, 0);
  lua_setfield(lua, -2, "math");
  luaL_requiref(lua, LUA_STRLIBNAME, luaopen_string, 0);
  for (const char* name : {"dump", "gmatch", "gsub", "pack", "packsize", "rep", "unpack"}) {
    lua_pushnil(lua);
    lua_setfield(lua, -2, name);
  }
  for (const char* name : {"find", "match"}) {
    lua_getfield(lua, -1, name);
    lua_pushboolean(lua, std::string_view(name) == "find" ? 1 : 0);
    lua_pushcclosure(lua, guarded_match, 2);
    lua_setfield(lua, -2, name);
  }
  lua_setfield(lua, -2, "string");
  static constexpr auto helpers = std::to_array<luaL_Reg>({{"bytes", formatted<format_bytes>},
                                                           {"duration", formatted<format_duration>},
                                                           {"percent", formatted<format_percent>},
                                                           {nullptr, nullptr}});
  luaL_setfuncs(lua, helpers.data(), 0);
}

int run(lua_State* lua) {
  const std::string& code = evaluation_of(lua).code;
  if (luaL_loadbufferx(lua, code.data(), code.size(), "=Lua", "t") != LUA_OK) {
    evaluation_of(lua).is_misspelt = true;
    return lua_error(lua);
  }
  push_environment(lua);
  lua_setupvalue(lua, -2, 1);
  lua_sethook(lua, check_time, LUA_MASKCOUNT, instructions_between_checks);
  lua_call(lua, 0, 1);
  return 1;
}

struct Outcome {
  bool truth = false;
  std::optional<std::string> text;
  std::string fault;
  bool is_misspelt = false;
};

Outcome evaluate(const std::string& expression, const Names& names) {
  const std::string code = "return (" + expression + "\n)";
  Evaluation evaluation{names, code};
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(lua_newstate(allocate, &evaluation),
                                                               lua_close);
  lua_State* const lua = state.get();
  if (lua == nullptr) throw std::bad_alloc();
  lua_pushcfunction(lua, run);
  const int status = lua_pcall(lua, 0, 1, 0);
  const int type = lua_type(lua, -1);
  if (status == LUA_ERRMEM) return {.fault = "it takes too much memory"};
  if (status != LUA_OK) {
    const std::string fault = type == LUA_TSTRING ? lua_tostring(lua, -1) : "it fails";
    const auto says = [&](const char* words) { return fault.find(words) != std::string::npos; };
    const bool met_unknown =
        !evaluation.is_misspelt && (says(" nil") || says("got no value")) && !says("attempt to call");
    return met_unknown ? Outcome{} : Outcome{.fault = fault, .is_misspelt = evaluation.is_misspelt};
  }
  Outcome outcome{lua_toboolean(lua, -1) != 0};
  if (type == LUA_TSTRING) outcome.text = lua_tostring(lua, -1);
  if (type == LUA_TBOOLEAN) outcome.text = outcome.truth ? "yes" : "no";
  if (const double number = type == LUA_TNUMBER ? lua_tonumber(lua, -1) : NAN; std::isfinite(number))
    outcome.text = std::abs(number) < 100 ? fmt::format("{:.3g}", number) : fmt::format("{:.0f}", number);
  return outcome;
}

Outcome checked(Outcome outcome) {
  if (!outcome.fault.empty()) throw Error("{}", outcome.fault);
  return outcome;
}

}  // namespace

bool holds(const std::string& expression, const Names& names) {
  return checked(evaluate(expression, names)).truth;
}

std::optional<std::string> text_of(const std::string& expression, const Names& names) {
  return checked(evaluate(expression, names)).text;
}

void check(const std::string& expression, const Names& names) {
  if (const Outcome outcome = evaluate(expression, names); outcome.is_misspelt)
    throw Error("{}", outcome.fault);
}

}  // namespace crossjack::sandbox
