#include "app/commands/calls.hpp"

#include <future>

#include "app/commands/progress.hpp"
#include "core/json/writer.hpp"
#include "http/percent.hpp"

namespace outbox::app {

Remote admin_of(const Operation& operation) { return {operation.target, Remote::Listener::admin}; }

std::string sink_path(const Operation& operation, std::string_view rest) {
  return fmt::format("/v1/sinks/{}/{}", http::percent_encode(operation.sink), rest);
}

std::string body_of(std::initializer_list<std::pair<std::string_view, std::string_view>> members) {
  std::string body;
  json::Writer json(body);
  json.begin_object();
  for (const auto& [name, text] : members) {
    if (!text.empty()) json.member(name, text);
  }
  json.end_object();
  return body;
}

std::string run_job(const Operation& operation, const std::string& path, const std::string& body) {
  // The agent is silent until the job is done.
  Remote worker(operation.target, Remote::Listener::admin, 24h);
  auto reply = std::async(std::launch::async, [&] { return worker.post(path, body); });
  const auto name = path.substr(path.rfind('/') + 1);
  Remote watcher = admin_of(operation);
  ProgressLine line;
  while (line.on_terminal() && reply.wait_for(200ms) != std::future_status::ready) {
    const Answer status = watcher.call("/v1/status", std::nullopt);
    std::optional<double> fraction;
    for (const auto& job : status.value()["jobs"].children()) {
      if (job.second["name"].text().starts_with(name)) fraction = job.second["progress"].number();
    }
    line.show(fraction, name);
  }
  return reply.get();
}

}  // namespace outbox::app
