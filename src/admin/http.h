#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "sink/json.h"

namespace tiermix::admin {

enum class Code : uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kTooLarge = 413,
  kMisdirected = 421,
  kTooManyRequests = 429,
  kInternalError = 500,
  kUnavailable = 503,
};

// The path and the query are decoded.
struct Request {
  std::string_view method;
  std::string path;
  std::vector<std::pair<std::string, std::string>> query;
  std::string_view host;
  std::string_view authorization;
  std::string_view body;
};

struct Response {
  Code code = Code::kOk;
  std::string body;
  const char* type = "application/json";
  std::vector<std::pair<const char*, const char*>> headers;
};

// Asked again whenever the server is woken, and every second, until it has the response.
using LateResponse = std::function<std::optional<Response>()>;
using Reply = std::variant<Response, LateResponse>;

inline Response Json(std::string json) { return {.body = std::move(json) + '\n'}; }

inline Response Error(Code code, std::string_view message) {
  return {code, JsonObject().Add("error", message).Close() + '\n'};
}

inline Response TryLater(Code code, std::string_view message) {
  Response response = Error(code, message);
  response.headers.emplace_back("Retry-After", "1");
  return response;
}

}  // namespace tiermix::admin
