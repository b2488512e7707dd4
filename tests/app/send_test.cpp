#include <fmt/core.h>
#include <gmock/gmock.h>
#include <pty.h>
#include <sys/socket.h>

#include "support/agent.hpp"
#include "support/receiver.hpp"

namespace outbox::test {
namespace {

using loadgen::Descriptor;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// Of 100 bytes each, so that a few thousand make several requests.
std::string numbered_lines(int first, int last) {
  std::string lines;
  for (int number = first; number <= last; ++number) lines += fmt::format("{{\"n\":\"{:091}\"}}\n", number);
  return lines;
}

TEST(Send, LoadsAFileInOrder) {
  const EmbeddedAgent agent("sinks.default = {type = 'pull', topics = 'readings'}");
  const auto lines = numbered_lines(1, 5000);
  const Finished run = agent.command({"send", "--topic", "readings", agent.scratch.write("a.jsonl", lines)});
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_EQ(run.out, "5,000 message(s) queued on readings\n");
  EXPECT_EQ(run.err, "");
  EXPECT_TRUE(agent.take_payloads() == lines_of(lines));
}

TEST(Send, ReadsStandardInputAndCountsDuplicates) {
  const EmbeddedAgent agent("topics.default.dedupe_key = 'content'");
  EXPECT_EQ(agent.command({"send", "-", "--json"}, "\xEF\xBB\xBF[1]\r\n\r\n[1]\r\n[2]").out,
            "{\"accepted\":2,\"duplicates\":1}\n");
  EXPECT_EQ(agent.command({"send", "-"}, "\n").exit_code, 0);
  EXPECT_THAT(agent.take_payloads(), ElementsAre("[1]", "[2]"));
}

TEST(Send, StopsAtABadLineWithAllBeforeItStored) {
  const EmbeddedAgent agent;
  const Finished run = agent.command({"send", "-"}, numbered_lines(1, 3000) + "\n{oops}\n" + numbered_lines(1, 3000));
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.err, AllOf(HasSubstr("line 3002: invalid JSON at column 2"), HasSubstr("3,000 message(s) before")));
  EXPECT_EQ(agent.count("pending"), 3000);
}

TEST(Send, FitsItsRequestsToTheAgentsLimit) {
  const EmbeddedAgent agent("ingest.max_request_size = 1000");
  const Finished run = agent.command({"send", "-"}, numbered_lines(1, 100) + std::string(2000, '1') + "\n2\n");
  EXPECT_THAT(run.err, AllOf(HasSubstr("line 101: "), HasSubstr("larger than the limit")));
  EXPECT_TRUE(agent.take_payloads() == lines_of(numbered_lines(1, 100)));
}

TEST(Send, SaysWhatElseIsWrong) {
  const EmbeddedAgent agent("sinks.default = {type = 'pull', topics = 'readings'}");
  const Receiver down({}, {.starts_down = true});
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"send", "absent.jsonl"}, "cannot open absent.jsonl"},
      {{"send", "-"}, "no sink takes the topic 'default'"},
      {{"send", "-", "--url", agent.admin_address.local_url()}, "this is the admin listener"},
      {{"send", "-", "--url", down.url(), "--retry-for", "0"}, "no answer from the agent"}};
  for (const auto& [arguments, words] : cases) {
    const Finished run = agent.command(arguments, "1\n");
    EXPECT_EQ(run.exit_code, 1);
    EXPECT_THAT(run.err, HasSubstr(words));
  }
}

TEST(Send, ResendsWithTheSameKeyWhenAReplyIsLost) {
  const EmbeddedAgent agent;
  const Receiver relay([&](const Received& request) {
    const Response reply =
        agent.post_lines("/ingest", request.body, {{"Idempotency-Key", request.header("Idempotency-Key")}});
    return request.number % 2 == 0 ? Reply::drop() : Reply{.status = reply.status, .body = reply.body};
  });
  const auto lines = numbered_lines(1, 3000);
  EXPECT_EQ(run_outboxd({{"send", "-", "--url", relay.url()}, lines}).exit_code, 0);
  EXPECT_GE(relay.request_count(), 4);
  EXPECT_TRUE(agent.take_payloads() == lines_of(lines));
}

TEST(Send, StoresEveryLineOnceThoughTheAgentIsKilledAndComesBackOnAnotherPort) {
  AgentProcess agent;
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  const Descriptor input(ends[0]);
  Wire feed{Descriptor(ends[1])};
  Process sender({.arguments = {"send", "-", "--data-dir", agent.data_dir}, .input_descriptor = input.get()});

  feed.send(numbered_lines(1, 5000));
  ASSERT_TRUE(eventually([&] { return agent.count("pending") > 0; }));
  agent.kill();
  const std::jthread rest([&] {
    feed.send(numbered_lines(5001, 8000));
    feed.finish_sending();
  });
  EXPECT_TRUE(eventually([&] { return sender.errors().find("retrying") != std::string::npos; }));
  agent.start();
  EXPECT_EQ(sender.wait().exit_code, 0);
  EXPECT_TRUE(agent.take_payloads() == lines_of(numbered_lines(1, 8000)));
}

TEST(Send, ShowsProgressOnATerminal) {
  int near = -1, far = -1;
  ASSERT_EQ(openpty(&near, &far, nullptr, nullptr, nullptr), 0);
  const Descriptor screen(near);
  const EmbeddedAgent agent;
  const Finished run = run_outboxd({.arguments = {"send", "-", "--data-dir", agent.data_dir},
                                    .input = numbered_lines(1, 4000),
                                    .error_descriptor = Descriptor(far).get()});
  EXPECT_EQ(run.exit_code, 0);
  std::string shown;
  for (char c = 0; read(screen.get(), &c, 1) == 1;) shown += c;
  EXPECT_THAT(shown, testing::ContainsRegex(R"(\[=+ +\] +49%  1,966 messages)"));
  EXPECT_THAT(shown, testing::EndsWith("\r\x1b[K"));
}

}  // namespace
}  // namespace outbox::test
