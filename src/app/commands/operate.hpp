#pragma once

#include "app/commands/remote.hpp"

// The commands that are thin clients of the admin API.
namespace outbox::app {

// What the command line gave. Each command reads what concerns it.
struct Operation {
  Target target;
  bool as_json = false;
  std::string sink;
  std::vector<std::string> ids;
  std::string state, dead_class, topic, since, cursor;
  std::size_t limit = 50;
  bool all = false;
};

void print_status(const Operation& operation);
void show_message(const Operation& operation);
void list_waiting(const Operation& operation);
// `action` is "pause", "resume" or "retry-now".
void control_sink(const Operation& operation, const std::string& action);

void list_dead(const Operation& operation);
void export_dead(const Operation& operation);
void requeue_dead(const Operation& operation);
void delete_dead(const Operation& operation);

}  // namespace outbox::app
