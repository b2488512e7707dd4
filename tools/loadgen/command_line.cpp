#include "loadgen/command_line.hpp"

#include <array>
#include <cmath>
#include <fstream>
#include <functional>
#include <random>
#include <sstream>

#include <CLI/CLI.hpp>

namespace loadgen {
namespace {

constexpr int exit_wrong_usage = 2;

/// A kind of value that flags take, with the range that the tool can handle.
struct Quantity {
  const char* name;
  std::optional<double> (*parse)(std::string_view);
  double min;
  double max;
  const char* expectation;
};

constexpr Quantity count{"N", parse_count, 1, 1e12, "a count of 1 or more, such as 500, 20k or 1.5M"};
constexpr Quantity small_count{"N", parse_count, 1, 1e6, "a count from 1 to 1M"};
constexpr Quantity number{"N", parse_count, 0, 0x1p53, "a number such as 0, 20k or 1.5M"};
constexpr Quantity rate{"N", parse_count, 1e-3, 1e12, "a rate above 0, such as 0.5 or 20k"};
constexpr Quantity share{"SHARE", parse_count, 0, 0.99, "a share from 0 to 0.99"};
constexpr Quantity time{"TIME", parse_seconds, 0, 1e8, "a time such as 250us, 5ms, 10s or 2m"};
constexpr Quantity bytes{"SIZE", parse_bytes, 0, 1e15, "a size such as 72, 4KiB or 64MiB"};
constexpr Quantity event_size{"SIZE", parse_bytes, EventShape::size_min, 0x1p30, "a size from 44 to 1GiB"};

struct BudgetFlag {
  const char* flag;
  Quantity quantity;
  const char* field;
  const char* help;
};

constexpr std::array<BudgetFlag, 10> budget_flags{{
    {"--min-rate", number, "rate", "Events acknowledged a second"},
    {"--min-drain-rate", number, "drain_rate", "Events of the backlog delivered a second"},
    {"--min-end-to-end-rate", number, "end_to_end_rate", "Events a second, first request to last delivery"},
    {"--max-p99", time, "p99_ms", "99th percentile of the time to an acknowledgement"},
    {"--max-delivery-p99", time, "delivery_p99_ms", "99th percentile of the time to delivery"},
    {"--max-restart", time, "restart_ms", "Time to the first 202 after kill -9"},
    {"--max-memory", bytes, "agent_peak_rss_bytes", "The agent's peak resident memory"},
    {"--max-disk-per-message", bytes, "disk_bytes_per_message", "Disk used when the load ends"},
    {"--max-duplicates", number, "duplicates", "Repeated deliveries"},
    {"--max-errors", number, "errors", "Events refused or left in doubt"},
}};

void require(bool condition, const std::string& complaint) {
  if (!condition) throw CLI::ValidationError(complaint);
}

/// Declares the flags of every scenario, then checks them against each other and fills in what follows from them.
class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1);
    app_.footer(
        "Prints one JSON line. Exits with 1 if a message was lost, altered or invented, a budget was missed or\n"
        "the run failed, and with 2 on wrong usage. `outbox-loadgen SCENARIO --help` lists the flags.");
    options_.seed = std::random_device{}();
    add_stress();
    add_outage();
    add_crash();
  }

  std::variant<Options, int> parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
      options_.scenario = app_.get_subcommands().front()->get_name();
      complete_target();
      complete_load();
      return options_;
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : exit_wrong_usage;
    }
  }

 private:
  void add_stress() {
    add_scenario("stress", "Measure throughput and latency under load");
    add_text("--url", "URL", "Load a running server: http(s)://HOST:PORT or redis://HOST:PORT",
             [this](const auto& text) {
               options_.url = parse_url(text);
               require(options_.url.has_value(), "--url takes http(s)://HOST:PORT or redis://HOST:PORT, not " + text);
             });
    command_->add_option("--receiver-port", options_.receiver.port, "Loopback port that the sink at --url posts to")
        ->type_name("PORT");
    add_choice("--sink", {"up", "down"}, sink_, "down measures ingest alone [up; down if --url has no receiver]");
    add_count("--messages", count, options_.load.messages, "End after this many are acknowledged");
    add_time("--duration", options_.load.duration, "End after this long [10s]");
    add_shared_flags();
  }

  void add_outage() {
    add_scenario("outage", "Queue messages with the receiver down, then bring it up and drain them");
    add_count("--messages", count, options_.load.messages, "How many to queue [1M]");
    command_->add_flag("--restart", options_.restart, "kill -9 while they are queued, and time the first 202");
    add_shared_flags();
  }

  void add_crash() {
    add_scenario("crash", "kill -9 the agent at random moments under load, then drain");
    add_count("--kills", count, options_.kills, "How many times [10]");
    add_time("--kill-within", options_.kill_within, "The longest life after a first 202 [500ms]");
    add_shared_flags();
  }

  void add_scenario(const std::string& name, const std::string& description) {
    command_ = app_.add_subcommand(name, description);
    command_->footer("N may end in k or M; TIME in us, ms, s, m or h; SIZE in KiB, MiB or GiB. Defaults are in [].");
  }

  void add_shared_flags() {
    add_count("--seed", number, options_.seed, "Decides the events, the faults and the kills [random]");
    add_time("--timeout", options_.timeout, "Give up after this long without progress [30s]");
    add_agent_flags();
    add_load_flags();
    add_receiver_flags();
    add_budget_flags();
  }

  void add_agent_flags() {
    command_->option_defaults()->group("Agent");
    AgentOptions& agent = options_.agent;
    add_text("--agent", "PATH", "The outboxd to start", [&](const auto& path) {
      agent.executable = path;
    })->check(CLI::ExistingFile.description(""));
    add_count("--shards", small_count, agent.shards, "Its threads [its own default]");
    command_->add_flag("--tls", agent.tls, "Give it a new certificate, and send over TLS");
    add_text("--agent-config", "FILE", "TOML to append to its configuration, after the sink's keys",
             [&](const auto& path) { agent.extra_toml = read_file(path) + '\n'; });
    add_list("--agent-toml", "TEXT", toml_lines_, "A line to append after that; repeatable");
    add_text("--scratch", "DIR", "Where its data goes [$TMPDIR or /tmp]", [&](const auto& path) {
      agent.scratch_parent = path;
    })->check(CLI::ExistingDirectory.description(""));
  }

  void add_load_flags() {
    command_->option_defaults()->group("Load");
    add_count("--connections", small_count, options_.load.connections, "Each has one request in flight [64]");
    add_count("--batch", small_count, options_.load.batch, "Events a request: JSON Lines, or a Redis pipeline [1]");
    add_quantity("--rate", rate, "Events a second [as fast as replies come]",
                 [this](double value) { options_.load.rate = value; });
    add_count("--size", event_size, options_.shape.size, "Of each event [240]");
    add_choice("--payload", {"json", "random"}, payload_, "Pump readings, or incompressible bytes [json]");
    auto* named = add_list("--topic", "NAME", topics_, "Repeatable; requests take turns [readings]");
    add_count("--topics", small_count, topic_count_, "Use topic-1 to topic-N")->excludes(named);
    add_list("--header", "'NAME: VALUE'", options_.requests.headers, "Add to each request; repeatable");
    add_text("--token", "TEXT", "Send as a Bearer token, which an --agent is set to demand",
             [this](const auto& token) { options_.agent.token = token; });
    command_->add_flag("--idempotency-keys", options_.requests.idempotency_keys, "A distinct key for each request");
  }

  void add_receiver_flags() {
    command_->option_defaults()->group("Receiver");
    add_choice("--format", {"single", "ndjson", "json_array"}, format_, "The sink's [single; ndjson with --batch]");
    add_time("--receiver-delay", options_.receiver.delay, "Wait before each reply");
    add_quantity("--receiver-faults", share, "Of requests, to answer with 500, 503 or by hanging up",
                 [this](double value) { options_.receiver.fault_share = value; });
  }

  void add_budget_flags() {
    command_->option_defaults()->group("Budgets");
    for (const BudgetFlag& budget : budget_flags) {
      const bool is_floor = std::string_view(budget.flag).starts_with("--min");
      const auto bound = is_floor ? Budget::Bound::at_least : Budget::Bound::at_most;
      const double scale = std::string_view(budget.field).ends_with("_ms") ? 1e3 : 1;
      add_quantity(budget.flag, budget.quantity, budget.help,
                   [=, this](double limit) { options_.budgets.push_back({budget.field, bound, scale * limit}); });
    }
  }

  void complete_target() {
    const bool has_agent = !options_.agent.executable.empty();
    require(has_agent != options_.url.has_value(),
            options_.scenario == "stress" ? "give either --agent or --url" : "--agent is required");
    for (const std::string& line : toml_lines_) options_.agent.extra_toml += line + '\n';
    require(has_agent || (options_.agent.extra_toml.empty() && !options_.agent.shards),
            "--shards, --agent-config and --agent-toml need --agent");

    require(has_agent || !options_.agent.tls, "--tls needs --agent; for a running server, give an https:// --url");

    const bool can_deliver = has_agent || (options_.receiver.port != 0 && !options_.url->redis);
    require(can_deliver || sink_ != "up", "--sink up needs --agent, or an http --url and --receiver-port");
    options_.sink_up = can_deliver && sink_ != "down";
    options_.agent.quick_retries = options_.scenario == "outage" || options_.receiver.fault_share > 0;

    if (format_.empty()) format_ = options_.load.batch > 1 ? "ndjson" : "single";
    for (const Format format : {Format::single, Format::ndjson, Format::json_array}) {
      if (name_of(format) == format_) options_.receiver.format = format;
    }
  }

  void complete_load() {
    LoadOptions& load = options_.load;
    if (options_.scenario == "outage" && !load.messages) load.messages = 1'000'000;
    if (options_.scenario == "stress" && !load.messages && !load.duration) load.duration = std::chrono::seconds(10);
    load.record_ids = options_.sink_up && options_.receiver.format == Format::single;
    require(load.batch * options_.shape.size <= event_size.max, "--batch times --size is more than 1GiB");

    if (payload_ == "random") {
      options_.shape.kind = PayloadKind::random;
      require(load.batch == 1 && format_ == "single", "--payload random needs --batch 1 and --format single");
    }

    RequestOptions& requests = options_.requests;
    requests.json_lines = load.batch > 1;
    for (std::uint64_t topic = 1; topic <= topic_count_; ++topic) topics_.push_back("topic-" + std::to_string(topic));
    if (!topics_.empty()) requests.topics = topics_;
    if (!options_.agent.token.empty()) requests.headers.push_back("Authorization: Bearer " + options_.agent.token);
    for (const std::string& header : requests.headers) {
      require(header.find(':') != std::string::npos, "--header takes 'NAME: VALUE', not " + header);
    }
    const bool redis = options_.url && options_.url->redis;
    require(!redis || (requests.headers.empty() && !requests.idempotency_keys), "Redis takes no headers or keys");
  }

  static std::string read_file(const std::string& path) {
    std::ifstream file(path);
    require(file.is_open() && !std::filesystem::is_directory(path), "cannot read " + path);
    return (std::ostringstream() << file.rdbuf()).str();
  }

  CLI::Option* add_text(const std::string& flag, const std::string& type, const std::string& help,
                        const std::function<void(const std::string&)>& store) {
    return command_->add_option_function<std::string>(flag, store, help)->type_name(type);
  }

  CLI::Option* add_list(const std::string& flag, const std::string& type, std::vector<std::string>& list,
                        const std::string& help) {
    // Without this, CLI11 would take a TOML heading such as [storage] for a list of its own.
    return command_->add_option(flag, list, help)->type_name(type)->allow_extra_args(false);
  }

  void add_choice(const std::string& flag, const std::vector<std::string>& choices, std::string& choice,
                  const std::string& help) {
    command_->add_option(flag, choice, help)->type_name("WORD")->check(CLI::IsMember(choices));
  }

  CLI::Option* add_quantity(const std::string& flag, const Quantity& quantity, const std::string& help,
                            const std::function<void(double)>& store) {
    return add_text(flag, quantity.name, help, [=](const std::string& text) {
      const auto value = quantity.parse(text);
      require(value && *value >= quantity.min && *value <= quantity.max,
              flag + " takes " + quantity.expectation + ", not " + text);
      store(*value);
    });
  }

  template <typename Target>
  CLI::Option* add_count(const std::string& flag, const Quantity& quantity, Target& target, const std::string& help) {
    return add_quantity(flag, quantity, help, [&target](double value) { target = std::llround(value); });
  }

  template <typename Target>
  void add_time(const std::string& flag, Target& target, const std::string& help) {
    add_quantity(flag, time, help, [&target](double seconds) { target = from_seconds(seconds); });
  }

  CLI::App app_{"Puts outboxd under load, and proves that what it acknowledged arrives intact.", "outbox-loadgen"};
  CLI::App* command_ = nullptr;  // The scenario whose flags are being declared.
  Options options_;
  std::string sink_;
  std::string format_;
  std::string payload_;
  std::vector<std::string> topics_;
  std::uint64_t topic_count_ = 0;
  std::vector<std::string> toml_lines_;
};

}  // namespace

std::variant<Options, int> parse_command_line(int argc, const char* const* argv) {
  return CommandLine().parse(argc, argv);
}

}  // namespace loadgen
