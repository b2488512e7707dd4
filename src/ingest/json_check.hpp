#pragma once

#include <string_view>

#include "core/refusal.hpp"

namespace outbox::ingest {

// Refuses invalid JSON, saying where it goes wrong. `wrapping` is how many levels lie around the payloads.
void check_json(std::string_view padded_text, std::size_t wrapping = 0, bool is_batch = false);
// The same for one line of JSON Lines.
void check_json_line(std::string_view padded_text);
// Refuses `{}`, `[]` and `null`, in any spacing.
void check_not_empty(std::string_view valid_json);

// Runs `step`, adding the place in a batch to any refusal.
void at_place(std::optional<std::size_t> Refusal::* place, std::size_t number, const auto& step) {
  try {
    step();
  } catch (const Refusal& refusal) {
    Refusal placed(refusal.code,
                   (place == &Refusal::line ? "line " : "index ") + std::to_string(number) + ": " + refusal.what());
    placed.*place = number;
    throw Refusal(placed);
  }
}

}  // namespace outbox::ingest
