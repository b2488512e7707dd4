#pragma once

#include <cstdint>

namespace outbox::deliver {

// Wakes a driver's thread from `poll`. Any thread may ring it, and it stays rung until it is silenced.
class Bell {
 public:
  static constexpr std::uint64_t stroke = 1;  // what a library must write to the descriptor

  Bell();
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;
  ~Bell();

  int descriptor() const { return descriptor_; }
  void ring() const;
  void silence() const;

 private:
  int descriptor_;
};

}  // namespace outbox::deliver
