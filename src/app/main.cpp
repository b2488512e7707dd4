#include <csignal>

#include <CLI/CLI.hpp>

#include "app/commands/operate.hpp"
#include "app/commands/send.hpp"
#include "app/commands/serve.hpp"

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// jemalloc's settings. Bodies and segments come and go by the hundred a second, so freed pages are soon reused, and
// what is not should go back to the system quickly.
extern "C" {
const char* malloc_conf = "dirty_decay_ms:1000";
}
#endif

namespace outbox::app {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "outboxd " OUTBOXD_VERSION);
    app_.require_subcommand(1);
    app_.footer(
        "Example:\n  outboxd serve --to https://example.com/hook\n"
        "  curl -H 'Content-Type: application/json' -d '{\"hello\":1}' http://127.0.0.1:3000/ingest\n\n"
        "Run `outboxd COMMAND --help` for a command's options.");
    add_settings(*app_.add_subcommand("serve", "Run the agent")->callback([this] { serve(overrides_); }));
    CLI::App& checking =
        *app_.add_subcommand("check", "Validate a configuration")->callback([this] { check(overrides_, probes_); });
    add_settings(checking);
    checking.add_flag("--probe", probes_, "Also try each sink's connection, without sending a message");
    add_send();
    add_inspection();
    add_control("pause", "Stop delivering to a sink; its messages wait");
    add_control("resume", "Deliver to a paused sink again, at once");
    add_control("retry-now", "End a sink's backoffs and close its circuit");
    add_dead_letters(
        *app_.add_subcommand("dead", "List, requeue, delete or export dead letters")->require_subcommand(1));
    confine_variables(app_);
  }

  int run(int argc, char** argv) {
    try {
      if (argc == 1) throw CLI::CallForHelp();
      app_.parse(argc, argv);
      if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
      return 0;
    } catch (const CLI::RequiredError& error) {
      // A mistyped command would otherwise be reported as a missing one.
      const auto unknown = app_.remaining(true);
      if (!unknown.empty())
        throw UsageError(fmt::format("'{}' is not a command or an option; see --help", unknown.front()));
      app_.exit(error);
      return 2;
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 && argc > 1 ? 0 : 2;
    }
  }

 private:
  // CLI11 reads the variables of every command, chosen or not. As commands share their settings, another one's
  // variable would overwrite the chosen one's flag.
  static void confine_variables(CLI::App& command) {
    std::vector<std::pair<CLI::Option*, std::string>> variables;
    for (CLI::Option* option : command.get_options()) {
      variables.emplace_back(option, option->get_envname());
      option->envname("");
    }
    command.preparse_callback([variables](std::size_t /*arguments*/) {
      for (const auto& [option, name] : variables) option->envname(name);
    });
    for (CLI::App* inner : command.get_subcommands([](CLI::App*) { return true; })) confine_variables(*inner);
  }

  static void add_location(CLI::App& command, std::string& config_file, std::string& data_dir) {
    command.add_option("-c,--config", config_file, "The configuration file")
        ->type_name("FILE")
        ->envname("OUTBOXD_CONFIG");
    command.add_option("--data-dir", data_dir, "The agent's data directory (default ~/.local/state/outboxd)")
        ->type_name("DIR")
        ->envname("OUTBOXD_DATA_DIR");
  }

  void add_settings(CLI::App& command) {
    add_location(command, overrides_.config_file, overrides_.data_dir);
    command
        .add_option("--to", overrides_.to, "Deliver everything to http(s)://, file:, pubsub://, kafka:// or mqtt(s)://")
        ->type_name("URL")
        ->envname("OUTBOXD_TO");
    command.add_option("--listen", overrides_.listen, "Where producers post (default 127.0.0.1:3000)")
        ->type_name("ADDR")
        ->envname("OUTBOXD_LISTEN");
    command
        .add_option("--admin-listen", overrides_.admin_listen,
                    "Where the admin API and metrics are (default 127.0.0.1:3001)")
        ->type_name("ADDR")
        ->envname("OUTBOXD_ADMIN_LISTEN");
    const auto set_anonymous = [this](bool allowed) { overrides_.allow_anonymous = allowed; };
    command.add_option_function<bool>("--allow-anonymous", set_anonymous, "Let --listen go beyond loopback")
        ->expected(0)
        ->envname("OUTBOXD_ALLOW_ANONYMOUS");
    // Not a validator, since CLI11 silently drops a variable that fails one.
    const auto set_shards = [this](std::size_t shards) {
      if (shards < 1 || shards > 256) throw UsageError("--shards must be from 1 to 256");
      overrides_.shards = shards;
    };
    command.add_option_function<std::size_t>("--shards", set_shards, "Threads for HTTP (default: the CPUs, less one)")
        ->envname("OUTBOXD_SHARDS");
    command.add_option("--log-level", overrides_.log_level, "debug, info, warning or error")
        ->type_name("LEVEL")
        ->envname("OUTBOXD_LOG_LEVEL");
  }

  void add_send() {
    CLI::App& command =
        *app_.add_subcommand("send", "Load JSON Lines into a running agent")->callback([this] { send(sending_); });
    command.add_option("file", sending_.file, "The file, or - for standard input")->required();
    command.add_option("--topic", sending_.topic, "The messages' topic")->capture_default_str();
    command.add_option("--retry-for", sending_.retry_for, "How long to keep trying while the agent is away")
        ->capture_default_str();
    add_location(command, sending_.target.config_file, sending_.target.data_dir);
    command.add_option("--url", sending_.target.url,
                       "The ingest listener, instead of finding it through the data directory");
    command.add_option("--token", sending_.target.token, "Sent as a Bearer token");
    command.add_flag("--json", sending_.as_json, "Print the result as JSON");
  }

  CLI::App& add_operation(CLI::App& parent, const std::string& name, const std::string& summary,
                          const std::function<void(const Operation&)>& action) {
    CLI::App& command = *parent.add_subcommand(name, summary)->callback([this, action] { action(operation_); });
    if (name != "status" && name != "show") command.add_option("sink", operation_.sink, "The sink's name")->required();
    add_location(command, operation_.target.config_file, operation_.target.data_dir);
    command
        .add_option("--url", operation_.target.url,
                    "The admin listener, instead of finding it through the data directory")
        ->envname("OUTBOXD_URL");
    command.add_option("--token", operation_.target.token, "The admin token")->envname("OUTBOXD_TOKEN");
    command.add_flag("--json", operation_.as_json, "Print the API's JSON");
    return command;
  }

  void add_control(const std::string& name, const std::string& summary) {
    add_operation(app_, name, summary, [name](const Operation& operation) { control_sink(operation, name); });
  }

  CLI::App& add_paging(CLI::App& command) {
    command.add_option("--limit", operation_.limit, "How many to show")
        ->check(CLI::Range(1, 10'000))
        ->capture_default_str();
    command.add_option("--cursor", operation_.cursor, "Go on where an earlier page ended");
    return command;
  }

  CLI::App& add_dead_filters(CLI::App& command) {
    command.add_option("--class", operation_.dead_class, "Only rejected, exhausted, expired or corrupt ones");
    command.add_option("--topic", operation_.topic, "Only this topic");
    command.add_option("--since", operation_.since,
                       "Only those that died since a time (2026-07-28T12:00:00Z) or within a duration (2h)");
    return command;
  }

  void add_inspection() {
    add_operation(app_, "status", "Show the storage and each sink", print_status);
    CLI::App& list = add_paging(add_operation(app_, "list", "List what waits for a sink, and why", list_waiting));
    list.add_option("--state", operation_.state, "Only pending, leased or retrying ones");
    list.add_option("--topic", operation_.topic, "Only this topic");
    add_operation(app_, "show", "Show one message and how it stands with each sink", show_message)
        .add_option("id", operation_.ids, "The message's id")
        ->required()
        ->expected(1);
  }

  void add_dead_letters(CLI::App& dead) {
    add_paging(add_dead_filters(add_operation(dead, "list", "List a sink's dead letters", list_dead)));
    add_dead_filters(
        add_operation(dead, "export", "Print dead letters, with their payloads, as JSON Lines", export_dead));
    CLI::App& requeue = add_dead_filters(add_operation(dead, "requeue", "Try dead letters again", requeue_dead));
    requeue.add_option("ids", operation_.ids, "Exactly these");
    requeue.add_flag("--all", operation_.all, "Every one");
    add_operation(dead, "delete", "Delete dead letters for good", delete_dead)
        .add_option("ids", operation_.ids, "Exactly these")
        ->required();
  }

  CLI::App app_{"outboxd stores messages durably and delivers them through outages, crashes and power cuts.",
                "outboxd"};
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
