#include "admin/admin_server.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <mutex>

#include "admin/access.h"
#include "admin/http_server.h"
#include "admin/lookup_routes.h"
#include "admin/metrics.h"
#include "admin/page_files.h"
#include "admin/status_json.h"
#include "base/errors.h"

namespace tiermix::admin {
namespace {

constexpr std::string_view kBuyers = "/v1/buyers";
constexpr std::string_view kBuyer = "/v1/buyers/";
constexpr std::string_view kSeller = "/v1/sellers/";
constexpr const char* kPlainText = "text/plain; charset=utf-8";
constexpr const char* kPagePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

std::optional<Response> PageResponse(std::string_view name) {
  const auto file = std::ranges::find(PageFiles(), name, &PageFile::name);
  if (file == PageFiles().end()) return std::nullopt;
  const char* type = name.ends_with(".html")  ? "text/html; charset=utf-8"
                     : name.ends_with(".css") ? "text/css; charset=utf-8"
                     : name.ends_with(".svg") ? "image/svg+xml"
                                              : "text/javascript; charset=utf-8";
  return Response{
      Code::kOk, std::string(file->text), type, {{"Content-Security-Policy", kPagePolicy}}};
}

std::optional<Response> WrongMethod(const Request& request) {
  const bool takes_post = request.path == kBuyers;
  const std::string_view method = request.method;
  if (method == "GET" || method == "HEAD" || (takes_post && method == "POST")) return std::nullopt;
  Response response = Error(Code::kMethodNotAllowed, "This interface only reads. Use GET.");
  response.headers.emplace_back("Allow", takes_post ? "GET, HEAD, POST" : "GET, HEAD");
  return response;
}

}  // namespace

class AdminServer::Impl {
 public:
  explicit Impl(const JobOptions& options)
      : options_(options),
        listener_(options.http),
        lookups_(MakeLookups()),
        lookup_routes_(options, lookups_),
        server_(listener_, {.request = [this](const Request& request) { return Route(request); },
                            .each_second = [this] { history_.Add(*status(), clock_.Now()); }}) {}

  void Update(const RunStatus& status) {
    auto copy = std::make_shared<const RunStatus>(status);
    const std::scoped_lock lock(mutex_);
    status_.swap(copy);
  }

  Lookups* lookups(uint32_t task) { return &lookups_[task]; }
  const std::string& url() const { return listener_.url(); }

 private:
  std::deque<Lookups> MakeLookups() {
    std::deque<Lookups> by_task;
    while (by_task.size() < options_.tasks) by_task.emplace_back([this] { server_.Wake(); });
    return by_task;
  }

  std::shared_ptr<const RunStatus> status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

  Reply Route(const Request& request) {
    const std::string_view path = request.path;
    if (auto refusal = WrongMethod(request)) return *refusal;
    if (path == "/healthz") return Response{Code::kOk, "OK\n", kPlainText};

    const std::optional<Response> refusal = Refusal(request, options_.http);
    if (path == "/readyz") return Readiness(/*in_full=*/!refusal);
    if (path == "/" || path.starts_with("/page/")) return Page(path, refusal);
    if (refusal) return *refusal;

    if (path == kBuyers || path.starts_with(kBuyer) || path.starts_with(kSeller)) {
      return Look(request);
    }
    if (path == "/v1/history") return Json(HistoryJson(history_));
    if (path != "/v1/status" && path != "/metrics") return NoSuchPath();

    const std::shared_ptr<const RunStatus> run = status();
    const ProcessStatus process = ProcessStatus::Read(options_, started_);
    const Interval recent = history_.Recent();
    const Verdict verdict = Judge(*run, recent, options_, clock_.Uptime());
    if (path == "/v1/status") return Json(StatusJson(options_, process, *run, verdict, recent));
    return Response{Code::kOk, Metrics(options_, process, *run, verdict, lookup_routes_.timings()),
                    "text/plain; version=0.0.4; charset=utf-8"};
  }

  // The full reason may name brokers and topics.
  Response Readiness(bool in_full) const {
    const std::shared_ptr<const RunStatus> run = status();
    const std::string reason = WhyNotReady(*run);
    if (reason.empty()) return {Code::kOk, "OK\n", kPlainText};
    return {Code::kUnavailable, (in_full ? reason : std::string(Name(run->phase))) + '\n',
            kPlainText};
  }

  Reply Look(const Request& request) {
    if (!options_.streaming()) return Error(Code::kUnavailable, kNotStreaming);
    const std::shared_ptr<const RunStatus> run = status();
    // Among several tasks, each says for itself whether it is ready.
    if (const std::string reason = WhyNotReady(*run); !reason.empty() && run->places.size() <= 1) {
      return TryLater(Code::kUnavailable, reason);
    }
    const std::string_view path = request.path;
    try {
      if (path == kBuyers) return lookup_routes_.Buyers(request, run);
      if (path.starts_with(kSeller)) return lookup_routes_.Seller(path.substr(kSeller.size()), run);
      return lookup_routes_.Buyer(request, path.substr(kBuyer.size()), run);
    } catch (const UsageError& error) {
      return Error(Code::kBadRequest, error.what());
    }
  }

  // A browser cannot send a token by itself. So a refusal for want of one carries the page, which
  // holds no data, and asks for it.
  static Response Page(std::string_view path, const std::optional<Response>& refusal) {
    if (refusal && refusal->code != Code::kUnauthorized) return *refusal;
    if (path != "/") return PageResponse(path.substr(path.find('/', 1) + 1)).value_or(NoSuchPath());
    Response page = PageResponse("index.html").value();
    if (!refusal) return page;
    page.code = refusal->code;
    page.headers.insert(page.headers.end(), refusal->headers.begin(), refusal->headers.end());
    return page;
  }

  static Response NoSuchPath() {
    return Error(Code::kNotFound,
                 "There is no such path. There are /, /healthz, /readyz, /metrics, /v1/status, "
                 "/v1/history, /v1/buyers, /v1/buyers/ID and /v1/sellers/ID.");
  }

  const JobOptions& options_;
  Clock clock_;
  Instant started_ = clock_.Now();
  Listener listener_;

  mutable std::mutex mutex_;  // Guards status_.
  std::shared_ptr<const RunStatus> status_ =
      std::make_shared<const RunStatus>(RunStatus{.reported_at = clock_.Uptime()});
  History history_;
  std::deque<Lookups> lookups_;
  LookupRoutes lookup_routes_;
  HttpServer server_;  // Last, since its thread uses the rest.
};

AdminServer::AdminServer(const JobOptions& options) : impl_(std::make_unique<Impl>(options)) {
  spdlog::info("Serving status, metrics and lookups at {}", url());
}

AdminServer::~AdminServer() = default;

RunHooks AdminServer::Attach(RunHooks hooks) {
  hooks.lookups = std::bind_front(&Impl::lookups, impl_.get());
  hooks.url = url();
  hooks.on_status = [this, also = std::move(hooks.on_status)](const RunStatus& status) {
    impl_->Update(status);
    if (also) also(status);
  };
  return hooks;
}

const std::string& AdminServer::url() const { return impl_->url(); }

}  // namespace tiermix::admin
