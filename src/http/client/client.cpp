#include "http/client/client.hpp"

#include <deque>

#include <fmt/core.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "core/text.hpp"
#include "http/client/curl_loop.hpp"

namespace outbox::http {
namespace {

// A reply's excess is read to keep its connection, but not without end.
constexpr std::size_t dropped_bytes_max = 256 * KiB;

template <class Value>
Value info(CURL* handle, CURLINFO what) {
  Value value{};
  curl_easy_getinfo(handle, what, &value);
  return value;
}

// A libcurl handle, set up once and used for one call after another.
class Transfer {
 public:
  explicit Transfer(const ClientOptions& options) : options_(options) {
    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_PREREQFUNCTION, &Transfer::note_connected);
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_USERAGENT, "outboxd/" OUTBOXD_VERSION);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    // Otherwise giving up on a DNS lookup waits for its thread, and blocks the shard.
    set(CURLOPT_QUICK_EXIT, 1L);
    if (!options.ca_file.empty()) {
      set(CURLOPT_CAINFO, options.ca_file.c_str());
      set(CURLOPT_CAPATH, nullptr);
    }
    if (options.proxy) set(CURLOPT_PROXY, options.proxy->c_str());
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_easy_cleanup(handle); }

  static Transfer* of(CURL* handle) { return info<Transfer*>(handle, CURLINFO_PRIVATE); }

  void prepare(const Call& call) {
    if (url_ != call.url) set(CURLOPT_URL, (url_ = call.url).c_str());
    // libcurl only reads the list, so it can point into the call. "Expect:" saves large bodies a round trip.
    headers_.assign(call.headers.size() + 1, {const_cast<char*>("Expect:"), nullptr});
    for (std::size_t i = 0; i < call.headers.size(); ++i)
      headers_[i] = {const_cast<char*>(call.headers[i].c_str()), &headers_[i + 1]};
    set(CURLOPT_HTTPHEADER, headers_.data());
    if (call.body) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body->size()));
      set(CURLOPT_POSTFIELDS, call.body->empty() ? "" : call.body->data());
    } else {
      set(CURLOPT_HTTPGET, 1L);
    }
    reply = {};
    error_[0] = '\0';
    connected_ = false;
    dropped_bytes_ = 0;
    socket = -1;
    progress_ = {};
    last_progress_ = Timer::clock_type::now();
  }

  // Bytes that the kernel has taken are not yet progress: on a slow link its buffer can hold minutes' worth.
  bool has_stalled(Timer::time_point now) {
    int unacknowledged = 0;
    if (connected_) ioctl(socket, SIOCOUTQ, &unacknowledged);
    const Progress progress{info<curl_off_t>(handle, CURLINFO_SIZE_UPLOAD_T), unacknowledged};
    if (std::exchange(progress_, progress) != progress) last_progress_ = now;
    return now - last_progress_ >= options_.timeout;
  }

  void conclude(CURLcode result) {
    reply.status = static_cast<unsigned>(info<long>(handle, CURLINFO_RESPONSE_CODE));
    reply.retry_after =
        std::chrono::seconds(std::clamp<curl_off_t>(info<curl_off_t>(handle, CURLINFO_RETRY_AFTER), 0, INT32_MAX));
    // Once the receiver has given its status, trouble with the rest of its reply changes nothing.
    if (reply.status >= 200) return;
    const bool timed_out = result == CURLE_OPERATION_TIMEDOUT;
    // libcurl may have connected, found the connection dead, and failed to make another.
    const bool sent = connected_ && result != CURLE_COULDNT_CONNECT && result != CURLE_COULDNT_RESOLVE_HOST &&
                      result != CURLE_SSL_CONNECT_ERROR && result != CURLE_PEER_FAILED_VERIFICATION;
    reply.failure = !sent ? Reply::Failure::unreachable : timed_out ? Reply::Failure::timed_out : Reply::Failure::lost;
    reply.error = timed_out ? fmt::format("timed out: no {} for {}", sent ? "progress" : "connection",
                                          format_duration(options_.timeout))
                            : printable(error_[0] != '\0' ? error_.data() : curl_easy_strerror(result));
    if (const auto cause = info<long>(handle, CURLINFO_OS_ERRNO); result == CURLE_COULDNT_CONNECT && cause != 0) {
      reply.error += fmt::format(" ({})", std::generic_category().message(static_cast<int>(cause)));
    }
  }

  CURL* handle = curl_easy_init();
  bool in_progress = false;
  int socket = -1;
  Reply reply;
  Signal done;

 private:
  using Progress = std::pair<curl_off_t, int>;

  void set(CURLoption option, auto value) { curl_easy_setopt(handle, option, value); }

  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* transfer) {
    auto& self = *static_cast<Transfer*>(transfer);
    const auto kept = std::min(size, self.options_.reply_size_max - self.reply.body.size());
    self.reply.body.append(data, kept);
    self.dropped_bytes_ += size - kept;
    if (kept > 0) self.last_progress_ = Timer::clock_type::now();
    return self.dropped_bytes_ > dropped_bytes_max ? 0 : size;
  }

  static int note_connected(void* transfer, char* /*ip*/, char* /*local_ip*/, int /*port*/, int /*local_port*/) {
    static_cast<Transfer*>(transfer)->connected_ = true;
    return CURL_PREREQFUNC_OK;
  }

  const ClientOptions& options_;
  std::string url_;
  std::vector<curl_slist> headers_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  bool connected_ = false;
  std::size_t dropped_bytes_ = 0;
  Progress progress_;
  Timer::time_point last_progress_;
};

}  // namespace

