#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/clock.hpp"

namespace outbox {

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;
inline constexpr std::size_t GiB = 1024 * MiB;

// Digits only.
std::optional<std::uint64_t> parse_count(std::string_view text);
// "512", "64KiB", "1.5 GB": KB is 1,000 bytes and KiB 1,024.
std::optional<std::uint64_t> parse_size(std::string_view text);
// "250ms", "30s", "1h30m", "7d". Only zero goes without a unit.
std::optional<Duration> parse_duration(std::string_view text);

// The same, or a bare number of seconds.
std::optional<Duration> parse_duration_or_seconds(std::string_view text);

// Rounded, for people.
std::string format_size(std::uint64_t bytes);
std::string format_duration(Duration duration);

}  // namespace outbox
