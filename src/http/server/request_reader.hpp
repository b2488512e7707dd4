#pragma once

#include <boost/beast/http/basic_parser.hpp>

#include "http/server/request.hpp"

namespace outbox::http {

// Beast's parser, filling a Request in place. It reads one request; malformed or oversized input throws a Refusal.
class RequestReader final : public boost::beast::http::basic_parser<true> {
 public:
  explicit RequestReader(Request& request);

  // Each returns how much of `input` it has used. The rest must be offered again, with more.
  std::size_t read_head(std::string_view input);
  std::size_t read_body(std::string_view input);

  // Call between the two.
  void limit_body(std::size_t size_max);
  bool is_http_1_0() const { return version_ == 10; }

 private:
  using Error = boost::beast::error_code;
  using Text = boost::beast::string_view;

  std::size_t feed(std::string_view input);
  void check_body_size(std::uint64_t size) const;

  void on_request_impl(boost::beast::http::verb verb, Text method, Text target, int version, Error& error) override;
  void on_field_impl(boost::beast::http::field field, Text name, Text value, Error& error) override;
  std::size_t on_body_impl(Text bytes, Error& error) override;
  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text bytes, Error& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, Error& /*error*/) override {}
  void on_header_impl(Error& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Error& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Error& /*error*/) override {}
  void on_finish_impl(Error& /*error*/) override {}
  // NOLINTNEXTLINE(modernize-use-override): only newer versions of Beast have it.
  void on_trailer_field_impl(boost::beast::http::field /*field*/, Text /*name*/, Text /*value*/, Error& /*error*/) {}

  Request& request_;
  int version_ = 11;
  std::size_t head_bytes_ = 0;
  std::size_t body_size_max_ = 0;
};

}  // namespace outbox::http
