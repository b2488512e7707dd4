// The work that is done for each message outside the database: parsing, packing and encoding.
#include <benchmark/benchmark.h>

#include "deliver/formats.hpp"
#include "events.hpp"
#include "ingest/parse.hpp"
#include "store/log/part_codec.hpp"

namespace outbox::bench {
namespace {

void parse(benchmark::State& state, const char* content_type, const char* dedupe_key) {
  const auto count = state.range(0);
  loadgen::EventSource events(1);
  std::vector<std::string> bodies(64);
  for (auto& body : bodies) {
    for (auto i = count; i > 0; --i, body += '\n') events.append(body);
  }
  ingest::Options options;
  if (const auto source = ingest::KeySource::parse(dedupe_key)) options.topics["default"].dedupe_key = {*source};
  Budget budget(1 * GiB);
  http::Request request(budget);
  request.target = "/ingest";
  request.add_header("Content-Type", content_type);

  for (std::size_t turn = 0; state.KeepRunningBatch(count); ++turn) {
    request.body.reserve(bodies.front().size() + KiB);
    request.body = bodies[turn % bodies.size()];
    benchmark::DoNotOptimize(ingest::parse(request, ingest::Directives(request), options, 1));
  }
}
BENCHMARK_CAPTURE(parse, json, "application/json", "")->Arg(1);
BENCHMARK_CAPTURE(parse, lines, "application/x-ndjson", "")->Arg(100);
BENCHMARK_CAPTURE(parse, lines_with_pointer_keys, "application/x-ndjson", "/trace")->Arg(100);
BENCHMARK_CAPTURE(parse, lines_with_content_keys, "application/x-ndjson", "content")->Arg(100);

store::Segment full_segment() {
  loadgen::EventSource events(1);
  store::Segment segment(0, 1);
  segment.messages = make_messages(events, store::segment_messages_max);
  return segment;
}

void pack(benchmark::State& state) {
  const auto segment = full_segment();
  store::PartCodec codec;
  store::Part part;
  while (state.KeepRunningBatch(store::segment_messages_max)) part = codec.pack(segment, {}, store::Encoding::zstd);
  state.counters["bytes_each"] = static_cast<double>(part.meta.size() + part.body.size()) / store::segment_messages_max;
}
BENCHMARK(pack);

void unpack(benchmark::State& state) {
  store::PartCodec packer, unpacker;
  const auto part = packer.pack(full_segment(), {}, store::Encoding::zstd);
  while (state.KeepRunningBatch(store::segment_messages_max)) {
    store::Segment segment(0, 0);
    if (!unpacker.unpack(part, segment)) state.SkipWithError("the part did not unpack");
  }
}
BENCHMARK(unpack);

void encode(benchmark::State& state, deliver::Format format) {
  Batch batch{.messages = full_segment().messages};
  batch.tickets.resize(batch.messages.size());
  std::vector<deliver::Parcel> parcels;
  parcels.reserve(batch.messages.size());
  for (std::size_t i = 0; i < batch.messages.size(); ++i) parcels.emplace_back(batch, i);
  while (state.KeepRunningBatch(store::segment_messages_max))
    benchmark::DoNotOptimize(deliver::encode_lines(format, parcels));
}
BENCHMARK_CAPTURE(encode, ndjson, deliver::Format::ndjson);
BENCHMARK_CAPTURE(encode, cloudevents, deliver::Format::cloudevents);

}  // namespace
}  // namespace outbox::bench
