#pragma once

#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace outbox::http {

// Bytes that the kernel has taken are not yet progress: on a slow link its buffer can hold minutes' worth.
inline int unacknowledged_bytes(int socket) {
  int bytes = 0;
  ioctl(socket, SIOCOUTQ, &bytes);
  return bytes;
}

}  // namespace outbox::http
