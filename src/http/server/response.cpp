#include "http/server/response.hpp"

#include <boost/beast/http/status.hpp>

#include "core/json/writer.hpp"
#include "core/units.hpp"

namespace outbox::http {

void Response::clear() {
  status = 200;
  content_type = "application/json";
  extra_headers.clear();
  body.clear();
  if (body.capacity() > 8 * KiB) body.shrink_to_fit();
}

void Response::refuse(const Refusal& refusal) {
  clear();
  status = refusal.info().status;
  if (status == 503) extra_headers = "Retry-After: 1\r\n";
  if (status == 401) extra_headers = "WWW-Authenticate: Bearer\r\n";
  if (status == 405) extra_headers = fmt::format("Allow: {}\r\n", refusal.allowed_method);
  json::Writer json(body);
  json.begin_object().member("error", refusal.what()).member("code", refusal.info().name);
  if (refusal.line) json.member("line", *refusal.line);
  if (refusal.index) json.member("index", *refusal.index);
  json.end_object();
}

void Response::append_head(std::string& out) const {
  const std::string_view reason = boost::beast::http::obsolete_reason(static_cast<boost::beast::http::status>(status));
  const fmt::format_int code(status), length(body.size());
  out.append("HTTP/1.1 ").append(code.data(), code.size()).append(" ").append(reason);
  out.append("\r\nContent-Type: ").append(content_type);
  out.append("\r\nContent-Length: ").append(length.data(), length.size()).append("\r\n");
  out.append(extra_headers).append("\r\n");
}

}  // namespace outbox::http
