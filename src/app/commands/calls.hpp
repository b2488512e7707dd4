#pragma once

#include "app/commands/operate.hpp"

// How commands put their calls to the admin API.
namespace outbox::app {

Remote admin_of(const Operation& operation);
std::string sink_path(const Operation& operation, std::string_view rest);

// A JSON object of the members that are not empty.
std::string body_of(std::initializer_list<std::pair<std::string_view, std::string_view>> members);

// Posts a call that may take long, and returns its reply. A terminal shows its progress meanwhile.
std::string run_job(const Operation& operation, const std::string& path, const std::string& body);

}  // namespace outbox::app
