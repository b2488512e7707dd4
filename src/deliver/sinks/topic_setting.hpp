#pragma once

#include <string>
#include <string_view>

// A destination's `topic` setting, in which a placeholder may stand for each message's topic.
namespace outbox::deliver {

inline constexpr std::string_view topic_placeholder = "{topic}";

inline bool names_one_topic(std::string_view setting) {
  return setting.find(topic_placeholder) == std::string_view::npos;
}

inline std::string fill_in_topic(std::string setting, std::string_view topic) {
  for (auto at = setting.find(topic_placeholder); at != std::string::npos;
       at = setting.find(topic_placeholder, at + topic.size())) {
    setting.replace(at, topic_placeholder.size(), topic);
  }
  return setting;
}

}  // namespace outbox::deliver
