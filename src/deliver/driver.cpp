#include "deliver/driver.hpp"

#include "deliver/sinks/file_driver.hpp"
#include "deliver/sinks/http_driver.hpp"

namespace outbox::deliver {

std::unique_ptr<Driver> make_driver(Executor shard, const SinkOptions& options) {
  if (const auto* http = std::get_if<HttpOptions>(&options.destination))
    return make_http_driver(std::move(shard), *http, options.policy.timeout);
  if (const auto* file = std::get_if<FileOptions>(&options.destination)) return make_file_driver(*file);
  return nullptr;
}

}  // namespace outbox::deliver
