#include <csignal>

#include <CLI/CLI.hpp>

#include "app/commands/check.hpp"
#include "app/commands/export.hpp"
#include "app/commands/operate.hpp"
#include "app/commands/send.hpp"
#include "app/commands/serve.hpp"
#include "app/flags.hpp"
#include "app/parsing.hpp"

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// jemalloc's settings. Bodies and segments come and go by the hundred a second, so freed pages are soon reused, and
// what is not should go back to the system quickly, even when idle, and with its address space, which `ulimit` counts.
extern "C" {
const char* malloc_conf = "dirty_decay_ms:1000,retain:false,background_thread:true,max_background_threads:1";
}
#endif

namespace outbox::app {
namespace {

struct Help {
  std::string name, summary;
  std::vector<std::string> examples;  // what follows "outboxd"
};

// Every command, with its help, its own flags and the function that it runs.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "outboxd " OUTBOXD_VERSION);
    app_.require_subcommand(1);
    app_.footer(
        "Example:\n  outboxd serve --to https://example.com/hook\n"
        "  curl -H 'Content-Type: application/json' -d '{\"hello\":1}' http://127.0.0.1:3000/ingest\n\n"
        "Run `outboxd COMMAND --help` for a command's options.");
    add_running();
    add_send();
    add_inspection();
    add_control();
    add_dead_letters();
    add_backlog_changes();
    add_upkeep();
  }

  int run(int argc, char** argv) { return parse_and_run(app_, argc, argv); }

 private:
  // A command is listed under the heading that was set last.
  CLI::App& add_command(CLI::App& parent, const Help& help) const {
    std::string footer = help.examples.size() == 1 ? "Example:" : "Examples:";
    for (const auto& example : help.examples) footer += "\n  outboxd " + example;
    return *parent.add_subcommand(help.name, help.summary)->group(heading_)->footer(footer);
  }

  void add_running() {
    heading_ = "Running";
    CLI::App& serving = add_command(
        app_, {"serve", "Run the agent", {"serve --to https://example.com/hook", "serve --config outboxd.toml"}});
    serving.footer("Tokens come from the file, or from OUTBOXD_INGEST_TOKEN and OUTBOXD_ADMIN_TOKEN.\n\n" +
                   serving.get_footer());
    add_settings(*serving.callback([this] { serve(overrides_); }), overrides_);
    CLI::App& checking =
        add_command(app_, {"check", "Validate a configuration", {"check --config outboxd.toml --probe"}});
    add_settings(*checking.callback([this] { check(overrides_, probes_, operation_.as_json); }), overrides_);
    checking.add_flag("--probe", probes_, "Also try each sink's connection, without sending a message");
    checking.add_flag("--json", operation_.as_json, "Print the result as JSON");
    add_operation(app_, {"reload", "Apply a changed configuration; a broken one changes nothing", {"reload"}}, reload);
    CLI::App& draining = add_operation(app_,
                                       {"drain",
                                        "Stop accepting, and wait until all is delivered",
                                        {"drain --timeout 1h && systemctl stop outboxd", "drain --undo"}},
                                       drain);
    add_duration(draining, "--timeout", operation_.timeout, "How long to wait (default 10m)");
    draining.add_flag("--undo", operation_.undo, "Accept messages again");
  }

  void add_send() {
    CLI::App& command = add_command(app_, {"send",
                                           "Load JSON Lines into a running agent",
                                           {"send --topic readings readings.jsonl", "send - < rescued.jsonl"}});
    command.callback([this] { send(sending_); });
    command.add_option("file", sending_.file, "The file, or - for standard input")->required();
    command.add_option("--topic", sending_.topic, "The messages' topic")->capture_default_str();
    command.add_option("--retry-for", sending_.retry_for, "How long to keep trying while the agent is away")
        ->capture_default_str();
    command.add_flag("--json", sending_.as_json, "Print the result as JSON");
    add_location(command, sending_.target.config_file, sending_.target.data_dir);
    command
        .add_option("--url", sending_.target.url,
                    "The ingest listener, instead of finding it through the data directory")
        ->group(finding_heading);
    command
        .add_option("--token", sending_.target.token, "An ingest token (default: OUTBOXD_INGEST_TOKEN, or the file's)")
        ->group(finding_heading);
    add_certificates(command, sending_.target);
  }

  using Action = std::function<void(const Operation&)>;

  CLI::App& add_operation(CLI::App& parent, const Help& help, const Action& action) {
    CLI::App& command = *add_command(parent, help).callback([this, action] { action(operation_); });
    command.add_flag("--json", operation_.as_json, "Print the API's JSON");
    Target& target = operation_.target;
    add_location(command, target.config_file, target.data_dir);
    command.add_option("--url", target.url, "The admin listener, instead of finding it through the data directory")
        ->envname("OUTBOXD_URL")
        ->group(finding_heading);
    command.add_option("--token", target.token, "The admin token")->envname("OUTBOXD_TOKEN")->group(finding_heading);
    add_certificates(command, target);
    return command;
  }

  CLI::App& add_on_sink(CLI::App& parent, const Help& help, const Action& action) {
    CLI::App& command = add_operation(parent, help, action);
    command.add_option("sink", operation_.sink, "The sink's name")->required();
    return command;
  }

