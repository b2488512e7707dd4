#pragma once

#include <chrono>
#include <thread>

namespace outbox::test {

// How long any one wait may take. Only a failing test ever uses it up.
inline constexpr std::chrono::seconds patience(60);

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

// Polls until `condition` holds. False if it still does not after `patience`.
[[nodiscard]] bool eventually(const auto& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace outbox::test
