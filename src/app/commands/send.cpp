#include "app/commands/send.hpp"

#include <algorithm>
#include <thread>

#include "app/commands/export_line.hpp"
#include "app/commands/progress.hpp"
#include "app/commands/table.hpp"
#include "app/config/config.hpp"
#include "core/file.hpp"
#include "core/policy/retry.hpp"
#include "core/text.hpp"
#include "http/percent.hpp"

namespace outbox::app {
namespace {

// Even of one-character lines, this is fewer than a request may hold.
constexpr std::size_t read_size = 192 * KiB;
// The most that any agent can be set to take.
constexpr std::size_t line_size_max = 128 * MiB;

bool is_blank(std::string_view lines) { return trim(without_byte_order_mark(lines)).empty(); }

// Removes lines up to and with the first that is not blank, and returns that one.
std::string_view take_filled_line(std::string_view& lines) {
  std::string_view line;
  while (!lines.empty() && is_blank(line)) line = take_until(lines, '\n');
  return is_blank(line) ? std::string_view() : line;
}

std::string_view before(std::string_view rest, std::string_view whole) {
  return whole.substr(0, whole.size() - rest.size());
}

struct Request {
  std::string path;
  std::string_view body;
  std::vector<std::string> headers;
};

class Sender {
 public:
  Sender(const SendOptions& options, Duration patience, std::uint64_t total_bytes)
      : remote_(options.target, Remote::Listener::ingest),
        path_("/ingest/" + http::percent_encode(options.topic)),
        patience_(patience),
        total_bytes_(total_bytes) {}

  // Whole lines. On a refusal, all before the line at fault is stored first, so that it is clear where to go on.
  void send(std::string_view lines) {
    if (is_blank(lines)) return note_done(lines);
    if (auto rest = lines; !is_export) is_export = is_from_export(take_filled_line(rest));
    if (!*is_export) return post(lines, {path_, lines, {"Content-Type: application/x-ndjson"}});
    while (!is_blank(lines)) lines.remove_prefix(send_exported(lines));
    note_done(lines);
  }

  [[noreturn]] void stop(std::string_view why, std::string_view of_the_rest = "nothing from there on was sent") const {
    throw std::runtime_error(fmt::format("line {}: {}\n{} message(s) before that line are stored; {}", lines_done_ + 1,
                                         why, with_separators(accepted + duplicates), of_the_rest));
  }

  void clear_progress() const { progress_.clear(); }

  std::uint64_t accepted = 0, duplicates = 0;
  std::optional<bool> is_export;  // as the first line tells

 private:
  static bool is_from_export(std::string_view line) {
    try {
      return ExportLine::parse(line).has_value();
    } catch (const std::invalid_argument&) {
      return true;
    }
  }

  // Sends the first lines, as many as share their headers, and returns their size.
  std::size_t send_exported(std::string_view lines) {
    std::string events;
    std::vector<std::string> headers;
    auto rest = lines;
    for (auto ahead = rest; !is_blank(rest); rest = ahead) {
      const auto text = take_filled_line(ahead);
      std::optional<ExportLine> line;
      std::string flaw = "it is not a whole line of an export, as the first was";
      try {
        line = ExportLine::parse(text);
      } catch (const std::invalid_argument& error) {
        flaw = error.what();
      }
      if (!events.empty() && (!line || line->headers != headers)) break;
      if (!line) {
        note_done(lines.substr(0, text.data() - lines.data()));
        stop(flaw);
      }
      headers = std::move(line->headers);
      events.append(events.empty() ? "[" : ",").append(line->event);
    }
    events += ']';
    headers.emplace_back("Content-Type: application/cloudevents-batch+json");
    post(before(rest, lines), {"/ingest", events, std::move(headers)});
    return lines.size() - rest.size();
  }

  void post(std::string_view lines, Request request) {
    const Answer answer = post_until_decided(std::move(request));
    if (!answer.is_success()) return handle_refusal(lines, answer);
    accepted += static_cast<std::uint64_t>(answer.value()["accepted"].number());
    duplicates += static_cast<std::uint64_t>(answer.value()["duplicates"].number());
    note_done(lines);
  }

