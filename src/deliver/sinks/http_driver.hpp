#pragma once

#include "deliver/driver.hpp"

namespace outbox::deliver {

std::unique_ptr<Driver> make_http_driver(Executor shard, HttpOptions options, Duration timeout);

}  // namespace outbox::deliver
