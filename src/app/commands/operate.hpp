#pragma once

#include "app/commands/remote.hpp"

// The commands that are thin clients of the admin API.
namespace outbox::app {

// What the command line gave. Each command reads what concerns it.
struct Operation {
  Target target;
  bool as_json = false;
  std::string sink, to_sink;
  std::vector<std::string> ids;
  std::string state, dead_class, topic, since, until, older_than, cursor, path;
  std::size_t limit = 50;
  Duration interval = 1s, timeout = 10min;
  bool all = false, watch = false, undo = false, vacuum = false, confirmed = false;
};

// status.cpp
void print_status(const Operation& operation);
void print_page_link(const Operation& operation);
void check_health(const Operation& operation);

// messages.cpp
void show_message(const Operation& operation);
void list_waiting(const Operation& operation);
void list_dead(const Operation& operation);
void export_dead(const Operation& operation);
void requeue_dead(const Operation& operation);
void delete_dead(const Operation& operation);

// control.cpp. `action` is "pause", "resume" or "retry-now".
void control_sink(const Operation& operation, const std::string& action);
void reload(const Operation& operation);
void drain(const Operation& operation);

// upkeep.cpp
void replay(const Operation& operation);
void move_backlog(const Operation& operation);
void discard_backlog(const Operation& operation);
void purge(const Operation& operation);
void maintain(const Operation& operation);
void verify(const Operation& operation);
void back_up(const Operation& operation);

}  // namespace outbox::app
