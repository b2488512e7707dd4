#include "admin/page.hpp"

#include <algorithm>
#include <array>

namespace outbox::admin {
namespace {

struct PageFile {
  std::string_view name, content;
};

// The build makes the list from the folder page/.
constexpr auto files = std::to_array<PageFile>({
#include <page_files.inc>
});

// The page holds the admin token and shows producers' text, so it may load only its own files, call only this
// listener, and never turn a string into markup.
constexpr std::string_view headers =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "Cache-Control: no-cache\r\n";

const PageFile* find_file(std::string_view path) {
  constexpr std::string_view folder = "/page/";
  if (path == "/") path = "/page/index.html";
  if (!path.starts_with(folder)) return nullptr;
  const auto* file = std::ranges::find(files, path.substr(folder.size()), &PageFile::name);
  return file == files.end() ? nullptr : file;
}

std::string_view content_type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "text/html; charset=utf-8";
}

}  // namespace

bool is_page_file(std::string_view path) { return find_file(path) != nullptr; }

void serve_page_file(std::string_view path, http::Response& response) {
  const PageFile& file = *find_file(path);
  response.content_type = content_type_of(file.name);
  response.extra_headers = headers;
  response.body = file.content;
}

}  // namespace outbox::admin
