#pragma once

#include "app/config/section.hpp"

namespace outbox::app {

deliver::SinkOptions read_sink(const std::string& name, Section& section);

// The sink named "default" that `--to URL` stands for. With no URL it is a pull sink, so that messages wait.
deliver::SinkOptions default_sink(const std::string& url);

}  // namespace outbox::app
