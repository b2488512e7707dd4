#include "loadgen/events.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <stdexcept>

#include "loadgen/random.hpp"

namespace loadgen {
namespace {

constexpr std::size_t trace_size = 32;
constexpr std::string_view trace_field = R"("trace":"________________________________")";
constexpr std::string_view note_opening = R"(,"note":")";
constexpr std::uint64_t events_per_fault = 16;

/// Every two-digit number of the base, in order.
template <std::size_t base>
constexpr auto digit_pairs = [] {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<char, 2 * base * base> pairs{};
  for (std::size_t value = 0; value < base * base; ++value) {
    pairs[2 * value] = digits[value / base];
    pairs[2 * value + 1] = digits[value % base];
  }
  return pairs;
}();

constexpr std::string_view numbers(std::size_t first, std::size_t last) {
  return {&digit_pairs<10>[2 * first], 2 * (last - first + 1)};
}

struct Placeholder {
  std::string_view mark;
  std::string_view choices;
};

constexpr std::array<Placeholder, 8> placeholders{{
    {"##", numbers(0, 99)},
    {"@@", numbers(10, 99)},
    {"DD", numbers(10, 59)},  // With two more digits, 5,000 devices.
    {"HH", numbers(0, 23)},
    {"MM", numbers(0, 59)},
    {"#.", "0.1.2.3.4.5.6.7.8.9."},
    {".#", ".0.1.2.3.4.5.6.7.8.9"},
    {"??", "eawe"},
}};

/// A faulty pump draws less power, which makes room for the longer `false`.
std::vector<std::string_view> reading_fields(bool pump_ok) {
  return {R"("device_id":"pump-DD##")",
          R"("observed_at":"2026-07-28THH:MM:MM.###Z")",
          trace_field,
          R"("site":"??st")",
          R"("pressure_kpa":@@#.##)",
          R"("flow_lpm":@@#.#)",
          R"("motor_c":@@.#)",
          R"("vibration_mm_s":#.###)",
          pump_ok ? R"("power_w":@@##)" : R"("power_w":@@@)",
          R"("rssi_dbm":-@@)",
          pump_ok ? R"("ok":true)" : R"("ok":false)"};
}

/// The trace and as many other fields as fit in `size`, without the closing brace.
std::string open_reading(std::size_t size, bool pump_ok) {
  std::size_t room = size - EventShape::size_min;
  std::string text;
  for (const std::string_view field : reading_fields(pump_ok)) {
    if (field != trace_field) {
      if (field.size() >= room) continue;
      room -= field.size() + 1;
    }
    text += text.empty() ? '{' : ',';
    text += field;
  }
  return text;
}

void write_hex(std::uint64_t value, char* out) {
  for (int shift = 56; shift >= 0; shift -= 8, out += 2) {
    std::memcpy(out, &digit_pairs<16>[2 * ((value >> shift) & 0xff)], 2);
  }
}

/// Eight bytes of filler. Words compress about as well as the readings do.
std::uint64_t draw_filler(PayloadKind kind, Random& random) {
  static constexpr std::string_view words =
      "bearing chamber circuit coolant current cycling damping density drained exhaust failure filters fitting "
      "flowing gaskets gearbox housing inspect leakage loading machine monitor nominal nozzles outflow pistons "
      "priming reading running sealing sensors voltage ";
  std::uint64_t bytes = random.next();
  if (kind == PayloadKind::json) std::memcpy(&bytes, &words[8 * (bytes % (words.size() / 8))], 8);
  return bytes;
}

void write_filler(PayloadKind kind, Random& random, char* out, std::size_t size) {
  for (; size >= 8; size -= 8, out += 8) {
    const std::uint64_t bytes = draw_filler(kind, random);
    std::memcpy(out, &bytes, 8);
  }
  if (size == 0) return;
  const std::uint64_t bytes = draw_filler(kind, random);
  std::memcpy(out, &bytes, size);
}

}  // namespace

EventSource::EventSource(std::uint64_t seed, EventShape shape)
    : shape_(shape),
      number_key_(Random(seed).next()),
      check_key_(Random(number_key_).next()),
      healthy_(lay_out(shape, true)),
      faulty_(lay_out(shape, false)) {}

EventSource::Layout EventSource::lay_out(EventShape shape, bool pump_ok) {
  if (shape.size < EventShape::size_min) throw std::invalid_argument("an event this small cannot hold its trace");
  if (shape.kind == PayloadKind::random) {
    return {.text = std::string(shape.size, ' '), .filler_offset = trace_size, .filler_size = shape.size - trace_size};
  }

  Layout layout{.text = open_reading(shape.size, pump_ok)};
  std::string& text = layout.text;
  layout.trace_offset = text.find(trace_field) + trace_field.find('_');
  // Marks may overlap, which is how an odd number of digits is covered.
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    const auto* found = std::ranges::find(placeholders, std::string_view(text).substr(offset, 2), &Placeholder::mark);
    if (found != placeholders.end()) layout.slots.push_back({offset, found->choices});
  }

  const bool note_fits = text.size() + note_opening.size() + 2 <= shape.size;
  if (note_fits) {
    text += note_opening;
    layout.filler_offset = text.size();
    layout.filler_size = shape.size - text.size() - 2;
    text.append(layout.filler_size, ' ') += '"';
  }
  text.resize(shape.size - 1, ' ');
  text += '}';
  return layout;
}

void EventSource::append(std::uint64_t number, std::string& out) const {
  Random random(scramble(number - check_key_));
  const Layout& layout = random.next() % events_per_fault == 0 ? faulty_ : healthy_;
  out += layout.text;
  char* const event = &out[out.size() - shape_.size];

  write_trace(number, event + layout.trace_offset);
  // One draw serves every slot: a multiplicative step is cheaper than a fresh one, and its high bits are as good.
  std::uint64_t state = random.next() | 1;
  for (const Slot& slot : layout.slots) {
    state *= 0xf1357aea2e62a9c5;
    const std::size_t choice = ((state >> 32) * (slot.choices.size() / 2)) >> 32;
    std::memcpy(event + slot.offset, &slot.choices[2 * choice], 2);
  }
  write_filler(shape_.kind, random, event + layout.filler_offset, layout.filler_size);
}

void EventSource::append_trace(std::uint64_t number, std::string& out) const {
  out.append(trace_size, ' ');
  write_trace(number, &out[out.size() - trace_size]);
}

// The first half hides the number and the second vouches for it. Both look random, as a real trace does to zstd.
void EventSource::write_trace(std::uint64_t number, char* out) const {
  write_hex(scramble(number + number_key_), out);
  write_hex(scramble(number + check_key_), out + trace_size / 2);
}

std::optional<std::uint64_t> EventSource::identify(std::string_view payload) const {
  if (payload.size() < healthy_.trace_offset + trace_size) return std::nullopt;
  const char* const trace = &payload[healthy_.trace_offset];

  std::uint64_t hidden = 0;
  std::from_chars(trace, trace + trace_size / 2, hidden, 16);
  const std::uint64_t number = unscramble(hidden) - number_key_;

  std::array<char, trace_size> expected{};
  write_trace(number, expected.data());
  if (std::memcmp(expected.data(), trace, trace_size) != 0) return std::nullopt;
  return number;
}

}  // namespace loadgen
