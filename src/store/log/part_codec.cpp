// A part's meta is a run of LEB128 numbers and length-prefixed strings: the envelopes that are new in this part, the
// number of messages, and then one column for each field of a record. Columns compress far better than rows.
#include "store/log/part_codec.hpp"

#include <algorithm>
#include <span>

#include <zstd.h>

#include "core/invariant.hpp"

namespace outbox::store {
namespace {

class MetaWriter {
 public:
  explicit MetaWriter(std::string& out) : out_(out) { out_.clear(); }

  template <class T>
  void number(const T& field) {
    auto value = static_cast<std::uint64_t>(field);
    for (; value >= 0x80; value >>= 7) out_ += static_cast<char>(value | 0x80);
    out_ += static_cast<char>(value);
  }
  void duration(Duration field) { number(field.count()); }
  // As a difference, which wraps around when the wall clock has gone back.
  template <class Time>
  void time(Time field, Time previous) {
    number((field - previous).count());
  }
  void text(std::string_view field) {
    number(field.size());
    out_ += field;
  }
  // Handles the length of `list` past `start`, and returns those items.
  template <class Item>
  std::span<const Item> tail(const std::vector<Item>& list, std::size_t start = 0) {
    number(list.size() - start);
    return std::span(list).subspan(start);
  }

 private:
  std::string& out_;
};

class MetaReader {
 public:
  explicit MetaReader(std::string_view in) : in_(in) {}
  bool read_exactly() const { return !overran_ && in_.empty(); }

  template <class T>
  void number(T& field) {
    field = static_cast<T>(next());
  }
  void duration(Duration& field) { field = Duration(next()); }
  template <class Time>
  void time(Time& field, Time previous) {
    field = Time(typename Time::duration(static_cast<std::uint64_t>(previous.time_since_epoch().count()) + next()));
  }
  void text(std::string& field) {
    const auto size = next_length();
    field = in_.substr(0, size);
    in_.remove_prefix(size);
  }
  template <class Item>
  std::span<Item> tail(std::vector<Item>& list, std::size_t start = 0) {
    list.resize(start + next_length());
    return std::span(list).subspan(start);
  }

 private:
  std::uint64_t next() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !in_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(in_.front());
      in_.remove_prefix(1);
      value |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    overran_ = true;
    return 0;
  }
  // Whatever a length counts takes a byte or more, which bounds it.
  std::size_t next_length() {
    const auto length = next();
    overran_ |= length > in_.size();
    return overran_ ? 0 : length;
  }

  std::string_view in_;
  bool overran_ = false;
};

// The layout, written once for both directions.
void transfer_meta(auto& io, auto& messages, PartBoundary start) {
  for (auto& envelope : io.tail(messages.envelopes, start.envelopes)) {
    io.text(envelope.topic);
    io.text(envelope.content_type);
    io.number(envelope.priority);
    io.number(envelope.is_json);
    io.number(envelope.numbered);
    io.number(envelope.max_attempts);
    io.duration(envelope.max_age);
    for (auto& sink : io.tail(envelope.sinks)) io.number(sink);
    for (auto& attribute : io.tail(envelope.attributes)) {
      io.number(attribute.kind);
      io.text(attribute.name);
      io.text(attribute.value);
    }
  }
  const auto records = io.tail(messages.records, start.messages);
  for (auto& record : records) io.number(record.payload.size);
  for (auto& record : records) io.number(record.ordering_key.size);
  for (auto& record : records) io.number(record.envelope);
  for (auto& record : records) io.number(record.sequence);
  const Record none;
  const Record* previous = start.messages == 0 ? &none : &messages.records[start.messages - 1];
  for (auto& record : records) {
    io.time(record.received, previous->received);
    io.time(record.received_wall, previous->received_wall);
    previous = &record;
  }
}

std::uint64_t checksum_of(const Part& part) {
  const auto identity = part.nonce ^ (part.position << 2 | static_cast<std::uint64_t>(part.encoding));
  return hash64(part.body, hash64(part.meta, identity));
}

}  // namespace

