#include "app/commands/export.hpp"

#include "app/commands/export_line.hpp"
#include "app/commands/table.hpp"
#include "app/config/config.hpp"
#include "store/sql/database.hpp"

namespace outbox::app {

void export_messages(const Target& target) {
  const auto data_dir = load_location(target.config_file, target.data_dir, false).data_dir;
  const auto file = data_dir / "outbox.db";
  if (!std::filesystem::exists(data_dir)) {
    throw std::runtime_error(fmt::format("there is no data directory {}; pass --data-dir", data_dir.native()));
  }

  const auto check_output = [](bool is_written) {
    if (!is_written) throw std::system_error(errno, std::generic_category(), "cannot write the export");
  };
  std::uint64_t exported = 0, altered = 0, unreadable = 0;
  std::string line;
  try {
    unreadable = store::for_each_undelivered(file, [&](const store::Undelivered& message) {
      line.clear();
      if (!append_export_line(line, message)) ++altered;
      check_output(std::fwrite(line.data(), 1, line.size(), stdout) == line.size());
      ++exported;
    });
  } catch (const store::StoreError& error) {
    if (error.kind == store::StoreError::Kind::locked) {
      throw std::runtime_error(fmt::format("an agent is running on {}; stop it first", data_dir.native()));
    }
    throw std::runtime_error(fmt::format("cannot export {}: {}", file.native(), error.what()));
  }
  check_output(std::fflush(stdout) == 0);
  if (altered > 0) {
    fmt::print(
        stderr,
        "{} message(s) had a content type, key or attribute with bytes that are not UTF-8; those became U+FFFD\n",
        with_separators(altered));
  }
  fmt::print(stderr, "{} message(s) exported{}\n", with_separators(exported),
             unreadable == 0 ? "" : fmt::format("; {} more cannot be read", with_separators(unreadable)));
}

}  // namespace outbox::app
