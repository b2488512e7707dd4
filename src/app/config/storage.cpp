#include "app/config/storage.hpp"

namespace outbox::app {

void read_storage(Section& root, store::Options& options) {
  root.read_table("storage",
                  [&](Section& storage) { storage.read("keep_delivered", options.keep_delivered, Duration::zero()); });
  root.read_table("dedupe", [&](Section& dedupe) {
    dedupe.read("window", options.dedupe.window);
    dedupe.read_number("max_keys", options.dedupe.max_keys, 1, 1'000'000'000);
  });
}

void read_topic_capacity(Section& /*topic*/, const std::string& /*name*/, store::Options& /*options*/) {}

void read_max_backlog(Section& /*sink*/, SinkPolicy& /*policy*/) {}

}  // namespace outbox::app
