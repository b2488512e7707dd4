#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/clock.hpp"

namespace outbox::deliver {

// Adds the three headers of Standard Webhooks, with one signature for each key.
void sign_webhook(std::span<const std::string> keys, std::string_view id, WallTime now, std::string_view body,
                  std::vector<std::string>& headers);

}  // namespace outbox::deliver
