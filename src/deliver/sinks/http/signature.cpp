#include "deliver/sinks/http/signature.hpp"

#include <fmt/core.h>

#include "core/crypto.hpp"
#include "core/text.hpp"

namespace outbox::deliver {
void sign_webhook(std::span<const std::string> keys, std::string_view id, WallTime now, std::string_view body,
                  std::vector<std::string>& headers) {
  const auto timestamp = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch()).count();
  const auto head = fmt::format("{}.{}.", id, timestamp);
  headers.push_back(fmt::format("webhook-id: {}", id));
  headers.push_back(fmt::format("webhook-timestamp: {}", timestamp));
  std::string& signatures = headers.emplace_back("webhook-signature:");
  for (const std::string& key : keys) append_base64(signatures += " v1,", hmac_sha256(key, head, body));
}

}  // namespace outbox::deliver
