#pragma once

#include <functional>
#include <optional>
#include <span>

#include "app/config/config.hpp"

namespace toml::inline v3 {
class node;
}  // namespace toml::inline v3

namespace outbox::app {

// One table of the configuration file. Each `read` leaves its target alone if the key is absent. The keys that were
// asked for are the valid ones: any other is an error once the table has been read.
class Section {
 public:
  using Reader = std::function<void(Section&)>;

  static void read_file(const std::string& path, const Reader& reader);

  void read_table(std::string_view key, const Reader& reader);
  // For a table of tables, such as `sinks`, in the order of the file.
  void read_each_table(std::string_view key, const std::function<void(const std::string& name, Section&)>& reader);
  void read_list_of_tables(std::string_view key, const Reader& reader);

  void read(std::string_view key, bool& target);
  void read(std::string_view key, std::string& target);
  // One string counts as a list of one.
  void read(std::string_view key, std::vector<std::string>& target);
  void read(std::string_view key, std::vector<std::pair<std::string, std::string>>& target);
  void read(std::string_view key, Duration& target, Duration min = 1ms);
  // Above 0, and up to 1.
  void read_fraction(std::string_view key, double& target);
  void read_size(std::string_view key, std::size_t& target, std::size_t max = SIZE_MAX, std::size_t min = 1);
  // The path of a file that must exist. Empty if the key is absent.
  std::string existing_file(std::string_view key);

  template <class Number>
  void read_number(std::string_view key, Number& target, std::int64_t min, std::int64_t max) {
    if (const auto number = integer(key, min, max)) target = static_cast<Number>(*number);
  }

  // The position in `names` of the key's value, in any letter case.
  std::optional<std::size_t> choice(std::string_view key, const std::vector<std::string_view>& names);

  // Like `fail`, but reported after any unknown key, which is the likelier cause.
  void require(std::string_view key);
  // Keys that have not been read are then no error.
  void pass_over_the_rest();
  // An empty key blames the table itself.
  [[noreturn]] void fail(std::string_view key, std::string_view rule) const;
  // Also counts the key as valid.
  bool has(std::string_view key) { return find(key) != nullptr; }

  // Of the table as far as it has been read, with the variables, secrets and certificates that it refers to.
  std::uint64_t digest() const;
  // Counts a file's content in the digest. Whoever opens it for use reports any trouble with it.
  void depend_on_file(const std::string& path) const;

 private:
  Section(const toml::node& table, std::string path, const Section* parent = nullptr)
      : table_(table), path_(std::move(path)), parent_(parent) {}

  void depend_on(std::string_view text) const;
  void run(const Reader& reader);
  const toml::node* find(std::string_view key);
  std::string path_to(std::string_view key) const;
  std::string text_of(const toml::node& node, std::string_view key, std::string_view expected) const;
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t min, std::int64_t max);

  const toml::node& table_;
  std::string path_;
  const Section* parent_;
  mutable std::uint64_t references_digest_ = 0;
  std::vector<std::string> known_;
  std::string missing_;
};

}  // namespace outbox::app