void PartCodec::Free::operator()(ZSTD_CCtx_s* context) const { ZSTD_freeCCtx(context); }
void PartCodec::Free::operator()(ZSTD_DCtx_s* context) const { ZSTD_freeDCtx(context); }

PartCodec::PartCodec() : compressor_(ZSTD_createCCtx()), decompressor_(ZSTD_createDCtx()) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
  // Messages repeat their neighbours in long runs, such as field names. A table that fits the fastest cache, and no
  // time spent on short matches, finds those a quarter faster.
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_hashLog, 12);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_minMatch, 7);
}

Part PartCodec::pack(const Segment& segment, PartBoundary start, Encoding encoding) {
  const Messages& messages = segment.messages;
  MetaWriter writer(meta_);
  transfer_meta(writer, messages, start);
  Part part{.position = position_in(segment.id, start.messages), .nonce = segment.nonce, .encoding = encoding};
  part.meta = meta_;
  part.body = std::string_view(messages.bytes).substr(messages.records[start.messages].ordering_key.offset);
  if (encoding == Encoding::zstd) {
    part.meta = compress(part.meta, packed_meta_);
    part.body = compress(part.body, packed_body_);
  }
  part.checksum = checksum_of(part);
  return part;
}

bool PartCodec::unpack(const Part& part, Segment& segment) {
  Messages& messages = segment.messages;
  const PartBoundary start{messages.size(), messages.envelopes.size()};
  if (part.checksum != checksum_of(part) || part.position != position_in(segment.id, start.messages)) return false;
  segment.has_unknown_encoding = part.encoding != Encoding::plain && part.encoding != Encoding::zstd;
  std::uint64_t offset = messages.bytes.size();
  meta_.clear();
  if (!append_decoded(part.encoding, part.meta, meta_) || !append_decoded(part.encoding, part.body, messages.bytes)) {
    return false;
  }
  MetaReader reader(meta_);
  transfer_meta(reader, messages, start);
  for (Record& record : std::span(messages.records).subspan(start.messages)) {
    if (record.envelope >= messages.envelopes.size()) return false;
    for (Extent* extent : {&record.ordering_key, &record.payload}) {
      extent->offset = static_cast<std::uint32_t>(offset);
      offset += extent->size;
    }
  }
  segment.nonce = part.nonce;
  return reader.read_exactly() && offset == messages.bytes.size() && messages.size() <= segment_messages_max;
}

Messages PartCodec::outline(const Part& part) {
  Messages messages;
  meta_.clear();
  if (!append_decoded(part.encoding, part.meta, meta_)) return {};
  MetaReader reader(meta_);
  transfer_meta(reader, messages, {});
  const auto has_envelope = [&](const Record& record) { return record.envelope < messages.envelopes.size(); };
  if (!reader.read_exactly() || !std::ranges::all_of(messages.records, has_envelope)) return {};
  return messages;
}

std::string_view PartCodec::compress(std::string_view plain, std::string& buffer) {
  // Grown but not refilled for each use, and given back after an unusually large message.
  const auto bound = ZSTD_compressBound(plain.size());
  if (buffer.size() < bound || buffer.size() > bound + 4 * MiB) std::string(bound, '\0').swap(buffer);
  const auto size = ZSTD_compress2(compressor_.get(), buffer.data(), buffer.size(), plain.data(), plain.size());
  invariant(ZSTD_isError(size) == 0, "zstd can compress into a buffer of its own bound");
  return {buffer.data(), size};
}

bool PartCodec::append_decoded(Encoding encoding, std::string_view stored, std::string& out) {
  if (encoding == Encoding::plain) {
    out += stored;
    return true;
  }
  const auto size = ZSTD_getFrameContentSize(stored.data(), stored.size());
  if (encoding != Encoding::zstd || size > 1 * GiB) return false;
  const auto start = out.size();
  out.resize(start + size);
  return ZSTD_decompressDCtx(decompressor_.get(), out.data() + start, size, stored.data(), stored.size()) == size;
}

}  // namespace outbox::store
