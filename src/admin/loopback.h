#pragma once

#include <netinet/in.h>

namespace tiermix::admin {

// All of 127.0.0.0/8.
inline bool IsLoopback(in_addr address) {
  return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

}  // namespace tiermix::admin
