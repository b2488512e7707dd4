#include "deliver/sinks/postgres/failure.hpp"

#include <array>

#include "core/text.hpp"

namespace outbox::deliver::postgres {
namespace {

struct Rule {
  std::string_view prefix;
  std::string_view meaning;
  Outcome outcome;
  bool sink_wide = false;
};

// The first that matches counts.
constexpr auto rules = std::to_array<Rule>({
    {"21", "a row is written twice", Outcome::rejected},
    {"22", "invalid data", Outcome::rejected},
    {"23", "constraint violation", Outcome::rejected},
    {"27", "refused by a trigger", Outcome::rejected},
    {"44", "refused by a view's check", Outcome::rejected},
    {"54", "beyond a limit of the server", Outcome::rejected},
    {"P0", "refused by a function", Outcome::rejected},

    {"40", "the transaction was rolled back", Outcome::failed},
    {"53200", "the server is out of memory", Outcome::failed},
    {"57014", "the statement was cancelled", Outcome::failed},

    // These can hang on a row or on one table of a plan, so other messages may still pass.
    {"0A", "not supported", Outcome::unavailable},
    {"42501", "permission denied", Outcome::unavailable},
    {"42", "the table does not match the sink's settings", Outcome::unavailable},
    {"3F", "no such schema", Outcome::unavailable},
    {"55", "locked or not ready", Outcome::unavailable},

    {"08", "connection error", Outcome::unavailable, true},
    {"25006", "the server is read-only", Outcome::unavailable, true},
    {"28", "not authorised", Outcome::unavailable, true},
    {"3D", "no such database", Outcome::unavailable, true},
    {"53", "the server is out of resources", Outcome::unavailable, true},
    {"57", "the server ended the session", Outcome::unavailable, true},
    {"58", "system error on the server", Outcome::unavailable, true},

    {"", "the statement failed", Outcome::failed},
});

}  // namespace

Failure refusal(std::string_view sqlstate, std::string reply) {
  const Rule& rule = *std::ranges::find_if(rules, [&](const Rule& each) { return sqlstate.starts_with(each.prefix); });
  return Failure({.outcome = rule.outcome,
                  .error = std::string(rule.meaning) + " (SQLSTATE " + printable(sqlstate, 5) + ")",
                  .reply = std::move(reply),
                  .sink_wide = rule.sink_wide,
                  .timed_out = sqlstate == "57014"},
                 sqlstate);
}

}  // namespace outbox::deliver::postgres