  void add_inspection() {
    heading_ = "Looking";
    CLI::App& status = add_operation(app_,
                                     {"status",
                                      "Show the storage and each sink, and why one is stuck",
                                      {"status --watch", "status --json | jq .sinks"}},
                                     print_status);
    status.add_flag("-w,--watch", operation_.watch, "Keep showing it, with rates, until interrupted");
    add_duration(status, "--interval", operation_.interval, "How often to refresh (default 1s)");
    add_operation(app_, {"page", "Print a link to the status page that signs in", {"page | xargs xdg-open"}},
                  print_page_link);
    add_operation(
        app_, {"health", "Exit with 0 if the agent answers; needs no token", {"health --data-dir /var/lib/outboxd"}},
        check_health);
    CLI::App& list = add_on_sink(app_, {"list", "List what waits for a sink, and why", {"list cloud --state retrying"}},
                                 list_waiting);
    add_paging(list, operation_);
    list.add_option("--state", operation_.state, "Only pending, leased or retrying ones");
    list.add_option("--topic", operation_.topic, "Only this topic");
    add_operation(
        app_,
        {"show", "Show one message and how it stands with each sink", {"show 8bc84140-76f4-896b-a800-000000000000"}},
        show_message)
        .add_option("id", operation_.ids, "The message's id")
        ->required()
        ->expected(1);
  }

  void add_control() {
    heading_ = "Steering delivery";
    const auto add = [this](const std::string& name, const std::string& summary) {
      add_on_sink(app_, {name, summary, {name + " cloud"}},
                  [name](const Operation& operation) { control_sink(operation, name); });
    };
    add("pause", "Stop delivering to a sink; its messages wait");
    add("resume", "Deliver to a paused sink again, at once");
    add("retry-now", "End a sink's backoffs and close its circuit");
  }

  void add_dead_letters() {
    CLI::App& dead = *add_command(app_, {"dead",
                                         "List, requeue, delete or export dead letters",
                                         {"dead list cloud", "dead requeue cloud --all"}})
                          .require_subcommand(1);
    CLI::App& list = add_on_sink(
        dead, {"list", "List a sink's dead letters", {"dead list cloud --class rejected --since 2h"}}, list_dead);
    CLI::App& exporting = add_on_sink(
        dead, {"export", "Print dead letters, with their payloads, as JSON Lines", {"dead export cloud > dead.jsonl"}},
        export_dead);
    CLI::App& requeue = add_on_sink(dead,
                                    {"requeue",
                                     "Try dead letters again",
                                     {"dead requeue cloud --all", "dead requeue cloud --topic readings --since 2h"}},
                                    requeue_dead);
    for (CLI::App* command : {&list, &exporting, &requeue}) add_dead_filters(*command, operation_);
    add_paging(list, operation_);
    requeue.add_option("ids", operation_.ids, "Exactly these");
    requeue.add_flag("--all", operation_.all, "Every one");
    add_on_sink(dead,
                {"delete", "Delete dead letters for good", {"dead delete cloud 8bc84140-76f4-896b-a800-000000000000"}},
                delete_dead)
        .add_option("ids", operation_.ids, "Exactly these")
        ->required();
  }

  void add_backlog_changes() {
    CLI::App& replaying = add_on_sink(
        app_,
        {"replay",
         "Send delivered messages to a sink again",
         {"replay cloud --since 2h", "replay cloud --since 2026-07-28T12:00:00Z --until 2026-07-28T13:00:00Z"}},
        replay);
    replaying.add_option("--since", operation_.since, "Those received since a time, or a duration ago")->required();
    replaying.add_option("--until", operation_.until, "And until a time, or a duration ago (default: now)");
    replaying.add_option("--topic", operation_.topic, "Only this topic");
    add_on_sink(app_, {"move", "Hand a sink's backlog and dead letters to another", {"move old --to cloud"}},
                move_backlog)
        .add_option("to,--to", operation_.to_sink, "The sink that takes them")
        ->required();
    add_on_sink(app_, {"discard", "Drop the backlog of a sink that is no longer configured", {"discard old"}},
                discard_backlog)
        .add_flag("-y,--yes", operation_.confirmed, "Do not ask, even on a terminal");
  }

  void add_upkeep() {
    heading_ = "Looking after the store";
    add_operation(app_, {"purge", "Remove delivered messages now", {"purge --older-than 1h"}}, purge)
        .add_option("--older-than", operation_.older_than, "Only those delivered this long ago (default: all)")
        ->type_name("DURATION");
    add_operation(app_, {"maintain", "Checkpoint the write-ahead log", {"maintain --vacuum"}}, maintain)
        .add_flag("--vacuum", operation_.vacuum, "Also give free pages back to the filesystem");
    add_operation(app_, {"verify", "Check every page, message and counter; exit with 1 on damage", {"verify"}}, verify);
    add_operation(app_, {"backup", "Copy the store while the agent runs", {"backup /var/backups/outbox.db"}}, back_up)
        .add_option("path,--path", operation_.path, "A new file on the agent's machine")
        ->required();
    CLI::App& exporting =
        add_command(app_, {"export",
                           "Print the undelivered messages of a stopped agent; `send` loads them again",
                           {"export --data-dir /var/lib/outboxd > rescued.jsonl"}});
    add_location(*exporting.callback([this] { export_messages(operation_.target); }), operation_.target.config_file,
                 operation_.target.data_dir);
    exporting.add_flag("--json", operation_.as_json, "Changes nothing: the output is always JSON Lines");
  }

  CLI::App app_{"outboxd stores messages durably and delivers them through outages, crashes and power cuts.",
                "outboxd"};
  std::string heading_;
  Overrides overrides_;
  bool probes_ = false;
  Operation operation_;
  SendOptions sending_;
};

}  // namespace
}  // namespace outbox::app

int main(int argc, char** argv) {
  // Both become errors from the call that caused them, which say more than a death by signal.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return outbox::app::CommandLine().run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "outboxd: %s\n", error.what());
    return dynamic_cast<const outbox::app::UsageError*>(&error) ? 2 : 1;
  }
}
