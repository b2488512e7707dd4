#include "store/capacity/summary.hpp"

#include <charconv>

#include "core/json/writer.hpp"

namespace outbox::store {
namespace {

std::optional<double> number_in(std::optional<std::string_view> value) {
  double number = 0;
  if (!value || std::from_chars(value->begin(), value->end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

// RFC 3339, or seconds or milliseconds since 1970.
std::optional<WallTime> time_in(std::optional<std::string_view> value) {
  if (std::string scratch; value && json::is_string(*value)) return parse_time(json::unquote(*value, scratch));
  const auto number = number_in(value);
  constexpr double seconds_max = 1e11;  // in the year 5138; as milliseconds, in 1973
  if (!number || *number < 0 || *number >= 1000 * seconds_max) return std::nullopt;
  return WallTime(WallTime::duration(static_cast<std::int64_t>(*number < seconds_max ? *number * 1000 : *number)));
}

WallTime::duration length_of_window(const DownsampleRule& rule) {
  return std::chrono::ceil<WallTime::duration>(rule.every);
}

}  // namespace

std::optional<WallTime> window_of(const DownsampleRule& rule, std::string_view valid_json, WallTime received) {
  const auto time = rule.time ? time_in(rule.time->find(trim(valid_json))) : received;
  if (!time || *time < WallTime{}) return std::nullopt;
  return *time - time->time_since_epoch() % length_of_window(rule);
}

Cell cell_of(const DownsampleRule& rule, std::string_view valid_json, WallTime window) {
  Cell cell{window};
  json::Writer by(cell.by);
  by.begin_object();
  for (const json::Pointer& pointer : rule.by)
    by.key(pointer.text()).raw(pointer.find(trim(valid_json)).value_or("null"));
  by.end_object();
  return cell;
}

void Summary::add(const DownsampleRule& rule, std::string_view valid_json) {
  ++count_;
  fields_.resize(rule.fields.size());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const auto number = number_in(rule.fields[i].find(trim(valid_json)));
    if (!number) continue;
    Field& field = fields_[i];
    field.min = field.count == 0 ? *number : std::min(field.min, *number);
    field.max = field.count == 0 ? *number : std::max(field.max, *number);
    field.sum += *number;
    ++field.count;
  }
}

std::string Summary::json(const DownsampleRule& rule, const Cell& cell) const {
  std::string text;
  json::Writer out(text);
  out.begin_object().member("window_start", format_time(cell.window));
  out.member("window_end", format_time(cell.window + length_of_window(rule)));
  out.key("by").raw(cell.by).member("count", count_).key("fields").begin_object();
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    if (field.count == 0) continue;
    out.key(rule.fields[i].text()).begin_object().member("min", field.min).member("max", field.max);
    out.member("mean", static_cast<double>(field.sum / field.count)).end_object();
  }
  out.end_object().end_object();
  return text;
}

}  // namespace outbox::store