  void note_done(std::string_view lines) {
    lines_done_ += std::ranges::count(lines, '\n');
    bytes_done_ += lines.size();
    std::optional<double> fraction;
    if (total_bytes_ > 0) fraction = static_cast<double>(bytes_done_) / static_cast<double>(total_bytes_);
    progress_.show(fraction,
                   fmt::format("{} messages, {}", with_separators(accepted + duplicates), format_size(bytes_done_)));
  }

  Answer post_until_decided(Request request) {
    request.headers.push_back(fmt::format("Idempotency-Key: send-{:x}-{}", run_, ++batches_));
    const auto give_up = system_clock().monotonic() + patience_;
    for (std::uint32_t failures = 1;; ++failures) {
      Answer answer = remote_.call(request.path, request.body, request.headers);
      if (answer.status != 0 && answer.status != 429 && answer.status < 500) return answer;
      const auto why = answer.value()["error"].text();
      if (system_clock().monotonic() >= give_up) stop(why, "the batch that starts there may or may not be");
      progress_.clear();
      if (failures == 1) fmt::print(stderr, "{}; retrying for up to {}\n", why, format_duration(patience_));
      std::this_thread::sleep_for(backoff({.initial = 100ms, .max = 2s}, failures, 0));
    }
  }

  void handle_refusal(std::string_view lines, const Answer& answer) {
    auto why = answer.value()["error"].text();
    if (const auto bad_line = static_cast<std::size_t>(answer.value()["line"].number())) {
      auto rest = lines;
      for (std::size_t number = 1; number < bad_line; ++number) take_until(rest, '\n');
      send(before(rest, lines));
      stop(why.substr(why.find(": ") + 2));
    }
    if (const Value bad_event = answer.value()["index"]) {
      auto rest = lines;
      std::string_view line;
      for (auto index = static_cast<std::int64_t>(bad_event.number()); index >= 0 && !is_blank(rest); --index) {
        line = take_filled_line(rest);
      }
      send(lines.substr(0, line.data() - lines.data()));
      stop(why.substr(why.find(": ") + 2));
    }
    // The agent may be set to take smaller requests.
    const auto inner = lines.substr(0, lines.size() - 1);
    const auto middle = std::min(inner.find('\n', inner.size() / 2), inner.rfind('\n'));
    if (answer.status != 413 || middle == std::string_view::npos) stop(why);
    send(lines.substr(0, middle + 1));
    send(lines.substr(middle + 1));
  }

  Remote remote_;
  std::string path_;
  Duration patience_;
  std::uint64_t total_bytes_;  // 0 if unknown
  ProgressLine progress_;
  std::uint64_t run_ = random_number();
  std::uint64_t batches_ = 0, lines_done_ = 0, bytes_done_ = 0;
};

}  // namespace

void send(const SendOptions& options) {
  const auto patience = parse_duration(options.retry_for);
  if (!patience) throw UsageError("--retry-for must be a duration such as 30s or 5m");
  if (!is_name(options.topic)) throw UsageError("--topic must be 1 to 128 letters, digits, '.', '_' and '-'");
  const File input = options.file == "-" ? File::standard_input() : File(options.file, O_RDONLY);
  Sender sender(options, *patience, input.status().st_size);

  // Each read's whole lines go at once, so a pipe that trickles is not held back.
  std::string pending;
  for (std::string more; !(more = input.read(read_size)).empty();) {
    const auto last_break = more.rfind('\n');
    pending += more;
    if (last_break != std::string::npos) {
      const auto whole = pending.size() - more.size() + last_break + 1;
      sender.send(std::string_view(pending).substr(0, whole));
      pending.erase(0, whole);
    }
    if (pending.size() > line_size_max) sender.stop("the line is longer than " + format_size(line_size_max));
  }
  sender.send(pending);

  sender.clear_progress();
  if (options.as_json) return fmt::print("{{\"accepted\":{},\"duplicates\":{}}}\n", sender.accepted, sender.duplicates);
  fmt::print("{} message(s) queued on {}{}\n", with_separators(sender.accepted),
             sender.is_export.value_or(false) ? "their own topics" : options.topic,
             sender.duplicates == 0
                 ? ""
                 : fmt::format(", and {} that the agent already had", with_separators(sender.duplicates)));
}

}  // namespace outbox::app
