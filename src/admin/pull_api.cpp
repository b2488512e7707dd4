#include "admin/pull_api.hpp"

#include "admin/arguments.hpp"
#include "admin/message_json.hpp"
#include "core/log.hpp"

namespace outbox::admin {
namespace {

constexpr Duration wait_max = 5min;

const SinkPolicy& pull_sink(const Call& call) {
  const auto sink = std::ranges::find(call.sinks, call.subject, &SinkPolicy::name);
  if (sink == call.sinks.end())
    throw Refusal(Code::not_found, fmt::format("no sink named '{}' is configured", printable(call.subject)));
  if (!sink->is_pull()) {
    throw Refusal(Code::invalid_request,
                  fmt::format("the sink '{}' is not of type pull: the agent delivers to it itself", sink->name));
  }
  return *sink;
}

Verdict verdict_of(const Arguments& result) {
  constexpr std::array<std::string_view, 4> outcomes{"delivered", "unavailable", "failed", "rejected"};
  const auto* const named = std::ranges::find(outcomes, to_lower(result.text("outcome")));
  if (named == outcomes.end()) refuse_argument("outcome", "must be delivered, failed, unavailable or rejected");
  Verdict verdict{static_cast<Outcome>(named - outcomes.begin())};
  if (verdict.outcome == Outcome::delivered) return verdict;
  verdict.reply = printable(result.text("error"), 1 * KiB);
  if (verdict.reply.empty()) verdict.error = fmt::format("the worker said {}", *named);
  verdict.retry_after = result.duration("retry_after").value_or(Duration::zero());
  verdict.dead_class = to_lower(result.text("class"));
  if (!verdict.dead_class.empty() && !is_name(verdict.dead_class))
    refuse_argument("class", "must be a word such as rejected");
  return verdict;
}

// A worker's results, with neighbours that share a lease and a verdict joined into one report.
struct Results {
  Results(const http::Request& request, bool have_outcomes) {
    // The reply to a claim has its list under "messages"; workers may well send that back to extend it.
    const auto body = Arguments::of_body(request, {"results", "leases", "messages", "worker"});
    for (const auto element : body.array(body.has("leases")     ? "leases"
                                         : body.has("messages") ? "messages"
                                                                : "results")) {
      add(Arguments::of_object(element), have_outcomes);
    }
    // The breaker then sees a batch that partly passed as a sink that works.
    std::ranges::stable_partition(
        reports, [](const store::Report& report) { return report.verdict.outcome != Outcome::delivered; });
  }

  void add(const Arguments& result, bool has_outcome) {
    for (const auto* name : {"id", "lease_token"}) {
      if (!result.has(name)) refuse_argument(name, "is missing from an entry");
    }
    Verdict verdict = has_outcome ? verdict_of(result) : Verdict{};
    const auto id = MessageId::parse(result.text("id"));
    const auto token = parse_count(result.text("lease_token"));
    if (!id || !token) return unparsed.push_back(result.text("id"));
    if (reports.empty() || reports.back().lease_token != *token || reports.back().verdict != verdict) {
      reports.push_back({*token, {}, std::move(verdict)});
    }
    reports.back().ids.push_back(*id);
  }

  std::vector<store::Report> reports;
  std::vector<std::string> unparsed;  // ids with which no lease can match
};

}  // namespace

Task<> claim(Call& call) {
  const SinkPolicy& sink = pull_sink(call);
  const auto arguments = Arguments::of_body(call.request, {"max", "wait", "worker"});
  const auto worker = arguments.text("worker");
  store::Claim wanted;
  wanted.max_messages = std::min<std::size_t>(arguments.count("max", 100, 1, INT32_MAX), sink.batch.max_messages);
  wanted.max_bytes = sink.batch.max_size;
  store::ClaimJob job(sink.name, wanted);
  job.patience = std::min(arguments.duration("wait").value_or(Duration::zero()), wait_max);
  // Messages leased to a worker that has gone would wait for the lease to run out.
  if (*job.patience > Duration::zero()) call.request.on_abandonment([&] { call.store.abandon(job); });
  call.open_claims.emplace(&job, &call.request);
  co_await call.store.submit(job);
  call.open_claims.erase(&job);
  if (job.refusal) throw Refusal(*job.refusal);

  const Batch& batch = job.batch;
  log::at(log::Level::debug, "sink {}: worker '{}' claimed {} message(s)", sink.name, worker, batch.tickets.size());
  const auto lease =
      fmt::format(R"("lease_token":"{}","lease_until":"{}")", batch.lease_token, format_time(batch.lease_until));
  call.reply.begin_object().key("messages").begin_array();
  for (std::size_t i = 0; i < batch.tickets.size(); ++i) {
    call.reply.begin_object().member("id", batch.tickets[i].id).member("attempt", batch.tickets[i].attempt);
    if (batch.tickets[i].replay != 0) call.reply.member("replay", std::to_string(batch.tickets[i].replay));
    write_content(call.reply.raw(lease), batch.messages, i);
    call.reply.end_object();
  }
  call.reply.end_array().end_object();
}

Task<> extend(Call& call) {
  const SinkPolicy& sink = pull_sink(call);
  const Results results(call.request, false);
  const auto renew = [&](store::Engine& engine) { return engine.extend(sink.name, results.reports); };
  const store::Renewal renewal = co_await call.store.run(renew);
  call.reply.begin_object();
  write_ids(call.reply, "extended", renewal.extended);
  write_ids(call.reply, "stale", renewal.stale, results.unparsed);
  call.reply.member_or_null("lease_until", renewal.extended.empty() ? "" : format_time(renewal.lease_until))
      .end_object();
}

Task<> settle(Call& call) {
  const SinkPolicy& sink = pull_sink(call);
  const Results results(call.request, true);
  const auto apply = [&](store::Engine& engine) { return engine.settle(sink.name, results.reports); };
  const store::Settlement settlement = co_await call.store.run(apply);
  call.reply.begin_object();
  write_ids(call.reply, "delivered", settlement.delivered);
  write_ids(call.reply, "retrying", settlement.retrying);
  write_ids(call.reply, "dead", settlement.dead);
  write_ids(call.reply, "stale", settlement.stale, results.unparsed);
  call.reply.end_object();
}

}  // namespace outbox::admin
