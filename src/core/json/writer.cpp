#include "core/json/writer.hpp"

#include <algorithm>
#include <array>

namespace outbox::json {
namespace {

constexpr auto plain_characters = [] {
  std::array<bool, 256> table{};
  for (std::size_t c = 0x20; c < 0x80; ++c) table[c] = c != '"' && c != '\\';
  return table;
}();

}  // namespace

Writer& Writer::value(std::string_view text) {
  const auto is_plain = [](unsigned char c) { return plain_characters[c]; };
  return quoted([&] {
    for (;;) {
      const std::string_view plain(text.begin(), std::find_if_not(text.begin(), text.end(), is_plain));
      out_ += plain;
      text.remove_prefix(plain.size());
      if (text.empty()) return;
      const auto size = utf8_character_size(text);
      if (size != 1) {
        out_ += size == 0 ? "\uFFFD" : text.substr(0, size);
      } else if (is_control(text[0])) {
        out_ += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
      } else {
        out_ += {'\\', text[0]};
      }
      text.remove_prefix(std::max<std::size_t>(size, 1));
    }
  });
}

}  // namespace outbox::json
