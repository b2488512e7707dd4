#include "app/data_dir.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "app/config/config.hpp"
#include "core/file.hpp"
#include "core/text.hpp"

namespace outbox::app {

namespace fs = std::filesystem;

fs::path expand_home(const std::string& path) {
  if (path != "~" && !path.starts_with("~/")) return path;
  const char* home = std::getenv("HOME");
  if (!home) throw UsageError(fmt::format("HOME is not set, so the path {} has no meaning", printable(path)));
  return home + path.substr(1);
}

fs::path DataDir::default_path() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value ? value : "");
  };
  // systemd may list several, with colons between them.
  if (auto state = variable("STATE_DIRECTORY"); !state.empty()) return take_until(state, ':');
  if (const auto state = variable("XDG_STATE_HOME"); !state.empty()) return fs::path(state) / "outboxd";
  if (const auto home = variable("HOME"); !home.empty()) return fs::path(home) / ".local/state/outboxd";
  throw UsageError("HOME is not set, so there is no default data directory; pass --data-dir");
}

void DataDir::create() const {
  try {
    fs::path partial;
    for (const auto& part : fs::absolute(path_)) {
      partial /= part;
      if (fs::exists(partial) && !fs::is_directory(partial)) throw std::system_error(ENOTDIR, std::generic_category());
      if (fs::create_directory(partial)) sync_parent_directory(partial);
    }
    if (access(path_.c_str(), R_OK | W_OK | X_OK) != 0) throw std::system_error(errno, std::generic_category());
    // A directory that holds other things may be shared on purpose; our files are private either way.
    if (std::error_code not_ours; fs::is_empty(path_)) fs::permissions(path_, fs::perms::owner_all, not_ours);
    // SQLite would make it readable by all, and gives the WAL the same mode.
    if (!fs::exists(path_ / "outbox.db")) File(path_ / "outbox.db", O_WRONLY | O_CREAT).sync();
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot write to the data directory {}: {}", path_.native(), error.code().message()));
  }
  // SQLite would fall back to reading, and later fail without naming the file or the cause.
  for (const auto& file : {path_ / "outbox.db", path_ / "outbox.db-wal"}) {
    if (access(file.c_str(), R_OK | W_OK) == 0 || errno == ENOENT) continue;
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(), "cannot write to " + file.native());
  }
}

std::string DataDir::read(const char* name) const {
  try {
    return std::string(trim(read_file(path_ / name)));
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) return "";
    throw;
  }
}

void DataDir::write(const char* name, const std::string& line) const {
  remove(name);
  // Over the old text, which needs no new block, and renamed into place, so that no reader and no crash finds half.
  const File file(spare_of(name), O_WRONLY | O_CREAT);
  file.write(line + '\n');
  file.truncate(std::ssize(line) + 1);
  file.sync();
  fs::rename(spare_of(name), path_ / name);
}

void DataDir::remove(const char* name) const {
  std::error_code gone;
  fs::rename(path_ / name, spare_of(name), gone);
}

std::string DataDir::admin_token() const {
  auto token = read(token_file);
  if (token.empty()) {
    for (const unsigned char byte : random_bytes(32)) token += fmt::format("{:02x}", byte);
    write(token_file, token);
  }
  return token;
}

}  // namespace outbox::app
