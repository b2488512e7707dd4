#include "app/commands/operate.hpp"

#include "app/commands/table.hpp"
#include "app/config/config.hpp"
#include "core/json/writer.hpp"
#include "http/percent.hpp"

namespace outbox::app {
namespace {

using Rows = std::vector<std::vector<std::string>>;

Remote admin_of(const Operation& operation) { return {operation.target, Remote::Listener::admin}; }

std::string sink_path(const Operation& operation, std::string_view rest) {
  return fmt::format("/v1/sinks/{}/{}", http::percent_encode(operation.sink), rest);
}

// The API ignores parameters that are empty.
std::string page_path(const Operation& operation, std::string_view list) {
  const auto encode = [](const std::string& value) { return http::percent_encode(value); };
  return sink_path(
      operation, fmt::format("{}?state={}&class={}&topic={}&since={}&cursor={}&limit={}", list, encode(operation.state),
                             encode(operation.dead_class), encode(operation.topic), encode(operation.since),
                             encode(operation.cursor), operation.limit));
}

// Valid JSON has line breaks only as spacing.
void print_json_line(std::string_view valid_json) {
  std::string line(valid_json);
  std::erase_if(line, [](char c) { return c == '\n' || c == '\r'; });
  fmt::print("{}\n", line);
}

void print(const Operation& operation, const std::string& reply, const auto& for_people) {
  if (operation.as_json) return print_json_line(reply);
  for_people(Value(reply));
}

std::string count_of(Value value) { return with_separators(static_cast<std::uint64_t>(value.number())); }
std::string size_of(Value value) { return format_size(static_cast<std::uint64_t>(value.number())); }
std::string duration_of(Value seconds) {
  return format_duration(Duration(static_cast<Duration::rep>(seconds.number() * 1e6)));
}

void print_sink_notes(const std::string& name, Value sink) {
  const auto state = sink["state"].text();
  if (state == "orphaned")
    fmt::print("{}: has messages but no configuration; configure a sink of this name to deliver them\n", name);
  if (state == "paused") fmt::print("{0}: paused; `outboxd resume {0}` starts it again\n", name);
  if (sink["failures_in_a_row"].number() > 0 || sink["retrying"].number() > 0) {
    const auto next =
        sink["backoff_seconds"].number() > 0 ? "; next attempt in " + duration_of(sink["backoff_seconds"]) : "";
    fmt::print("{}: last error at {}: {}{}\n", name, sink["last_failure"].text(), sink["last_error"].text(300), next);
  }
  if (sink["dead"].number() > 0) {
    const auto blocked = sink["blocked_keys"].number() > 0
                             ? fmt::format(", blocking {} ordering key(s)", count_of(sink["blocked_keys"]))
                             : "";
    fmt::print("{0}: {1} dead letter(s){2}; see `outboxd dead list {0}`\n", name, count_of(sink["dead"]), blocked);
  }
}

// `columns` pairs each heading with the member that it shows.
void print_page(Value page, std::string_view if_empty,
                const std::vector<std::pair<std::string, std::string>>& columns) {
  Rows rows(1);
  for (const auto& column : columns) rows.front().push_back(column.first);
  for (const auto& message : page["messages"].children()) {
    auto& row = rows.emplace_back();
    for (const auto& column : columns) row.push_back(message.second[column.second].text(100));
  }
  if (rows.size() == 1) return fmt::print("{}\n", if_empty);
  print_table(rows);
  if (page["next_cursor"]) fmt::print("\nThere may be more: add --cursor {}\n", page["next_cursor"].text());
}

void change_dead(const Operation& operation, std::string_view action, std::string_view counted) {
  std::string body;
  json::Writer json(body);
  json.begin_object();
  if (!operation.ids.empty()) {
    json.key("ids").begin_array();
    for (const auto& id : operation.ids) json.value(id);
    json.end_array();
  }
  if (operation.all) json.member("all", true);
  if (!operation.dead_class.empty()) json.member("class", operation.dead_class);
  if (!operation.topic.empty()) json.member("topic", operation.topic);
  if (!operation.since.empty()) json.member("since", operation.since);
  json.end_object();

  const auto reply = admin_of(operation).post(sink_path(operation, fmt::format("dead/{}", action)), body);
  print(operation, reply, [&](Value change) {
    fmt::print("{} {}\n", count_of(change[counted]), counted);
    if (change["corrupt_skipped"].number() > 0)
      fmt::print("{} skipped, as they are corrupt\n", count_of(change["corrupt_skipped"]));
  });
  std::vector<std::string> missing;
  for (const auto& id : Value(reply)["missing"].children()) missing.push_back(id.second.text());
  if (!missing.empty())
    throw std::runtime_error(
        fmt::format("not among the dead letters of {}: {}", operation.sink, fmt::join(missing, ", ")));
}

}  // namespace

void print_status(const Operation& operation) {
  print(operation, admin_of(operation).get("/v1/status"), [](Value status) {
    const Value storage = status["storage"];
    fmt::print("storage: {}, {} used, {} free on disk\n\n", storage[storage["error"] ? "error" : "state"].text(),
               size_of(storage["used_bytes"]), size_of(storage["free_disk_bytes"]));
    Rows rows{{"SINK", "STATE", "PENDING", "LEASED", "RETRYING", "DEAD", "DELIVERED", "BACKLOG", "OLDEST"}};
    const auto sinks = status["sinks"].children();
    for (const auto& [name, sink] : sinks) {
      rows.push_back({name, sink["state"].text(), count_of(sink["pending"]), count_of(sink["leased"]),
                      count_of(sink["retrying"]), count_of(sink["dead"]), count_of(sink["delivered"]),
                      size_of(sink["pending_bytes"]),
                      sink["oldest_age_seconds"].number() > 0 ? duration_of(sink["oldest_age_seconds"]) : "-"});
    }
    print_table(rows);
    for (const auto& [name, sink] : sinks) print_sink_notes(name, sink);
  });
}

void show_message(const Operation& operation) {
  print(operation, admin_of(operation).get("/v1/messages/" + http::percent_encode(operation.ids.front())),
        [](Value message) {
          Rows fields;
          for (const auto& [name, value] : message.children()) {
            if (name != "sinks") fields.push_back({name, value.text(4 * KiB)});
          }
          print_table(fields);
          Rows rows{{"SINK", "STATE", "ATTEMPTS", "WHY", "LAST ERROR"}};
          for (const auto& [name, sink] : message["sinks"].children()) {
            rows.push_back({name, sink["state"].text(), sink["attempts"].text(),
                            sink[sink["class"] ? "class" : "waiting_for"].text(), sink["last_error"].text()});
          }
          fmt::print("\n");
          print_table(rows);
        });
}

void list_waiting(const Operation& operation) {
  print(operation, admin_of(operation).get(page_path(operation, "messages")), [](Value page) {
    print_page(page, "Nothing is waiting.",
               {{"ID", "id"},
                {"TOPIC", "topic"},
                {"RECEIVED", "received_at"},
                {"STATE", "state"},
                {"WAITING FOR", "waiting_for"},
                {"ATTEMPTS", "attempts"},
                {"LAST ERROR", "last_error"}});
  });
}

void control_sink(const Operation& operation, const std::string& action) {
  print(operation, admin_of(operation).post(sink_path(operation, action)),
        [](Value reply) { fmt::print("{}: {}\n", reply["sink"].text(), reply["status"].text()); });
}

void list_dead(const Operation& operation) {
  print(operation, admin_of(operation).get(page_path(operation, "dead")), [](Value page) {
    print_page(page, "There are no such dead letters.",
               {{"ID", "id"},
                {"TOPIC", "topic"},
                {"DIED", "died_at"},
                {"CLASS", "class"},
                {"ATTEMPTS", "attempts"},
                {"ERROR", "error"}});
  });
}

void export_dead(const Operation& operation) {
  Remote admin = admin_of(operation);
  Operation paging = operation;
  paging.limit = 10'000;
  do {
    const auto page = admin.get(page_path(paging, "dead"));
    for (const auto& message : Value(page)["messages"].children()) print_json_line(message.second.json());
    paging.cursor = Value(page)["next_cursor"].text();
  } while (!paging.cursor.empty());
}

void requeue_dead(const Operation& operation) {
  const bool by_filter =
      operation.all || !operation.dead_class.empty() || !operation.topic.empty() || !operation.since.empty();
  if (operation.ids.empty() != by_filter)
    throw UsageError("give either ids, or --all, or any of --class, --topic and --since");
  change_dead(operation, "requeue", "requeued");
}

void delete_dead(const Operation& operation) { change_dead(operation, "delete", "deleted"); }

}  // namespace outbox::app
