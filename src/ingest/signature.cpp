#include "ingest/signature.hpp"

#include <fmt/format.h>

#include "core/crypto.hpp"
#include "core/refusal.hpp"

namespace outbox::ingest {
namespace {

using Scheme = Verification::Scheme;

std::string encode(std::string_view code, Scheme scheme) {
  std::string text;
  if (scheme == Scheme::standard) {
    append_base64(text, code);
  } else {
    for (const unsigned char byte : code) fmt::format_to(std::back_inserter(text), "{:02x}", byte);
  }
  return text;
}

// What follows `label` in each item that starts with it.
std::vector<std::string_view> labelled(std::string_view list, char separator, std::string_view label) {
  std::vector<std::string_view> values;
  while (!list.empty()) {
    const auto item = trim(take_until(list, separator));
    if (starts_with_ignoring_case(item, label)) values.push_back(item.substr(label.size()));
  }
  return values;
}

}  // namespace

Signature::Signature(const http::Request& request, const Verification& verification)
    : request_(request), verification_(verification) {
  if (verification.scheme == Scheme::github) read_github();
  if (verification.scheme == Scheme::stripe) read_stripe();
  if (verification.scheme == Scheme::standard) read_standard();
}

std::string_view Signature::required_header(const std::string& name) const {
  if (const auto value = request_.header(name)) return *value;
  if (!request_.header("authorization")) request_.refuse_if_from_web_page();
  throw Refusal(Code::unauthorized,
                fmt::format("this topic takes signed webhooks, and the header {} is missing", name));
}

void Signature::read_github() { claims_ = labelled(required_header("x-hub-signature-256"), ',', "sha256="); }

void Signature::read_stripe() {
  const auto header = required_header("stripe-signature");
  const auto times = labelled(header, ',', "t=");
  timestamp_ = times.empty() ? "" : times.front();
  head_ = fmt::format("{}.", *timestamp_);
  claims_ = labelled(header, ',', "v1=");
}

void Signature::read_standard() {
  // Svix, where the standard comes from, sends the same under its own name.
  const std::string prefix = request_.header("svix-signature") ? "svix-" : "webhook-";
  claims_ = labelled(required_header(prefix + "signature"), ' ', "v1,");
  timestamp_ = required_header(prefix + "timestamp");
  head_ = fmt::format("{}.{}.", required_header(prefix + "id"), *timestamp_);
}

void Signature::require_fresh(WallTime now) const {
  if (!timestamp_) return;
  const auto seconds = parse_count(*timestamp_);
  if (!seconds) throw Refusal(Code::unauthorized, "the signature's timestamp is not a number of seconds");
  const double age = to_seconds(now.time_since_epoch()) - static_cast<double>(*seconds);
  if (std::abs(age) <= to_seconds(verification_.tolerance)) return;
  throw Refusal(Code::unauthorized,
                fmt::format("the signature's timestamp is more than {} {} the agent's clock",
                            format_duration(verification_.tolerance), age > 0 ? "behind" : "ahead of"));
}

void Signature::require_match(std::string_view body) const {
  const bool is_hex = verification_.scheme != Scheme::standard;
  for (const std::string& key : verification_.keys) {
    const auto expected = encode(hmac_sha256(key, head_, body), verification_.scheme);
    for (const auto claim : claims_) {
      if (equals_secret(is_hex ? to_lower(claim) : std::string(claim), expected)) return;
    }
  }
  throw Refusal(Code::unauthorized, "the signature does not match the body under any of this topic's secrets");
}

}  // namespace outbox::ingest
