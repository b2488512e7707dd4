#include <map>

#include "e2e_delivery/common.hpp"

namespace outbox::test {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string> contents_of(const std::string& directory) {
  std::map<std::string, std::string> contents;
  for (const auto& entry : fs::directory_iterator(directory)) contents[entry.path()] = read_file(entry.path());
  return contents;
}

// What a receiver sees of each message, but for its id.
Texts as_received(const Receiver& receiver) {
  Texts all;
  for (const Received& request : receiver.requests()) {
    std::string& text = all.emplace_back(request.body);
    for (const char* name : {"Content-Type", "Outbox-Topic", "Outbox-Ordering-Key", "Outbox-Meta-Site-Name",
                             "Outbox-Meta-Blank", "X-Kind", "ce-subject"}) {
      text += fmt::format(" | {}", request.header(name));
    }
  }
  return all;
}

TEST(Export, SendLoadsItIntactAndOnlyOnce) {
  Receiver direct, reloaded;
  const auto config = [](const Receiver& receiver) {
    return http_sink(receiver.url(), "concurrency = 1") + "[topics.hooks]\nkeep_headers = ['X-Kind']";
  };
  AgentProcess from(config(direct)), to(config(reloaded));
  ASSERT_EQ(from.post("/ingest", "\"delivered\"").status, 202);
  ASSERT_TRUE(reaches(from, "delivered", 1));
  for (const auto* agent : {&from, &to}) ASSERT_EQ(agent->admin_post("/v1/sinks/default/pause").status, 200);
  const std::vector<std::tuple<std::string, std::string, Headers>> posts{
      {"a", "{\n  \"big\": 123456789012345678901234567890 }\n", {}},
      {"a", std::string("\0\xFF\r\n", 4), {{"Content-Type", "application/octet-stream"}, {"Outbox-Priority", "7"}}},
      {"b", "first", {{"Content-Type", "text/plain; charset=utf-8"}, {"Outbox-Ordering-Key", "pump 1"}}},
      {"b", "[2]", {{"Outbox-Ordering-Key", "pump 1"}, {"Outbox-Meta-Site-Name", "100% K\xF6ln"}}},
      {"b", "[3]", {{"Outbox-Ordering-Key", "K\xF6ln"}, {"Outbox-Meta-Blank", ""}, {"Outbox-Max-Age", "2h"}}},
      {"hooks", "[4]", {{"X-Kind", "push"}, {"Outbox-Max-Attempts", "3"}}},
      {"c",
       "[5]",
       {{"ce-specversion", "1.0"}, {"ce-id", "5"}, {"ce-source", "s"}, {"ce-type", "t"}, {"ce-subject", "x"}}},
      {"c", std::string(1024, '[') + std::string(1024, ']'), {}}};
  for (const auto& [topic, body, headers] : posts) ASSERT_EQ(from.post("/ingest/" + topic, body, headers).status, 202);
  EXPECT_THAT(from.command({"export"}).err, HasSubstr("an agent is running"));

  from.kill();
  const auto before = contents_of(from.data_dir);
  const Finished exported = from.command({"export"});
  EXPECT_EQ(exported.err, "8 message(s) exported\n");
  EXPECT_TRUE(contents_of(from.data_dir) == before);
  EXPECT_EQ(to.command({"send", "--json", "-"}, exported.out).out, "{\"accepted\":8,\"duplicates\":0}\n");
  std::string edited = "\xEF\xBB\xBF\r\n";
  for (const auto& line : lines_of(exported.out)) edited += line + "\r\n\r\n";
  EXPECT_EQ(to.command({"send", "--json", "-"}, edited).out, "{\"accepted\":0,\"duplicates\":8}\n");

  to.kill();
  EXPECT_THAT(to.command({"export"}).out,
              testing::AllOf(HasSubstr(R"("outbox-max-age":"7200000ms")"), HasSubstr(R"("outbox-max-attempts":"3")"),
                             HasSubstr(R"("outbox-meta-blank":"")")));
  for (auto* agent : {&from, &to}) {
    agent->start();
    ASSERT_EQ(agent->admin_post("/v1/sinks/default/resume").status, 200);
  }
  ASSERT_TRUE(reaches(from, "delivered", 9));
  ASSERT_TRUE(reaches(to, "delivered", 8));
  Texts expected = as_received(direct);
  expected.erase(expected.begin());
  EXPECT_EQ(as_received(reloaded), expected);
}

TEST(Export, EventsThatShareAnIdStayDistinct) {
  EmbeddedAgent from("dedupe.window = '1m'");
  for (const char* body : {"[1]", "[2]"}) {
    const Headers event{
        {"ce-specversion", "1.0"}, {"ce-id", "1"}, {"ce-source", "s"}, {"ce-type", "t"}, {"ce-x", "%FF"}};
    ASSERT_EQ(from.post("/ingest", body, event).outcome(), "202 queued");
    from.advance(2min);
  }
  from.stop();
  const Finished exported = from.command({"export"});
  EXPECT_THAT(exported.err, HasSubstr("not UTF-8"));
  const AgentProcess to;
  for (int load = 0; load < 2; ++load) EXPECT_EQ(to.command({"send", "-"}, exported.out).exit_code, 0);
  EXPECT_THAT(to.take_payloads(), ElementsAre("[1]", "[2]"));
}

TEST(Export, ReadsADamagedFileAndIncludesDeadLetters) {
  const Receiver receiver(answering(400));
  AgentProcess agent(http_sink(receiver.url()) + "[sinks.workers]\ntype = 'pull'");
  const auto id = agent.post("/ingest", "[1]").id();
  ASSERT_TRUE(reaches(agent, "dead", 1));
  ASSERT_EQ(agent.admin_post("/v1/sinks/default/pause").status, 200);
  ASSERT_EQ(agent.post_lines("/ingest", json_lines(5000)).status, 202);
  ASSERT_EQ(agent.stop(), 0);
  File(agent.data_dir + "/outbox.db", O_WRONLY).write_at(0, std::string(4096, '\0'));

  const auto before = contents_of(agent.data_dir);
  const auto lines = lines_of(agent.command({"export"}).out);
  EXPECT_TRUE(contents_of(agent.data_dir) == before);
  ASSERT_EQ(lines.size(), 5001);
  const Json first(lines.front());
  EXPECT_EQ(first["id"].text(), id);
  EXPECT_THAT(first["dead_for"].texts(), ElementsAre("default"));
  EXPECT_THAT(first["waiting_for"].texts(), ElementsAre("workers"));
  EXPECT_EQ(Json(lines.back())["event"]["data"].raw(), R"({"reading":4999})");
}

TEST(Export, SendStopsAtABadLineWithAllBeforeItStored) {
  const auto line = [](int id, std::string_view headers = "{}", std::string_view topic = "t") {
    return fmt::format(
        R"({{"outboxd_export":1,"headers":{},"event":{{"specversion":"1.0","id":"{}","source":"s","type":"{}"}}}})"
        "\n",
        headers, id, topic);
  };
  const AgentProcess agent;
  int id = 0;
  for (const auto& [bad, words] : std::vector<std::pair<std::string, std::string>>{
           {line(0).substr(0, 40) + '\n', "not a whole line"},
           {line(0, R"({"outbox-meta-x":"a%0D%0Ab: c"})"), "cannot be sent as a header"},
           {line(0, R"({"content-length":"1"})"), "cannot be sent as a header"},
           {line(0, "{}", "no topic"), "cannot be a topic"},
           {"{\"outboxd_export\":2}\n", "newer outboxd"}}) {
    const Finished run = agent.command({"send", "-"}, line(++id) + '\n' + bad + line(99));
    EXPECT_EQ(run.exit_code, 1);
    EXPECT_THAT(run.err, testing::AllOf(HasSubstr("line 3: "), HasSubstr(words)));
    EXPECT_EQ(agent.count("pending"), id);
  }
}

}  // namespace
}  // namespace outbox::test
