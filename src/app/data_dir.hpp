#pragma once

#include <filesystem>
#include <string>

namespace outbox::app {

// No shell sees a path in a file, or one that follows "file:", so "~/" is replaced here.
std::filesystem::path expand_home(const std::string& path);

// The small files beside the database, through which commands find the running agent.
class DataDir {
 public:
  static constexpr const char* token_file = "admin.token";
  static constexpr const char* admin_url_file = "admin.url";
  static constexpr const char* ingest_url_file = "ingest.url";
  // With TLS: the hash of each listener's public key.
  static constexpr const char* admin_pin_file = "admin.pin";
  static constexpr const char* ingest_pin_file = "ingest.pin";

  // $STATE_DIRECTORY, else $XDG_STATE_HOME/outboxd, else ~/.local/state/outboxd.
  static std::filesystem::path default_path();

  explicit DataDir(std::filesystem::path path) : path_(std::move(path)) {}

  // Makes the directory if need be, for its owner alone.
  void create() const;

  // Empty if there is no such file.
  std::string read(const char* name) const;
  void write(const char* name, const std::string& line) const;
  // Its block is kept under another name, so that it can be written again on a full disk.
  void remove(const char* name) const;

  // Generated the first time.
  std::string admin_token() const;

 private:
  std::filesystem::path spare_of(const char* name) const { return path_ / (std::string(name) + ".spare"); }

  std::filesystem::path path_;
};

}  // namespace outbox::app
