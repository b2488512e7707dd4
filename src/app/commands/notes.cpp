#include "app/commands/notes.hpp"

#include "app/commands/output.hpp"

namespace outbox::app {
namespace {

std::string storage_note(Value storage) {
  const auto state = storage["state"].text();
  constexpr std::string_view make_room =
      "  Get the largest backlog moving, delete dead letters, or raise storage.max_size or free some disk.\n";
  if (state == "failing") return fmt::format("storage: writes are failing: {}\n", storage["error"].text());
  if (state == "full") return fmt::format("storage: full, so new messages are refused.\n{}", make_room);
  if (state == "urgent_only")
    return fmt::format("storage: nearly full, so only urgent messages get in.\n{}", make_room);
  return "";
}

std::string incident_note(Value incident) {
  return fmt::format("storage: damage found at {}: {}\n  {} recovered and {} lost. The old database is kept at {}\n",
                     incident["at"].text(), incident["cause"].text(),
                     count_of(incident["recovered_messages"], "message"), count_of(incident["lost_messages"]),
                     incident["set_aside"].text());
}

std::string notes_on(const Operation& operation, const std::string& name, Value sink) {
  const auto command = [&](std::string_view verb, std::string_view rest = "") {
    return suggest(operation, fmt::format("{} {}{}", verb, name, rest));
  };
  const auto state = sink["state"].text();
  std::string notes;
  if (state == "orphaned") {
    notes += fmt::format(
        "{}: has messages but no configuration.\n  Configure it again and reload, hand them over with {}, or drop them "
        "with {}.\n",
        name, command("move", " OTHER"), command("discard"));
  } else if (state == "paused") {
    notes += fmt::format("{}: paused.\n  {} starts it again.\n", name, command("resume"));
  } else if (sink["failures_in_a_row"].number() > 0 || sink["retrying"].number() > 0) {
    const auto next = sink["backoff_seconds"].number() > 0 ? "in " + duration_of(sink["backoff_seconds"]) : "by itself";
    notes += fmt::format("{}: {}\n  That was at {}. It tries again {}, or at once with {}.\n", name,
                         sink["last_error"].text(300), sink["last_failure"].text(), next, command("retry-now"));
  }
  if (sink["dead"].number() > 0) {
    const auto blocked =
        sink["blocked_keys"].number() > 0 ? ", blocking " + count_of(sink["blocked_keys"], "ordering key") : "";
    notes += fmt::format("{}: {}{}.\n  See why with {}.\n", name, count_of(sink["dead"], "dead letter"), blocked,
                         command("dead list"));
  }
  if (sink["dropped"].number() > 0)
    notes += fmt::format("{}: {} dropped so far.\n", name, count_of(sink["dropped"], "message"));
  return notes;
}

}  // namespace

std::string agent_notes(const Operation& operation, Value status) {
  std::string notes = storage_note(status["storage"]);
  for (const auto& incident : status["storage"]["incidents"].children()) notes += incident_note(incident.second);
  if (status["draining"].is_true()) {
    notes += fmt::format("draining: new messages are refused.\n  {} accepts them again.\n",
                         suggest(operation, "drain --undo"));
  }
  for (const auto& job : status["jobs"].children())
    notes += fmt::format("{}: {:.0f}% done\n", job.second["name"].text(), 100 * job.second["progress"].number());
  return notes;
}

std::string sink_notes(const Operation& operation, Value status) {
  std::string notes;
  for (const auto& [name, sink] : status["sinks"].children()) notes += notes_on(operation, name, sink);
  return notes;
}

}  // namespace outbox::app
