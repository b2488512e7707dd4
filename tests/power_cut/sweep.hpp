#pragma once

#include <gtest/gtest.h>

#include "power_cut/disk.hpp"

namespace outbox::test {

struct Fault {
  Disk::Fate fate;
  bool persists;

  friend std::ostream& operator<<(std::ostream& out, const Fault& fault) {
    return out << (fault.fate == Disk::Fate::io_error ? "IoError" : "DiskFull")
               << (fault.persists ? "FromThenOn" : "Once");
  }
};

inline const auto each_fault = testing::Values(Fault{Disk::Fate::io_error, false}, Fault{Disk::Fate::io_error, true},
                                               Fault{Disk::Fate::disk_full, false}, Fault{Disk::Fate::disk_full, true});

// A disk's script that lets some calls pass, and fails the next.
class Tripwire {
 public:
  Tripwire(Fault fault, std::size_t calls_to_pass) : fault_(fault), calls_to_pass_(calls_to_pass) {}

  Disk::Fate operator()(const Disk::Call& call) {
    if (fault_.fate == Disk::Fate::stop && !call.is_change()) return Disk::Fate::pass;
    const bool takes_room = call.kind == Disk::Call::Kind::write || call.kind == Disk::Call::Kind::grow;
    if (fault_.fate == Disk::Fate::disk_full && !takes_room) return Disk::Fate::pass;
    const std::size_t number = calls_++;
    return number == calls_to_pass_ || (fault_.persists && number > calls_to_pass_) ? fault_.fate : Disk::Fate::pass;
  }
  bool has_tripped() const { return calls_ > calls_to_pass_; }

 private:
  Fault fault_;
  std::size_t calls_to_pass_;
  std::atomic<std::size_t> calls_ = 0;
};

// Calls `try_failing` with a Tripwire for each call in turn, until one is not reached. Returns how many were.
std::size_t sweep(Fault fault, std::size_t stride, const auto& try_failing) {
  for (std::size_t tried = 0;; ++tried) {
    SCOPED_TRACE(testing::Message() << "failing call " << tried * stride);
    Tripwire tripwire(fault, tried * stride);
    EXPECT_NO_THROW(try_failing(tripwire));
    if (tripwire.has_tripped() && !testing::Test::HasFailure()) continue;
    std::cout << tried << " calls were failed, in steps of " << stride << '\n';
    return tried;
  }
}

}  // namespace outbox::test
