#include "admin/access.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <arpa/inet.h>

#include "admin/loopback.h"

namespace tiermix::admin {
namespace {

// Takes as long wherever the two differ.
bool SameSecret(std::string_view given, std::string_view secret) {
  size_t differences = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i) {
    differences |= static_cast<uint8_t>(given[i] ^ secret[i % secret.size()]);
  }
  return differences == 0;
}

bool HasToken(std::string_view authorization, std::string_view token) {
  constexpr std::string_view kScheme = "bearer ";
  if (absl::AsciiStrToLower(std::string(authorization.substr(0, kScheme.size()))) != kScheme)
    return false;
  std::string given(authorization.substr(kScheme.size()));
  absl::StripAsciiWhitespace(&given);
  return SameSecret(given, token);
}

// The port is left alone, since a tunnel changes it.
bool NamesThisMachine(std::string_view host, const std::string& listening_on) {
  if (host == "[::1]" || host.starts_with("[::1]:")) return true;
  const std::string name(host.substr(0, host.find(':')));
  in_addr address{};
  if (inet_pton(AF_INET, name.c_str(), &address) == 1) return IsLoopback(address);
  return absl::EqualsIgnoreCase(name, "localhost") || absl::EqualsIgnoreCase(name, listening_on);
}

}  // namespace

std::optional<Response> Refusal(const Request& request, const HttpOptions& options) {
  if (options.token.empty()) {
    // Otherwise any web page could read from here, by pointing a name of its own at 127.0.0.1.
    if (NamesThisMachine(request.host, options.host)) return std::nullopt;
    return Error(Code::kForbidden,
                 "The Host header must be localhost or a loopback address. To serve under another "
                 "name, set http.token.");
  }
  if (HasToken(request.authorization, options.token)) return std::nullopt;
  Response refusal =
      Error(Code::kUnauthorized, "Send http.token in the header \"Authorization: Bearer TOKEN\".");
  refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
  return refusal;
}

}  // namespace tiermix::admin
