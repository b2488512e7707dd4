#pragma once

#include <array>
#include <span>

#include "admin/call.hpp"

// All that the admin listener serves.
namespace outbox::admin {

// For GET, without a token. "/" stands for the page and its files.
inline constexpr auto open_paths = std::to_array<std::string_view>({"/", "/metrics", "/health", "/ready"});

struct Route {
  // The subject, which may be empty, if `actual_path` fits.
  std::optional<std::string_view> match(std::string_view actual_path) const;

  std::string_view method;
  std::string_view path;  // "*" stands for the call's subject
  Task<> (*handle)(Call&);
  bool is_for_workers = false;  // the sink's own tokens open it too
};

// The calls under /v1.
std::span<const Route> routes();

}  // namespace outbox::admin
