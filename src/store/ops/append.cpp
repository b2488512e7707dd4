#include "store/ops/append.hpp"

#include "store/capacity/admission.hpp"

namespace outbox::store {
namespace {

// A request's ids are consecutive within each segment, so its key has one dedupe entry for each such run.
Hash128 run_key(const RequestKey& request, std::size_t first_index) {
  constexpr std::uint64_t odd_mixer = 0x9E3779B97F4A7C15;
  return {request.key.low + first_index * odd_mixer, request.key.high};
}

std::uint64_t stored_fingerprint(const RequestKey& request) { return request.fingerprint & Original::fingerprint_mask; }

// Whether the request is a repeat; if so, `receipt` has the ids it got the first time.
bool recall_request(Tables& tables, const RequestKey& key, std::size_t size, Receipt& receipt) {
  while (receipt.ids.size() < size) {
    const auto run = tables.dedupe.find(run_key(key, receipt.ids.size()), tables.now);
    if (run && run->fingerprint != stored_fingerprint(key)) {
      throw Refusal(Code::key_reused, "this Idempotency-Key was already used with another payload");
    }
    if (!run || run->count == 0) {
      receipt.ids.clear();
      return false;
    }
    for (std::size_t i = 0; i < run->count; ++i) receipt.ids.push_back({run->first.nonce, run->first.position + i});
  }
  receipt.duplicates = size;
  return true;
}

void remember_request(Tables& tables, const RequestKey& key, const Receipt& receipt) {
  const auto& ids = receipt.ids;
  // Messages that were duplicates by their own keys will be so again; then only the fingerprint is needed.
  if (receipt.duplicates > 0) return tables.dedupe.remember(key.key, {{}, 0, stored_fingerprint(key)}, tables.now);
  for (std::size_t begin = 0, end = 0; begin < ids.size(); begin = end) {
    while (end < ids.size() && segment_of(ids[end].position) == segment_of(ids[begin].position)) ++end;
    tables.dedupe.remember(run_key(key, begin), {ids[begin], end - begin, stored_fingerprint(key)}, tables.now);
  }
}

// Order beats priority: an ordered topic becomes more urgent only once its less urgent messages have gone.
Priority order_keeping_priority(Tables& tables, const Envelope& envelope) {
  const auto [known, is_new] = tables.ordered_topics.try_emplace(envelope.topic);
  Priority& current = known->second;
  const bool stored =
      !is_new ||
      tables.database.query("SELECT priority FROM ordered_topic WHERE name = ?", envelope.topic).next(current);
  if (stored && envelope.priority == current) return current;
  if (stored && envelope.priority < current) {
    tables.enrol();
    for (Sink& sink : tables.sinks) {
      if (sink.work.holds_less_urgent(topic_bit(envelope.topic), envelope.priority)) return current;
    }
  }
  tables.database.run("REPLACE INTO ordered_topic VALUES(?, ?)", envelope.topic, envelope.priority);
  return current = envelope.priority;
}

void route(Tables& tables, Messages& messages) {
  for (Envelope& envelope : messages.envelopes) {
    envelope.sinks = tables.sinks.route(envelope.topic);
    if (envelope.sinks.empty())
      throw Refusal(Code::no_sink, fmt::format("no sink takes the topic '{}'", envelope.topic));
  }
}

bool has_only_duplicates(Tables& tables, const Append& request) {
  const auto is_known = [&](const std::optional<Hash128>& key) { return key && tables.dedupe.find(*key, tables.now); };
  return !request.dedupe_keys.empty() && std::ranges::all_of(request.dedupe_keys, is_known);
}

}  // namespace

void append(Tables& tables, Append& request, Receipt& receipt) {
  Messages& messages = request.messages;
  receipt.ids.clear();
  receipt.duplicates = 0;
  if (request.request_key && recall_request(tables, *request.request_key, messages.size(), receipt)) return;
  route(tables, messages);
  // A producer that resends after a lost reply gets its answer even from a full store.
  if (!has_only_duplicates(tables, request)) admit(tables, messages);

  const auto& keys = request.dedupe_keys;
  constexpr std::size_t prefetch_distance = 8;
  MessageCopier copier;
  const Envelope* ordered = nullptr;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (const auto ahead = i + prefetch_distance; ahead < keys.size() && keys[ahead])
      tables.dedupe.prefetch(*keys[ahead]);
    const bool has_key = i < keys.size() && keys[i];
    if (const auto original = has_key ? tables.dedupe.find(*keys[i], tables.now) : std::nullopt) {
      receipt.ids.push_back(original->first);
      ++receipt.duplicates;
      continue;
    }
    if (Envelope& envelope = messages.envelopes[messages.records[i].envelope];
        messages.records[i].ordering_key.size > 0 && std::exchange(ordered, &envelope) != &envelope) {
      envelope.priority = order_keeping_priority(tables, envelope);
      copier = {};
    }
    receipt.ids.push_back(tables.add_to_log(copier, messages, i));
    if (has_key) tables.dedupe.remember(*keys[i], {receipt.ids.back()}, tables.now);
  }
  tables.count_new_messages();
  if (request.request_key) remember_request(tables, *request.request_key, receipt);
}

}  // namespace outbox::store
