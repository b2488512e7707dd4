#include "admin/route.hpp"
#include "admin/status_api.hpp"

namespace outbox::admin {

std::span<const Route> storage_routes() {
  static constexpr auto routes = std::to_array<Route>({{"GET", "/v1/status", show_status}});
  return routes;
}

}  // namespace outbox::admin