class Client::Pool {
 public:
  Pool(Executor shard, ClientOptions options)
      : options_(std::move(options)),
        loop_(shard, [this](CURL* handle, CURLcode result) { finish(*Transfer::of(handle), result); }),
        watchdog_(shard) {
    loop_.on_socket = [](CURL* handle, int socket) {
      if (Transfer* transfer = Transfer::of(handle)) transfer->socket = socket;
    };
  }

  Task<Reply> send(const Call& call) {
    if (idle_.empty()) idle_.push_back(&transfers_.emplace_back(options_));
    Transfer& transfer = *idle_.back();
    idle_.pop_back();
    transfer.prepare(call);
    transfer.in_progress = true;
    loop_.add(transfer.handle);
    watch_progress();
    co_await transfer.done.wait();
    idle_.push_back(&transfer);
    co_return std::move(transfer.reply);
  }

  // Resuming a caller may start another transfer or destroy the pool, so that is left until this has returned.
  void cut_off(CURLcode result, const auto& is_chosen) {
    for (Transfer& transfer : transfers_) {
      if (!transfer.in_progress || !is_chosen(transfer)) continue;
      conclude(transfer, result);
      asio::post(watchdog_.get_executor(), [&transfer] { transfer.done.notify(); });
    }
  }

 private:
  void conclude(Transfer& transfer, CURLcode result) {
    transfer.conclude(result);
    transfer.in_progress = false;
    loop_.remove(transfer.handle);
  }

  void finish(Transfer& transfer, CURLcode result) {
    conclude(transfer, result);
    transfer.done.notify();
  }

  void watch_progress() {
    if (idle_.size() == transfers_.size() || std::exchange(watching_, true)) return;
    watchdog_.expires_after(options_.timeout / 8);
    watchdog_.async_wait([this, alive = std::weak_ptr(alive_)](boost::system::error_code cancelled) {
      if (cancelled || alive.expired()) return;
      cut_off(CURLE_OPERATION_TIMEDOUT,
              [now = Timer::clock_type::now()](Transfer& transfer) { return transfer.has_stalled(now); });
      watching_ = false;
      watch_progress();
    });
  }

  ClientOptions options_;
  CurlLoop loop_;
  std::deque<Transfer> transfers_;
  std::vector<Transfer*> idle_;
  Timer watchdog_;
  bool watching_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

Client::Client(Executor shard, ClientOptions options) : pool_(std::make_unique<Pool>(shard, std::move(options))) {}

Client::~Client() = default;

Task<Reply> Client::send(const Call& call) { return pool_->send(call); }

void Client::abort() {
  pool_->cut_off(CURLE_ABORTED_BY_CALLBACK, [](const Transfer&) { return true; });
}

std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return std::string(text ? text : "");
  };
  const auto scheme = part(CURLUPART_SCHEME);
  return scheme == "http" || scheme == "https"
             ? fmt::format("{}://{}:{}", scheme, part(CURLUPART_HOST), part(CURLUPART_PORT))
             : "";
}

}  // namespace outbox::http
