#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "http/percent.hpp"
#include "runtime/budget.hpp"

namespace outbox::http {

// A connection reuses one of these, so that a request costs no allocation for each header.
class Request {
 public:
  explicit Request(Budget& body_budget) : body_share_(body_budget) {}
  void clear();

  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  // Values are decoded. A parameter without one has "".
  void for_each_parameter(auto visit) const {
    for (auto rest = std::string_view(target).substr(std::min(path().size() + 1, target.size())); !rest.empty();) {
      auto value = take_until(rest, '&');
      const auto name = take_until(value, '=');
      visit(name, percent_decode(value));
    }
  }

  // HEAD passes for GET. `allowed` must be a literal.
  void require_method(std::string_view allowed) const;
  // A browser adds Origin, and would otherwise let any page reach an agent on loopback.
  void refuse_if_from_web_page() const;

  void add_header(std::string_view name, std::string_view value);
  // Names are in lower case. Refuses a header that comes twice with different values.
  std::optional<std::string_view> header(std::string_view name) const;
  void for_each_header(auto visit) const {
    for (const Field& field : fields_) visit(name_of(field), value_of(field));
  }

  std::size_t header_bytes_held() const { return field_text_.capacity() + fields_.capacity() * sizeof(Field); }

  // Accounts for `total` bytes of body, or refuses if the process holds too many already.
  void hold_body_bytes(std::size_t total);
  std::size_t body_bytes_held() const { return body_bytes_held_; }

  std::string method;
  std::string target;
  std::string body;
  // Set on admission while only the body can show who sent it. Such bodies leave half of the budget to others.
  mutable bool is_unverified = false;
  // A handler that waits for long passes this a function, to be called if the client leaves or the server stops.
  std::function<void(std::function<void()>)> on_abandonment;

 private:
  struct Field {
    std::uint32_t offset, name_size, value_size;
  };
  std::string_view name_of(const Field& field) const { return {&field_text_[field.offset], field.name_size}; }
  std::string_view value_of(const Field& field) const {
    return {&field_text_[field.offset + field.name_size], field.value_size};
  }

  std::string field_text_;
  std::vector<Field> fields_;
  Budget::Share body_share_;
  std::size_t body_bytes_held_ = 0;
};

}  // namespace outbox::http
