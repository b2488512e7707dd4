#include "http/server/tokens.hpp"

#include "core/crypto.hpp"

namespace outbox::http {
namespace {

std::string_view credentials(const Request& request, std::string_view scheme) {
  auto value = request.header("authorization").value_or("");
  return equal_ignoring_case(take_until(value, ' '), scheme) ? trim(value) : "";
}

}  // namespace

std::string_view bearer_token(const Request& request) { return credentials(request, "bearer"); }

std::string basic_password(const Request& request) {
  const auto login = decode_base64(credentials(request, "basic")).value_or("");
  const auto colon = login.find(':');
  return colon == std::string::npos ? "" : login.substr(colon + 1);
}

bool is_one_of(std::string_view presented, const std::vector<std::string>& tokens) {
  bool found = false;
  for (const std::string& token : tokens) found |= equals_secret(presented, token);
  return found && !presented.empty();
}

}  // namespace outbox::http
