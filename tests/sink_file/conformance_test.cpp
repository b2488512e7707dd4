#include "conformance/suite.hpp"
#include "core/json/validate.hpp"
#include "support/json.hpp"
#include "support/scratch.hpp"

namespace outbox::test {
namespace {

// Going down is losing the directory, as when a volume is unmounted.
class FileEndpoint final : public Endpoint {
 public:
  FileEndpoint() {
    std::filesystem::create_directory(scratch_ / "volume");
    set(Condition::well);
  }

  std::string sink_toml() const override { return "type = 'file'\npath = '" + scratch_ / "mounted/out.ndjson" + "'"; }
  bool can_be(Condition condition) const override {
    return condition == Condition::well || condition == Condition::down;
  }
  std::size_t oversize() const override { return 0; }

  void set(Condition condition) override {
    std::filesystem::remove(scratch_ / "mounted");
    if (condition == Condition::well) std::filesystem::create_directory_symlink("volume", scratch_ / "mounted");
  }

  std::vector<std::string> payloads() override {
    auto lines = lines_of(scratch_.read("volume/out.ndjson"));
    std::erase_if(lines, [](const std::string& line) { return json::scan(line).has_value(); });  // torn by a kill
    return lines;
  }

 private:
  Scratch scratch_;
};

INSTANTIATE_TEST_SUITE_P(File, Conformance,
                         testing::Values(EndpointType{"file", [] { return std::make_unique<FileEndpoint>(); }}),
                         name_of_type);

}  // namespace
}  // namespace outbox::test
