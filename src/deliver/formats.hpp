#pragma once

#include "deliver/driver.hpp"
#include "deliver/format.hpp"

namespace outbox::deliver {

// Why `format` cannot carry the message, if it cannot.
std::optional<std::string> format_objection(Format format, const Parcel& parcel);

// Bare payloads, or CloudEvents, one to a line or as a JSON array.
std::string encode_lines(Format format, std::span<const Parcel> parcels);
std::string encode_array(Format format, std::span<const Parcel> parcels);

}  // namespace outbox::deliver
