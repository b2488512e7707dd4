#include "deliver/sinks/bell.hpp"

#include <system_error>

#include <sys/eventfd.h>
#include <unistd.h>

namespace outbox::deliver {

Bell::Bell() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
}

Bell::~Bell() { close(descriptor_); }

void Bell::ring() const { eventfd_write(descriptor_, stroke); }

void Bell::silence() const {
  eventfd_t strokes = 0;
  eventfd_read(descriptor_, &strokes);
}

}  // namespace outbox::deliver
