#include "power_cut/sweep.hpp"
#include "power_cut/workload.hpp"

namespace outbox::test {
namespace {

// From the first start through ingest and delivery, a restart, and emptying the store. It goes on for a few steps
// past the first failure.
void work(Workload& workload, Disk& disk, const Tripwire& tripwire) {
  constexpr int restart_at = 30, vacuum_at = 45;
  for (int step = 0, steps_left = 5; step <= vacuum_at && steps_left > 0; ++step) {
    try {
      if (step == restart_at) workload.stop();
      if (!workload.is_started()) workload.start();
      if (tripwire.has_tripped() && --steps_left % 2 == 0) workload.resend_what_is_in_doubt();
      step == vacuum_at ? workload.empty_and_vacuum() : workload.step();
    } catch (const store::StoreError& error) {
      require(tripwire.has_tripped() && error.kind != store::StoreError::Kind::damaged, error.what());
      if (error.kind != store::StoreError::Kind::sync_failed) continue;
      // The process ends.
      workload.end_abruptly(disk);
      disk.resume_after_kill();
    }
  }
}

void try_failing(Tripwire& tripwire) {
  const auto seed = setting("OUTBOX_SWEEP_SEED", 1);
  Disk disk;
  Workload workload(seed, false);
  disk.set_script(std::ref(tripwire));
  work(workload, disk, tripwire);

  disk.set_script({});
  if (!workload.is_started()) workload.start();
  workload.check_acceptance();
  workload.audit();

  // What it has acknowledged since the fault must be on the disk, and not only in memory.
  workload.end_abruptly(disk);
  Dice dice(seed);
  disk.resume_after_power_cut(dice);
  workload.check_file();
  workload.deliver_everything();
}

class IoSweep : public testing::TestWithParam<Fault> {};

TEST_P(IoSweep, NoFailingCallBreaksThePromiseOrTheFile) {
  const auto stride = setting("OUTBOX_SWEEP_STRIDE", is_sanitized ? 61 : 1);
  EXPECT_GT(sweep(GetParam(), stride, try_failing) * stride, 100U);
}

INSTANTIATE_TEST_SUITE_P(, IoSweep, each_fault, testing::PrintToStringParamName());

}  // namespace
}  // namespace outbox::test
