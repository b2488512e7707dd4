#pragma once

#include "core/json/validate.hpp"
#include "core/json/view.hpp"
#include "core/text.hpp"

namespace outbox::deliver {

// Someone else's text that ought to be JSON. If it is not, or lacks a member, that member reads as empty.
class Document {
 public:
  explicit Document(std::string_view text) : value_(trim(without_byte_order_mark(text))) {
    if (json::scan(value_)) value_ = {};
  }

  Document operator[](std::string_view name) const {
    Document member;
    member.value_ = json::child(value_, name).value_or("");
    return member;
  }

  std::string_view raw() const { return value_; }
  // A string's characters, or a number's digits.
  std::string text() const {
    if (value_ == "null" || json::is_object(value_) || json::is_array(value_)) return "";
    std::string scratch;
    return std::string(json::text_of(value_, scratch));
  }

 private:
  Document() = default;

  std::string_view value_;
};

}  // namespace outbox::deliver
