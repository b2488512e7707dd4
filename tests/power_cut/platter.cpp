#include "power_cut/platter.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace outbox::test {
namespace {

constexpr std::size_t sector = 512;

}  // namespace

void Platter::remove(const std::string& path) {
  files_.erase(path);
  directory_changes_.emplace_back(path, nullptr);
}

void Platter::sync_directory() {
  for (auto& [path, file] : std::exchange(directory_changes_, {})) durable_files_[path] = std::move(file);
}

void Platter::write(const std::string& path, std::size_t offset, std::string_view bytes) {
  if (!bytes.empty()) files_.at(path)->unsynced.push_back({offset, std::string(bytes)});
}

void Platter::sync(const std::string& path) {
  File& file = *files_.at(path);
  for (const Change& change : std::exchange(file.unsynced, {})) apply(change, file.durable);
}

void Platter::forget_unsynced_writes(const std::string& path) {
  std::erase_if(files_.at(path)->unsynced, [](const Change& change) { return !change.bytes.empty(); });
}

void Platter::apply(const Change& change, std::string& content) {
  if (change.bytes.empty()) return content.resize(change.offset);
  content.resize(std::max(content.size(), change.offset + change.bytes.size()));
  content.replace(change.offset, change.bytes.size(), change.bytes);
}

void Platter::apply_in_sector(std::span<const Change> changes, std::size_t number, std::string& content) {
  for (const Change& change : changes) {
    const auto begin = std::max(change.offset, number * sector);
    const auto end = std::min(change.offset + change.bytes.size(), (number + 1) * sector);
    if (begin < end) apply({begin, change.bytes.substr(begin - change.offset, end - begin)}, content);
  }
}

// Each change fares on its own, so a later one may be kept where an earlier one is lost.
void Platter::apply_by_chance(File& file, Dice& dice) {
  // Of a hundred. Cuts that spoil little matter too: they leave a commit that is almost whole.
  constexpr std::array<std::size_t, 6> odds_of_harm{0, 2, 10, 50, 90, 100};
  const auto odds = odds_of_harm[dice.below(odds_of_harm.size())];
  const bool tears = !dice.one_in(3);
  const auto changes = std::exchange(file.unsynced, {});
  for (const Change& change : changes) {
    if (dice.below(100) >= odds) {
      apply(change, file.durable);
    } else if (tears && dice.one_in(2)) {
      // A sector of a torn write is old, new, or noise as far as the write reached.
      for (std::size_t at = 0, size = 0; at < change.bytes.size(); at += size) {
        size = sector - (change.offset + at) % sector;
        Change piece{change.offset + at, change.bytes.substr(at, size)};
        const bool is_noise = dice.one_in(16);
        if (is_noise) std::ranges::generate(piece.bytes, [&] { return static_cast<char>(dice.next()); });
        if (!dice.one_in(2)) continue;
        // The sector came whole from the page cache, so around the noise it has the earlier writes.
        if (is_noise) apply_in_sector({changes.data(), &change}, piece.offset / sector, file.durable);
        apply(piece, file.durable);
      }
    }
  }
}

Platter::Image Platter::cut_power(Dice& dice) {
  for (auto& [path, file] : std::exchange(directory_changes_, {})) {
    auto& entry = durable_files_[path];
    if (dice.one_in(2)) entry = std::move(file);
  }
  files_.clear();
  Image image;
  for (const auto& [path, file] : durable_files_) {
    auto& content = image[path];
    if (!file) continue;
    apply_by_chance(*file, dice);
    content = file->durable;
    files_[path] = file;
  }
  return image;
}

}  // namespace outbox::test
