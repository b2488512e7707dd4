#include "deliver/secrets.hpp"

#include <array>

#include "core/text.hpp"
#include "http/percent.hpp"

namespace outbox::deliver {
namespace {

constexpr std::string_view replacement = "[secret]";
// Masking less would garble every error, and the gaps would spell the secret.
constexpr std::size_t size_min = 4;
// What may be left of a secret where a reply was cut short.
constexpr std::size_t stump_size_max = 5;

// Such as "webhooks" or "api-events", which a receiver's error needs in order to make sense.
bool is_plain_word(std::string_view text) {
  return text.size() < 6 ||
         (text.size() < 12 && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_.") == std::string_view::npos);
}

std::string with_escaped_slashes(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '/' || c == '"' || c == '\\' ? 1 : 0, '\\') += c;
  return escaped;
}

}  // namespace

void Secrets::add(std::string_view secret) {
  for (const auto& form : {std::string(secret), http::percent_encode(secret), http::percent_decode(secret),
                           with_escaped_slashes(secret)}) {
    if (form.size() >= size_min && std::ranges::count(forms_, form) == 0) forms_.push_back(form);
  }
  std::ranges::sort(forms_, std::greater(), &std::string::size);
}

void Secrets::add_login(std::string_view login) {
  const auto colon = login.find(':');
  // A name on its own is a token.
  add(colon == std::string_view::npos || colon + 1 == login.size() ? login.substr(0, colon) : login.substr(colon + 1));
  std::string basic;
  append_base64(basic, http::percent_decode(login) + (colon == std::string_view::npos ? ":" : ""));
  add(basic);
}

void Secrets::add_url(std::string_view url) {
  if (const auto slashes = url.find("://"); slashes != std::string_view::npos) url.remove_prefix(slashes + 3);
  auto path = take_until(url, '?');
  const auto authority = take_until(path, '/');
  if (const auto at = authority.rfind('@'); at != std::string_view::npos) add_login(authority.substr(0, at));
  while (!path.empty()) {
    if (const auto segment = take_until(path, '/'); !is_plain_word(segment)) add(segment);
  }
  while (!url.empty()) {
    auto value = take_until(url, '&');
    if (value.find('=') != std::string_view::npos) take_until(value, '=');
    if (!is_plain_word(value)) add(value);
  }
}

void Secrets::add_header(std::string_view name, std::string_view value) {
  constexpr std::array harmless{"accept", "content-type", "host", "user-agent"};
  if (std::ranges::count(harmless, to_lower(name)) != 0) return;
  value = trim(value);
  add(value);
  // Without a scheme such as "Bearer".
  if (const auto space = value.find(' '); space != std::string_view::npos) add(trim(value.substr(space)));
}

std::string Secrets::mask(std::string text) const {
  for (const std::string& form : forms_) {
    for (auto at = text.find(form); at != std::string::npos; at = text.find(form, at + replacement.size()))
      text.replace(at, form.size(), replacement);
  }
  constexpr std::string_view ellipsis = "…";
  for (const std::string& form : forms_) {
    const auto kept = std::string_view(text).substr(0, text.size() - (text.ends_with(ellipsis) ? ellipsis.size() : 0));
    for (auto size = std::min(form.size(), kept.size()); size > stump_size_max; --size) {
      if (kept.ends_with(std::string_view(form).substr(0, size)))
        return text.replace(kept.size() - size, size, replacement);
    }
  }
  return text;
}

}  // namespace outbox::deliver
