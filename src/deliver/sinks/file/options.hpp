#pragma once

#include <filesystem>

#include "deliver/format.hpp"
#include "deliver/options.hpp"

namespace outbox::deliver {

struct FileOptions final : Destination {
  std::string describe() const override { return "append to " + path.native(); }
  std::unique_ptr<Driver> make_driver(boost::asio::io_context& shard, const SinkPolicy& policy) const override;

  std::filesystem::path path;
  Format format = Format::ndjson;
};

}  // namespace outbox::deliver
