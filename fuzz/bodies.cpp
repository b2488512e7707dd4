// Request bodies. The input is three digits, for the format, the topic and the compression, and then the body.
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "core/json/validate.hpp"
#include "core/text.hpp"
#include "fuzz/request.hpp"
#include "fuzz/target.hpp"

namespace outbox::fuzz {
namespace {

enum class Format { json, elements, lines, opaque };
enum class Compression { gzip, zlib, bare_deflate, zstd };

std::string compress(Compression compression, std::string_view plain) {
  std::string packed(2 * plain.size() + 128, '\0');
  if (compression == Compression::zstd) {
    packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
    return packed;
  }
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(plain.data()),
                  .avail_in = static_cast<uInt>(plain.size()),
                  .next_out = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_out = static_cast<uInt>(packed.size())};
  const int window = compression == Compression::gzip ? 9 + 16 : compression == Compression::zlib ? 9 : -9;
  deflateInit2(&stream, 1, Z_DEFLATED, window, 1, Z_DEFAULT_STRATEGY);
  invariant(deflate(&stream, Z_FINISH) == Z_STREAM_END, "zlib compresses");
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

Outcome parse_with(Request request, std::string body) {
  request.body = std::move(body);
  return parse(request);
}

void check_compressed(Request request, Compression compression, const Outcome& plain) {
  const std::string body = request.body;
  request.headers.emplace_back("Content-Encoding", compression == Compression::gzip   ? "gzip"
                                                   : compression == Compression::zstd ? "zstd"
                                                                                      : "deflate");
  parse(request);  // the input itself as the compressed stream

  std::string packed = compress(compression, body.substr(0, body.size() / 2));
  packed += compress(compression, body.substr(body.size() / 2));
  invariant(same(plain, parse_with(request, packed)), "compression in two members changes nothing");
  packed.pop_back();
  const auto cut = parse_with(request, packed);
  invariant(cut.refusal && cut.refusal->code == Code::invalid_encoding, "a cut stream is refused");
}

void check_lines(const Request& request, const Outcome& outcome) {
  std::string untidy = "\r\n \n";
  std::vector<std::string_view> lines;
  for (std::string_view rest = request.body; !rest.empty();) {
    const auto line = take_until(rest, '\n');
    untidy.append(line).append("\r\n\n");
    if (const auto text = trim(without_byte_order_mark(line)); !text.empty()) lines.push_back(text);
  }
  invariant(same(outcome, parse_with(request, untidy)), "CRLF and blank lines change nothing");
  if (!outcome.append) return;
  const Messages& messages = outcome.append->messages;
  invariant(messages.size() == lines.size(), "each line is a message");
  for (std::size_t i = 0; i < lines.size(); ++i) invariant(trim(messages.payload(i)) == lines[i], "a line is kept");
}

void check_elements(std::string_view array, const Messages& messages) {
  const auto unspaced = [](std::string text) {
    std::erase_if(text, is_space);
    return text;
  };
  std::string joined;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    invariant(array.find(messages.payload(i)) != std::string_view::npos, "an element keeps its bytes");
    joined.append(i == 0 ? "[" : ",").append(messages.payload(i));
  }
  invariant(unspaced(joined + ']') == unspaced(std::string(array)), "the elements make up the array");
}

void check_keys(const store::Append& append) {
  const Messages& messages = append.messages;
  invariant(append.dedupe_keys.size() == messages.size(), "each message has a dedupe key");
  for (std::size_t i = 0; i < messages.size(); ++i) {
    std::string scratch;
    const auto id = json::child(trim(without_byte_order_mark(messages.payload(i))), "id");
    invariant(id && json::text_of(*id, scratch) == messages.ordering_key(i), "the ordering key is the field");
    invariant(append.dedupe_keys[i] != append.dedupe_keys[0] || json::is_object(*id) || json::is_array(*id) ||
                  messages.ordering_key(i) == messages.ordering_key(0),
              "different ids are not duplicates");
  }
}

}  // namespace

void try_input(std::string_view input) {
  constexpr std::array types{"application/json", "application/json", "application/x-ndjson", "text/plain"};
  constexpr std::array<std::string_view, 3> topics{"plain", "keyed", "content"};
  const auto format = static_cast<Format>(take_choice(input, types.size()));
  const auto topic = topics[take_choice(input, topics.size())];
  const auto compression = static_cast<Compression>(take_choice(input, 4));
  // Padded with blank lines, it must still be within the limit of a request.
  const auto body = input.substr(0, 4 * KiB);
  const Request request{"/ingest/" + std::string(topic) + (format == Format::elements ? "?split=true" : ""),
                        {{"Content-Type", types[static_cast<std::size_t>(format)]}, {"Idempotency-Key", "k"}},
                        std::string(body)};

  const Outcome outcome = parse(request);
  check_compressed(request, compression, outcome);
  if (format == Format::lines) check_lines(request, outcome);
  const auto text = without_byte_order_mark(body);
  if (format != Format::opaque && text.size() == body.size())
    invariant(same(outcome, parse_with(request, "\xEF\xBB\xBF" + request.body)), "a byte-order mark changes nothing");
  if (outcome.refusal) {
    invariant(format != Format::json || outcome.refusal->code != Code::invalid_json || json::scan(text),
              "valid JSON is not called invalid");
    return;
  }

  const Messages& messages = outcome.append->messages;
  if (format == Format::elements && json::is_array(trim(text))) {
    check_elements(text, messages);
  } else if (format != Format::lines) {
    invariant(messages.size() == 1 && messages.payload(0) == (format == Format::opaque ? body : text),
              "the body is the payload");
  }
  if (topic == "keyed") check_keys(*outcome.append);
}

}  // namespace outbox::fuzz
