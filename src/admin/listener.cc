#include "admin/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "admin/loopback.h"
#include "base/errors.h"

namespace tiermix::admin {
namespace {

using Address = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

std::string Join(std::string_view host, std::string_view port) {
  return host.find(':') == std::string_view::npos ? fmt::format("{}:{}", host, port)
                                                  : fmt::format("[{}]:{}", host, port);
}

Address Resolve(const std::string& host, uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw UsageError("http.listen names the host {:?}: {}. Give an address of this machine.", host,
                     gai_strerror(error));
  }
  return {found, freeaddrinfo};
}

bool StaysOnThisMachine(const sockaddr& address) {
  if (address.sa_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  return IsLoopback(reinterpret_cast<const sockaddr_in&>(address).sin_addr);
}

// Returns the socket, or else an errno, negated.
int Listen(const addrinfo& address) {
  const int descriptor = socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return -errno;
  const int yes = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  if (bind(descriptor, address.ai_addr, address.ai_addrlen) == 0 &&
      listen(descriptor, SOMAXCONN) == 0) {
    return descriptor;
  }
  const int error = errno;
  close(descriptor);
  return -error;
}

std::string BoundUrl(int descriptor) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  getsockname(descriptor, address, &size);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return "http://" + Join(host.data(), port.data());
}

}  // namespace

Listener::Listener(const HttpOptions& options) {
  const std::string wanted = Join(options.host, std::to_string(options.port));
  const Address address = Resolve(options.host, options.port);
  if (!StaysOnThisMachine(*address->ai_addr) && options.token.empty()) {
    throw UsageError(
        "http.listen is {}, where other machines could read every buyer's row. Set http.token, "
        "such as \"${{TIERMIX_TOKEN}}\", or listen on 127.0.0.1.",
        wanted);
  }
  descriptor_ = Listen(*address);
  if (descriptor_ == -EADDRINUSE && !options.chosen) {
    spdlog::warn(
        "Another process has {}, so this one takes a free port. Set http.listen to choose.",
        wanted);
    descriptor_ = Listen(*Resolve(options.host, 0));
  }
  if (descriptor_ < 0) {
    throw Failure("Cannot listen on {}: {}. Set http.listen to another address, or to \"\".",
                  wanted, std::generic_category().message(-descriptor_));
  }
  url_ = BoundUrl(descriptor_);
}

Listener::~Listener() { close(descriptor_); }

}  // namespace tiermix::admin
