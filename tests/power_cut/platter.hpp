#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "power_cut/seeds.hpp"

namespace outbox::test {

// What a disk has promised to keep of some files, and the changes to them that no sync has covered yet.
class Platter {
 public:
  // By path. A file that does not exist has no content.
  using Image = std::map<std::string, std::optional<std::string>>;

  void create(const std::string& path) {
    directory_changes_.push_back({path, files_[path] = std::make_shared<File>()});
  }
  void remove(const std::string& path);
  bool has(const std::string& path) const { return files_.contains(path); }
  void sync_directory();

  void write(const std::string& path, std::size_t offset, std::string_view bytes);
  void resize(const std::string& path, std::size_t size) { files_.at(path)->unsynced.push_back({size}); }
  void sync(const std::string& path);
  // As Linux does when a sync fails: the writes can still be read, but no later sync will keep them.
  void forget_unsynced_writes(const std::string& path);

  // Decides the fate of each unsynced change, and returns the files as they will be found.
  Image cut_power(Dice& dice);

 private:
  struct Change {
    std::size_t offset;
    std::string bytes;  // if empty, `offset` is the file's new size
  };
  struct File {
    std::string durable;
    std::vector<Change> unsynced;
  };
  using Directory = std::map<std::string, std::shared_ptr<File>>;

  static void apply(const Change& change, std::string& content);
  static void apply_in_sector(std::span<const Change> changes, std::size_t number, std::string& content);
  static void apply_by_chance(File& file, Dice& dice);

  Directory files_, durable_files_;
  std::vector<Directory::value_type> directory_changes_;  // null for a removal
};

}  // namespace outbox::test
