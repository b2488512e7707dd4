#include "http/server/request.hpp"

#include <fmt/core.h>

#include "core/refusal.hpp"
#include "core/units.hpp"

namespace outbox::http {
namespace {

// Every request has this much without asking, so that large uploads cannot starve small ones.
constexpr std::size_t free_body_bytes = 4 * KiB;
constexpr std::size_t kept_header_bytes = 4 * KiB;

}  // namespace

void Request::clear() {
  field_text_.clear();
  fields_.clear();
  if (header_bytes_held() > kept_header_bytes) {
    field_text_.shrink_to_fit();
    fields_.shrink_to_fit();
  }
  body.clear();
  if (body.capacity() > free_body_bytes) body.shrink_to_fit();
  body_share_.release();
  body_bytes_held_ = 0;
  is_unverified = false;
}

void Request::require_method(std::string_view allowed) const {
  if (method == allowed || (method == "HEAD" && allowed == "GET")) return;
  Refusal refusal(Code::method_not_allowed, fmt::format("this path takes {}, not {}", allowed, printable(method, 20)));
  refusal.allowed_method = allowed;
  throw Refusal(refusal);
}

void Request::refuse_if_from_web_page() const {
  if (header("origin"))
    throw Refusal(Code::forbidden,
                  "a request with an Origin header and no token is refused, as it may come from a web page");
}

void Request::add_header(std::string_view name, std::string_view value) {
  const auto offset = field_text_.size();
  fields_.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(name.size()),
                     static_cast<std::uint32_t>(value.size())});
  field_text_.append(name).append(value);
  std::ranges::transform(name, &field_text_[offset], [](char c) { return to_lower(c); });
}

std::optional<std::string_view> Request::header(std::string_view name) const {
  std::optional<std::string_view> found;
  for (const Field& field : fields_) {
    if (name_of(field) != name) continue;
    if (found && *found != value_of(field)) {
      throw Refusal(Code::invalid_header, fmt::format("the header {} comes twice, with different values", name));
    }
    found = value_of(field);
  }
  return found;
}

void Request::hold_body_bytes(std::size_t total) {
  const auto covered = std::max(body_bytes_held_, free_body_bytes);
  if (total > covered && !body_share_.try_add(total - covered, is_unverified ? body_share_.limit() / 2 : 0)) {
    if (total > body_share_.limit())
      throw Refusal(Code::too_large,
                    "the request would take more than " + format_size(body_share_.limit()) + " of memory");
    throw Refusal(Code::overloaded, "too many large requests are in progress; try again shortly");
  }
  body_bytes_held_ = std::max(body_bytes_held_, total);
}

}  // namespace outbox::http
