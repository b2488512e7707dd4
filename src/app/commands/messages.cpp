#include <fmt/ranges.h>

#include "app/commands/calls.hpp"
#include "app/commands/output.hpp"
#include "app/commands/table.hpp"
#include "app/config/config.hpp"
#include "core/json/writer.hpp"
#include "http/percent.hpp"

namespace outbox::app {
namespace {

// The API ignores parameters that are empty.
std::string page_path(const Operation& operation, std::string_view list) {
  const auto encode = [](const std::string& value) { return http::percent_encode(value); };
  return sink_path(
      operation, fmt::format("{}?state={}&class={}&topic={}&since={}&cursor={}&limit={}", list, encode(operation.state),
                             encode(operation.dead_class), encode(operation.topic), encode(operation.since),
                             encode(operation.cursor), operation.limit));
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
  fmt::print("{}", format_table(rows));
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

  const auto reply = run_job(operation, sink_path(operation, fmt::format("dead/{}", action)), body);
  print(operation, reply, [&](Value change) {
    fmt::print("{} {}\n", count_of(change[counted]), counted);
    if (change["corrupt_skipped"].number() > 0)
      fmt::print("{} skipped, as they are corrupt\n", count_of(change["corrupt_skipped"]));
  });
  std::vector<std::string> missing;
  for (const auto& id : Value(reply)["missing"].children()) missing.push_back(id.second.text());
  if (!missing.empty())
    throw std::runtime_error(fmt::format("not among the dead letters of {}: {}; {} lists them", operation.sink,
                                         fmt::join(missing, ", "), suggest(operation, "dead list " + operation.sink)));
}

}  // namespace

void show_message(const Operation& operation) {
  print(operation, admin_of(operation).get("/v1/messages/" + http::percent_encode(operation.ids.front())),
        [](Value message) {
          Rows fields;
          for (const auto& [name, value] : message.children()) {
            if (name != "sinks") fields.push_back({name, value.text(4 * KiB)});
          }
          fmt::print("{}", format_table(fields));
          Rows rows{{"SINK", "STATE", "ATTEMPTS", "WHY", "LAST ERROR"}};
          for (const auto& [name, sink] : message["sinks"].children()) {
            rows.push_back({name, sink["state"].text(), sink["attempts"].text(),
                            sink[sink["class"] ? "class" : "waiting_for"].text(), sink["last_error"].text()});
          }
          fmt::print("\n{}", format_table(rows));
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
