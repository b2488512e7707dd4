#pragma once

#include "deliver/driver.hpp"

namespace outbox::deliver {

std::unique_ptr<Driver> make_file_driver(FileOptions options);

}  // namespace outbox::deliver
