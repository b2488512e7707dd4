#pragma once

#include <fmt/format.h>

#include "app/commands/operate.hpp"

// How commands print what the agent answered.
namespace outbox::app {

void print_json_line(std::string_view valid_json);
// Throws if the output has nowhere to go.
void flush_output();

void print(const Operation& operation, const std::string& reply, const auto& for_people) {
  if (operation.as_json) return print_json_line(reply);
  for_people(Value(reply));
}

std::string count_of(Value number);
// "1 message", "2,000 messages".
std::string count_of(Value number, std::string_view noun);
std::string count_of(double number, std::string_view noun);
std::string size_of(Value bytes);
std::string duration_of(Value seconds);

// A command to suggest, in backquotes, with the flags that lead it to the same agent.
std::string suggest(const Operation& operation, std::string_view arguments);

}  // namespace outbox::app
