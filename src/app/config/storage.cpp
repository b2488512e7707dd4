#include "app/config/storage.hpp"

#include "core/text.hpp"

namespace outbox::app {
namespace {

bool reads_drop_oldest(Section& section) { return section.choice("when_full", {"refuse", "drop_oldest"}) == 1; }

void read_cleanup(Section& section, store::CleanupOptions& cleanup) {
  section.read_fraction("start", cleanup.start);
  section.read_fraction("target", cleanup.target);
  // Setting one of the two moves the other's default out of its way.
  if (!section.has("target")) cleanup.target = std::min(cleanup.target, cleanup.start * 7 / 8);
  if (!section.has("start")) cleanup.start = std::max(cleanup.start, cleanup.target);
  if (cleanup.target > cleanup.start) section.fail("target", "must not be above start");
  section.read("evict_early", cleanup.evict_early);
}

void read_tiers(Section& storage, std::vector<store::Tier>& tiers) {
  if (storage.has("tiers")) tiers.clear();
  storage.read_list_of_tables("tiers", [&](Section& section) {
    store::Tier& tier = tiers.emplace_back();
    section.require("above");
    section.require("max_priority");
    section.read_fraction("above", tier.above);
    section.read_number("max_priority", tier.max_priority, 0, 255);
  });
}

std::vector<json::Pointer> read_pointers(Section& section, std::string_view key) {
  std::vector<std::string> texts;
  section.read(key, texts);
  std::vector<json::Pointer> pointers;
  for (const auto& text : texts) {
    const auto pointer = json::Pointer::parse(text);
    if (!pointer) section.fail(key, R"(must hold JSON pointers such as "/device_id")");
    if (std::ranges::count(texts, text) > 1) section.fail(key, "must not name a pointer twice");
    pointers.push_back(*pointer);
  }
  return pointers;
}

void read_downsample(Section& section, store::DownsampleRule& rule) {
  section.read_fraction("above", rule.above);
  section.read("older_than", rule.older_than, Duration::zero());
  section.read("every", rule.every);
  const auto time = read_pointers(section, "time");
  if (time.size() > 1) section.fail("time", "must be one JSON pointer");
  if (!time.empty()) rule.time = time.front();
  rule.by = read_pointers(section, "by");
  section.require("fields");
  rule.fields = read_pointers(section, "fields");
}

}  // namespace

void read_storage(Section& root, store::Options& options) {
  root.read_table("storage", [&](Section& storage) {
    storage.read_size("max_size", options.max_size, INT64_MAX, store::max_size_min);
    storage.read_size("min_free", options.min_free, INT64_MAX, 0);
    storage.read("keep_delivered", options.keep_delivered, Duration::zero());
    storage.read("keep_dead", options.keep_dead);
    storage.read_table("cleanup", [&](Section& cleanup) { read_cleanup(cleanup, options.cleanup); });
    read_tiers(storage, options.tiers);
  });
  root.read_table("dedupe", [&](Section& dedupe) {
    dedupe.read("window", options.dedupe.window);
    dedupe.read_number("max_keys", options.dedupe.max_keys, 1, 1'000'000'000);
  });
}

void read_topic_capacity(Section& topic, const std::string& name, store::Options& options) {
  if (reads_drop_oldest(topic)) options.droppable_topics.push_back(name);
  topic.read_table("downsample", [&](Section& section) {
    if (topic.has("ordering_key")) topic.fail("downsample", "cannot be used with an ordering_key");
    if (!is_name(name + ".summary")) topic.fail("downsample", "needs a topic name with room for \".summary\"");
    read_downsample(section, options.downsample.emplace_back(store::DownsampleRule{name}));
  });
}

void read_max_backlog(Section& sink, SinkPolicy& policy) {
  sink.read_table("max_backlog", [&](Section& section) {
    BacklogLimit& limit = policy.max_backlog;
    section.read_number("messages", limit.messages, 1, INT64_MAX);
    section.read_size("size", limit.size);
    limit.drops_oldest = reads_drop_oldest(section);
    if (!section.has("size")) section.require("messages");
  });
}

}  // namespace outbox::app
