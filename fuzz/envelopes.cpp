// Headers and CloudEvents. The input is what follows /ingest in the URL, header lines, an empty line and the body.
#include "core/text.hpp"
#include "deliver/formats.hpp"
#include "fuzz/request.hpp"
#include "fuzz/target.hpp"

namespace outbox::fuzz {
namespace {

bool is_token(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos;
  });
}

// Leaves out the headers that the HTTP parser would not let through.
Request read_request(std::string_view input) {
  Request request{.target = "/ingest" + std::string(take_until(input, '\n'))};
  for (auto line = take_until(input, '\n'); !line.empty(); line = take_until(input, '\n')) {
    const auto name = take_until(line, ':');
    if (is_token(name) && std::ranges::none_of(line, [](char c) { return c != '\t' && is_control(c); }))
      request.headers.emplace_back(name, trim(line));
  }
  request.body = input;
  return request;
}

// What one agent accepts, it can hand to another as CloudEvents.
void check_relay(Messages messages) {
  Batch batch{.messages = std::move(messages)};
  for (Position position = 0; position < batch.messages.size(); ++position)
    batch.tickets.push_back({.id = {.nonce = 7, .position = position}});
  std::vector<deliver::Parcel> parcels;
  for (std::size_t i = 0; i < batch.messages.size(); ++i) {
    const deliver::Parcel parcel(batch, i);
    if (!deliver::format_objection(deliver::Format::cloudevents, parcel)) parcels.push_back(parcel);
  }
  if (parcels.empty()) return;

  const Outcome relayed = parse({"/ingest",
                                 {{"Content-Type", "application/cloudevents-batch+json"}},
                                 deliver::encode_array(deliver::Format::cloudevents, parcels)},
                                {});
  if (relayed.refusal) invariant(false, (std::string("a relay is accepted, but: ") + relayed.refusal->what()).c_str());
  const Messages& arrived = relayed.append->messages;
  invariant(arrived.size() == parcels.size(), "each message is relayed");
  invariant(relayed.append->dedupe_keys.size() == parcels.size(), "a repeat of a relay would be a duplicate");
  for (std::size_t i = 0; i < parcels.size(); ++i) {
    invariant(arrived.payload(i) == parcels[i].payload, "a relay keeps the payload");
    invariant(arrived.ordering_key(i) == parcels[i].ordering_key, "a relay keeps the ordering key");
    invariant(arrived.envelope(i).topic == parcels[i].envelope.topic, "a relay keeps the topic");
    invariant(arrived.envelope(i).priority == parcels[i].envelope.priority, "a relay keeps the priority");
  }
}

}  // namespace

void try_input(std::string_view input) {
  Request request = read_request(input);
  const Outcome outcome = parse(request);
  for (auto& [name, value] : request.headers)
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  invariant(same(outcome, parse(request)), "the letter case of header names changes nothing");
  if (outcome.append) check_relay(outcome.append->messages);
}

}  // namespace outbox::fuzz
