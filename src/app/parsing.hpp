#pragma once

#include <CLI/CLI.hpp>

#include "app/commands/output.hpp"
#include "app/config/config.hpp"

// Where CLI11's own way with variables, errors and exit codes is not the program's.
namespace outbox::app {

// CLI11 reads the variables of every command, chosen or not. As commands share their settings, another one's
// variable would overwrite the chosen one's flag.
inline void confine_variables(CLI::App& command) {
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

// Runs the chosen command, and returns the exit code.
inline int parse_and_run(CLI::App& app, int argc, char** argv) {
  confine_variables(app);
  try {
    if (argc == 1) throw CLI::CallForHelp();
    app.parse(argc, argv);
    flush_output();
    return 0;
  } catch (const CLI::RequiredError& error) {
    // A mistyped command would otherwise be reported as a missing one.
    const auto unknown = app.remaining(true);
    if (!unknown.empty())
      throw UsageError(fmt::format("'{}' is not a command or an option; see --help", unknown.front()));
    app.exit(error);
    return 2;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 && argc > 1 ? 0 : 2;
  }
}

}  // namespace outbox::app
