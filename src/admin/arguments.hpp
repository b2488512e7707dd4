#pragma once

#include "core/json/view.hpp"
#include "http/server/request.hpp"
#include "store/views.hpp"

namespace outbox::admin {

// A call's named arguments, from its query string or its JSON body. A bad one is refused with its name.
class Arguments {
 public:
  // Refuses a name that is not `known`: a misspelt filter must not widen what a call acts on.
  static Arguments of_query(const http::Request& request, std::initializer_list<std::string_view> known);
  static Arguments of_body(const http::Request& request, std::initializer_list<std::string_view> known);
  static Arguments of_object(std::string_view valid_json);

  bool has(std::string_view name) const { return find(name) != nullptr; }
  std::string text(std::string_view name) const;
  std::uint64_t count(std::string_view name, std::uint64_t fallback, std::uint64_t min, std::uint64_t max) const;
  std::optional<Duration> duration(std::string_view name) const;
  // A time, or a duration before `now`.
  std::optional<WallTime> time(std::string_view name, WallTime now) const;
  bool flag(std::string_view name) const;
  // The elements' JSON.
  std::vector<std::string_view> array(std::string_view name) const;

  // From `state`, `class`, `topic` and `since`.
  store::Filter filter(bool dead) const;

 private:
  struct Argument {
    std::string name;
    std::string text;
    std::string_view json;
  };

  const Argument* find(std::string_view name) const;
  void check_names(std::initializer_list<std::string_view> known) const;

  std::vector<Argument> arguments_;
};

[[noreturn]] void refuse_argument(std::string_view name, std::string_view rule);

}  // namespace outbox::admin
