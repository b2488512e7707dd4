#include "loadgen/rig.hpp"

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include <fmt/core.h>
#include <sys/resource.h>

#include "loadgen/text.hpp"

namespace loadgen {
namespace {

constexpr std::chrono::milliseconds supervision_interval{50};

/// The agent may take ten seconds to finish what is in flight, however short `--timeout` is.
constexpr std::chrono::seconds shutdown_allowance{10};

volatile std::sig_atomic_t interrupted = 0;

double per_second(std::uint64_t count, Duration duration) {
  return duration > Duration::zero() ? static_cast<double>(count) / to_seconds(duration) : 0;
}

double cpu_seconds(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + 1e-6 * (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

void add_latency(Report& report, const std::string& prefix, const Histogram& latency) {
  if (latency.count() == 0) return;
  report.add(prefix + "p50_ms", to_milliseconds(latency.quantile(0.5)));
  report.add(prefix + "p99_ms", to_milliseconds(latency.quantile(0.99)));
  report.add(prefix + "p999_ms", to_milliseconds(latency.quantile(0.999)));
  report.add(prefix + "max_ms", to_milliseconds(latency.max()));
}

[[noreturn]] void fail_unacknowledged(std::string_view period, const Producer& producer) {
  const std::string refusal = excerpt(producer.last_refusal());
  throw std::runtime_error(
      fmt::format("nothing was acknowledged {}{}{}", period, refusal.empty() ? "" : "; last refusal: ", refusal));
}

/// Adds a count that must be zero.
void add_violations(Report& report, const std::string& field, std::uint64_t count, std::string_view meaning) {
  report.add(field, count);
  if (count != 0) report.add_problem(fmt::format("{}: {}", meaning, count));
}

}  // namespace

void catch_interruptions() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, [](int) { interrupted = 1; });
  // OpenSSL writes without MSG_NOSIGNAL.
  std::signal(SIGPIPE, SIG_IGN);
}

Rig::Rig(const Options& options, Report& report)
    : options_(options),
      report_(report),
      events_(options.seed, options.shape),
      ledger_(events_),
      receiver_(loop_, ledger_, options.receiver, scramble(options.seed)),
      supervision_(loop_, [this] { supervise(); }) {
  if (!options.url) agent_.emplace(loop_, options.agent, receiver_.url(), options.receiver.format);
  protocol_ = target().redis ? make_redis_protocol(events_, options.requests)
                             : make_http_protocol(events_, options.requests, target().authority());
  supervision_.arm(Clock::now());
}

void Rig::supervise() {
  if (interrupted != 0) throw std::runtime_error("interrupted");
  if (agent_) agent_->check_alive();
  progress_.show(phase_, tally());
  supervision_.arm(Clock::now() + supervision_interval);
}

void Rig::start_agent() {
  if (!agent_) return;
  agent_->start();
  agent_->await_ready(options_.timeout);
}

void Rig::stop_agent() {
  if (agent_) {
    announce("stopping");
    agent_->stop(shutdown_allowance + options_.timeout);
    report_.add("agent_peak_rss_bytes", agent_->peak_rss_bytes());
    report_.add("agent_cpu_seconds", cpu_seconds(RUSAGE_CHILDREN));
  }
  report_.add("loadgen_cpu_seconds", cpu_seconds(RUSAGE_SELF));
}

void Rig::bring_receiver_up() {
  receiver_.listen();
  receiver_up_ = true;
}

void Rig::start_load() {
  announce("sending");
  load_.emplace(loop_, target(), *protocol_, ledger_, options_.load);
}

void Rig::wait(Duration duration) {
  loop_.run_until([] { return false; }, Clock::now() + duration);
}

void Rig::await_acknowledgement() {
  const std::uint64_t before = load_->acknowledged();
  run_producer(*load_, [&] { return load_->acknowledged() > before; });
}

void Rig::finish_load() {
  run_producer(*load_, [&] { return load_->finished(); });
  if (load_->acknowledged() == 0) fail_unacknowledged("at all", *load_);

  const Duration elapsed = load_->last_acknowledgement() - load_->started();
  report_.add("seconds", to_seconds(elapsed));
  report_.add("rate", per_second(load_->acknowledged(), elapsed));
  add_latency(report_, "", load_->latency());
  if (!load_->last_refusal().empty()) report_.add("last_refusal", excerpt(load_->last_refusal()));
  if (!agent_) return;
  const auto disk_bytes = static_cast<double>(agent_->disk_bytes());
  report_.add("disk_bytes", disk_bytes);
  report_.add("disk_bytes_per_message", disk_bytes / static_cast<double>(load_->acknowledged()));
}

void Rig::send_one() {
  const LoadOptions one{.connections = 1, .messages = 1, .record_ids = options_.load.record_ids};
  Producer producer(loop_, target(), *protocol_, ledger_, one);
  run_producer(producer, [&] { return producer.finished(); });
}

void Rig::run_producer(const Producer& producer, const std::function<bool()>& done) {
  const LoadOptions& load = options_.load;
  const Duration between_requests = load.rate ? from_seconds(static_cast<double>(load.batch) / *load.rate) : Duration{};
  if (run_while_advancing(done, tally().acknowledged, options_.timeout + between_requests)) return;
  fail_unacknowledged(fmt::format("for {:g} s", to_seconds(options_.timeout)), producer);
}

bool Rig::run_while_advancing(const std::function<bool()>& done, const std::uint64_t& counter, Duration patience) {
  std::uint64_t seen = counter;
  Time advanced_at = Clock::now();
  while (!loop_.run_until(done, Clock::now() + supervision_interval)) {
    if (std::exchange(seen, counter) != counter) advanced_at = Clock::now();
    if (Clock::now() - advanced_at > patience) return false;
  }
  return true;
}

void Rig::drain() {
  announce("draining");
  const Time began = Clock::now();
  const Tally before = tally();
  run_while_advancing([&] { return ledger_.settled(); }, tally().delivered, options_.timeout);

  report_.add("backlog", before.missing);
  // Until the first delivery after an outage the agent is only waiting for its next probe.
  const Duration elapsed = ledger_.last_delivery() - std::max(began, ledger_.first_delivery().value_or(began));
  if (elapsed > Duration::zero()) {
    report_.add("drain_seconds", to_seconds(elapsed));
    report_.add("drain_rate", per_second(tally().delivered - before.delivered, elapsed));
  }
  report_.add("end_to_end_rate", per_second(tally().delivered, ledger_.last_delivery() - load_->started()));
  add_latency(report_, "delivery_", ledger_.delivery_latency());
  add_violations(report_, "lost", tally().missing, "acknowledged messages that never arrived intact");
  add_violations(report_, "torn_requests", ledger_.torn_requests(), "unanswered requests that arrived only in part");
}

void Rig::report_ledger() {
  report_.add("sent", tally().sent);
  report_.add("acknowledged", tally().acknowledged);
  report_.add("refused", tally().refused);
  report_.add("in_doubt", tally().in_doubt);
  report_.add("errors", tally().refused + tally().in_doubt);
  if (!receiver_up_) return;
  report_.add("delivered", tally().delivered);
  report_.add("duplicates", tally().duplicates);
  report_.add("receiver_faults", receiver_.faults());
  add_violations(report_, "altered", tally().altered, "messages that arrived altered");
  add_violations(report_, "invented", tally().invented, "messages that arrived although never sent, or refused");
  if (options_.load.record_ids) {
    add_violations(report_, "wrong_ids", tally().wrong_ids, "deliveries without the id that the message was given");
  }
}

}  // namespace loadgen
