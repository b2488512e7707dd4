#pragma once

#include <span>

#include "admin/call.hpp"

namespace outbox::admin {

struct Route {
  std::string_view method;
  std::string_view path;  // "*" stands for the call's subject
  Task<> (*handle)(Call&);
  bool is_for_workers = false;  // the sink's own tokens open it too
};

// The routes that act on the store as a whole.
std::span<const Route> storage_routes();

}  // namespace outbox::admin
