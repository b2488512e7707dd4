#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include "loadgen/text.hpp"
#include "queue.hpp"

namespace pull {
namespace {

void append_header(char type, std::size_t count, std::string& out) {
  const fmt::format_int digits(count);
  out.append(1, type).append(digits.data(), digits.size()).append("\r\n");
}

void append_command(const std::vector<std::string_view>& words, std::string& out) {
  append_header('*', words.size(), out);
  for (const std::string_view word : words) {
    append_header('$', word.size(), out);
    out.append(word).append("\r\n");
  }
}

class RedisQueue final : public Queue {
 public:
  void append_claim(std::uint64_t count, std::size_t worker, std::string& out) override {
    append_command({"XREADGROUP", "GROUP", "workers", std::to_string(worker), "COUNT", std::to_string(count), "STREAMS",
                    "readings", ">"},
                   out);
  }

  std::optional<Reply> read_claim(std::string_view input, std::string& out) override {
    auto reply = read(input);
    if (!reply) return reply;
    words_ = {"XACK", "readings", "workers"};
    // After the stream's name, each entry is an id, a field's name and the payload.
    for (std::size_t id = 1; id + 2 < leaves_.size(); id += 3) {
      words_.push_back(leaves_[id]);
      ++reply->messages;
      reply->payload_bytes += leaves_[id + 2].size();
    }
    append_command(words_, out);
    return reply;
  }

  std::optional<Reply> read_settlement(std::string_view input) override {
    auto reply = read(input);
    if (reply) reply->messages = loadgen::parse_integer<std::uint64_t>(leaves_.at(0)).value_or(0);
    return reply;
  }

 private:
  /// Flattens one reply's strings and integers into `leaves_`.
  std::optional<Reply> read(std::string_view input) {
    leaves_.clear();
    std::string_view rest = input;
    for (std::size_t awaited = 1; awaited > 0; --awaited) {
      const auto line = loadgen::take_line(rest);
      if (!line) return std::nullopt;
      if (line->starts_with('-')) throw std::runtime_error("Redis answered " + loadgen::excerpt(*line));
      const std::size_t count = loadgen::parse_integer<std::size_t>(line->substr(1)).value_or(0);  // Nil is -1.
      if (line->starts_with('*')) {
        awaited += count;
      } else if (line->starts_with('$')) {
        if (rest.size() < count + 2) return std::nullopt;
        leaves_.push_back(rest.substr(0, count));
        rest.remove_prefix(count + 2);
      } else {
        leaves_.push_back(line->substr(1));
      }
    }
    return Reply{.size = input.size() - rest.size()};
  }

  std::vector<std::string_view> leaves_;
  std::vector<std::string_view> words_;
};

}  // namespace

std::unique_ptr<Queue> make_redis_queue() { return std::make_unique<RedisQueue>(); }

}  // namespace pull
