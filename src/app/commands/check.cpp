#include "app/commands/check.hpp"

#include <fmt/format.h>

#include "app/settings.hpp"
#include "core/json/writer.hpp"
#include "core/text.hpp"
#include "deliver/driver.hpp"

namespace outbox::app {
namespace {

// What went wrong, if anything did.
std::optional<std::string> probe(const deliver::SinkOptions& sink) {
  asio::io_context loop(1);
  const auto driver = sink.destination->make_driver(loop, sink.policy);
  const Verdict verdict = run_here(loop, driver->probe());
  if (verdict.outcome == Outcome::delivered) return std::nullopt;
  return printable(sink.destination->secrets.mask(verdict.account()), 1 * KiB);
}

}  // namespace

void check(const Overrides& overrides, bool probes, bool as_json) {
  const Config config = load_config(overrides);
  const auto say = [&](const std::string& line) {
    if (!as_json) fmt::print("{}\n", line);
  };
  say(fmt::format("The configuration is valid.\ningest on {}, admin on {}, data in {}", config.listen.text(),
                  config.admin_listen.text(), config.data_dir.native()));
  std::string report;
  json::Writer json(report);
  json.begin_object().key("valid").raw("true").member("data_dir", config.data_dir.native());
  json.member("ingest", config.listen.text()).member("admin", config.admin_listen.text()).key("sinks").begin_object();
  std::size_t failures = 0;
  for (const auto& sink : config.sinks) {
    say(describe(sink));
    std::string outcome;
    if (probes && sink.destination) {
      const auto failure = probe(sink);
      say(failure ? "  probe: FAILED: " + *failure : "  probe: ok");
      outcome = failure.value_or("ok");
      failures += failure ? 1 : 0;
    }
    json.key(sink.policy.name).begin_object().key("topics").begin_array();
    for (const std::string& glob : sink.policy.topics) json.value(glob);
    json.end_array().member_or_null("destination", sink.destination ? sink.destination->describe() : "");
    json.member_or_null("probe", outcome).end_object();
  }
  json.end_object().end_object();
  if (as_json) fmt::print("{}\n", report);
  if (failures > 0) throw std::runtime_error(fmt::format("{} sink(s) failed the probe", failures));
}

}  // namespace outbox::app
