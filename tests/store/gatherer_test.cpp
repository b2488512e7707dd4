#include "store/gatherer.hpp"

#include <gtest/gtest.h>

namespace outbox::store {
namespace {

struct Post final : Job {
  Post() { bytes = 240; }
  void run(Engine& /*engine*/) override {}
};

class Gathering : public testing::Test {
 protected:
  // How many of the producers that come back at once join the next group before it begins.
  std::size_t gathered_after(Duration commit, std::size_t returning) {
    queue_.clear();
    gatherer_.note_commit(std::vector<Job*>(10, &post_), commit, inbox_, queue_);
    inbox_.push(std::vector<Job*>(returning, &post_));
    gatherer_.wait(inbox_, queue_);
    const auto gathered = queue_.size();
    inbox_.take(queue_, Duration::zero());
    return gathered;
  }

  Post post_;

 private:
  Gatherer gatherer_;
  Inbox<Job*> inbox_;
  std::deque<Job*> queue_;
};

TEST_F(Gathering, FollowsOnlyCommitsThatAreSlowAndSmall) {
  EXPECT_EQ(gathered_after(100us, 10), 0U);
  EXPECT_EQ(gathered_after(1s, 10), 10U);
  post_.bytes = 1 * MiB;
  EXPECT_EQ(gathered_after(1s, 10), 0U);
}

TEST_F(Gathering, StopsForAWhileWhenTheProducersDoNotComeBack) {
  EXPECT_EQ(gathered_after(2ms, 3), 3U);
  int commits = 0;
  while (commits <= 100 && gathered_after(1s, 10) == 0) ++commits;
  EXPECT_EQ(commits, 100);
}

}  // namespace
}  // namespace outbox::store
