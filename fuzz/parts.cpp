// Stored parts. The input is a digit for the encoding, a digit to say whether the rest is already encoded, the meta,
// "||" and the body. The checksum is made to fit, or no input would reach the decoder.
#include <algorithm>

#include <zstd.h>

#include "fuzz/target.hpp"
#include "store/log/part_codec.hpp"

namespace outbox::fuzz {
namespace {

using namespace store;

constexpr SegmentId segment_id = 5;

std::uint64_t fitting_checksum(const Part& part) {
  const auto identity = part.nonce ^ (part.position << 2 | static_cast<std::uint64_t>(part.encoding));
  return hash64(part.body, hash64(part.meta, identity));
}

std::string compress(std::string_view plain) {
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  return packed;
}

// The decoder believes a frame's size up to 1 GiB, which is too slow to try.
bool claims_much(std::string_view frame) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  return size > 1 * MiB && size <= 1 * GiB;
}

// Times are written as differences, which no clock can make overflow.
bool has_clock_times(const Record& record) {
  const auto is_near = [](auto time) { return time.time_since_epoch().count() / (1LL << 61) == 0; };
  return is_near(record.received) && is_near(record.received_wall);
}

bool same(const Messages& a, const Messages& b) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const Record &x = a.records[i], &y = b.records[i];
    if (a.payload(i) != b.payload(i) || a.ordering_key(i) != b.ordering_key(i) || a.envelope(i) != b.envelope(i) ||
        x.sequence != y.sequence || x.received != y.received || x.received_wall != y.received_wall) {
      return false;
    }
  }
  return a.size() == b.size();
}

void check_round_trip(const Segment& segment, Encoding encoding, std::uint64_t noise) {
  static PartCodec packer, unpacker;
  Part part = packer.pack(segment, {}, encoding);
  Segment copy(segment_id, 0);
  invariant(unpacker.unpack(part, copy) && same(segment.messages, copy.messages) && copy.nonce == segment.nonce,
            "what is packed unpacks the same");

  std::string_view& field = noise % 2 == 0 && !part.body.empty() ? part.body : part.meta;
  std::string flipped(field);
  flipped[noise / 16 % flipped.size()] ^= static_cast<char>(1 << (noise / 2 % 8));
  field = flipped;
  Segment damaged(segment_id, 0);
  invariant(!unpacker.unpack(part, damaged), "a flipped bit is noticed");
}

void check_checksum_is_the_codecs(PartCodec& codec) {
  Segment segment(segment_id, 9);
  segment.messages.envelopes.emplace_back();
  segment.messages.records.push_back({.payload = segment.messages.add_bytes("x")});
  const Part part = codec.pack(segment, {}, Encoding::plain);
  invariant(part.checksum == fitting_checksum(part), "this target still knows how checksums are made");
}

}  // namespace

void try_input(std::string_view input) {
  static PartCodec codec;
  check_checksum_is_the_codecs(codec);
  const auto encoding = static_cast<Encoding>(take_choice(input, 4));
  const bool needs_compressing = take_choice(input, 2) == 0 && encoding == Encoding::zstd;
  const auto split = std::min(input.rfind("||"), input.size());
  std::string meta(input.substr(0, split)), body(input.substr(std::min(split + 2, input.size())));
  if (needs_compressing) {
    meta = compress(meta);
    body = compress(body);
  }
  if (claims_much(meta) || claims_much(body)) return;

  // Twice, as a part may follow another.
  Segment segment(segment_id, 0);
  for (int parts = 0; parts < 2; ++parts) {
    Part part{position_in(segment_id, segment.messages.size()), 9, encoding, 0, meta, body};
    part.checksum = fitting_checksum(part);
    const Messages outline = codec.outline(part);
    for (const Record& record : outline.records)
      invariant(record.envelope < outline.envelopes.size(), "an outlined message has an envelope");
    if (!codec.unpack(part, segment)) return;
    invariant(parts > 0 || outline.size() == segment.messages.size(), "the outline has each message");
    invariant(encoding == Encoding::plain || encoding == Encoding::zstd, "an unknown encoding is not read");
    segment.index_new_messages();
    const Messages& messages = segment.messages;
    std::string content;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      invariant(!segment.holds(i) || segment.facts(i).size == messages.payload(i).size(),
                "the facts are the message's");
      content.append(messages.ordering_key(i)).append(messages.payload(i));
    }
    invariant(content == messages.bytes, "keys and payloads make up the body");
    if (messages.empty() || !std::ranges::all_of(messages.records, has_clock_times)) return;
    check_round_trip(segment, parts == 0 ? Encoding::plain : Encoding::zstd, hash64(input));
  }
}

}  // namespace outbox::fuzz
