#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace outbox::deliver {

// What a sink sends that must not come back in an error: receivers, proxies and libraries all quote requests.
class Secrets {
 public:
  // Also in the encodings in which it may be quoted.
  void add(std::string_view secret);
  // Its login, and whatever in its path and query is not a plain word.
  void add_url(std::string_view url);
  void add_header(std::string_view name, std::string_view value);

  std::string mask(std::string text) const;

 private:
  void add_login(std::string_view login);

  std::vector<std::string> forms_;  // longest first, so that none is masked only in part
};

}  // namespace outbox::deliver
