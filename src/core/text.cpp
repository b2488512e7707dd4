#include "core/text.hpp"

#include <cstring>

#include <openssl/evp.h>
#include <unistd.h>

#include "core/invariant.hpp"

namespace outbox {

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = to_lower(c);
  return lower;
}

std::size_t utf8_character_size(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0xFF; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  const int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < low || byte(1) > high) return 0;
  const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (std::size_t i = 2; i < size; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return size;
}

bool is_utf8(std::string_view text) {
  while (const auto size = utf8_character_size(text)) text.remove_prefix(size);
  return text.empty();
}

std::string printable(std::string_view bytes, std::size_t size_max) {
  bytes = trim(bytes);
  std::string line;
  while (!bytes.empty() && line.size() < size_max) {
    const auto size = utf8_character_size(bytes);
    const bool c1_control = size == 2 && bytes[0] == '\xC2' && static_cast<unsigned char>(bytes[1]) < 0xA0;
    if (is_space(bytes[0])) {
      line += ' ';
    } else if (size == 0 || is_control(bytes[0]) || c1_control) {
      line += "\uFFFD";
    } else {
      line += bytes.substr(0, size);
    }
    bytes.remove_prefix(std::max<std::size_t>(size, 1));
  }
  if (!bytes.empty()) line += "…";
  return line;
}

bool is_name(std::string_view name) {
  return !name.empty() && name.size() <= 128 && std::ranges::all_of(name, [](char c) {
    return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '.' || c == '_' || c == '-';
  });
}

void append_base64(std::string& out, std::string_view bytes) {
  const auto start = out.size();
  out.resize(start + (bytes.size() + 2) / 3 * 4);
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(out.data() + start),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string padded(text.substr(0, text.find_last_not_of("= \t\r\n") + 1));
  std::erase_if(padded, is_space);
  // OpenSSL would read padding in the middle as zeros, and drop a trailing '-'.
  if (padded.size() % 4 == 1 || padded.find_first_of("=-") != std::string::npos) return std::nullopt;
  const auto size = padded.size() * 3 / 4;
  padded.resize((padded.size() + 3) / 4 * 4, '=');
  std::string bytes(padded.size() / 4 * 3, '\0');
  const int written = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                      reinterpret_cast<unsigned char*>(padded.data()), static_cast<int>(padded.size()));
  if (written != static_cast<int>(bytes.size())) return std::nullopt;
  bytes.resize(size);
  return bytes;
}

std::string random_bytes(std::size_t size) {
  std::string bytes(size, '\0');
  invariant(getentropy(bytes.data(), size) == 0, "the system has randomness");
  return bytes;
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  std::memcpy(&number, random_bytes(sizeof number).data(), sizeof number);
  return number;
}

}  // namespace outbox
