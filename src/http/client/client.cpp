#include "http/client/client.hpp"

#include <deque>

#include <fmt/core.h>

#include "core/text.hpp"
#include "http/client/curl_loop.hpp"
#include "http/client/send_queue.hpp"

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

// Under TLS 1.3 the handshake ends before the server has judged our certificate, so its refusal comes in place of a
// reply. libcurl tells of it only in OpenSSL's words.
bool is_refused_certificate(std::string_view error) {
  const auto alert = error.find(" alert ");
  if (alert == std::string_view::npos) return false;
  return std::ranges::any_of(std::array{"certificate", "unknown ca", "access denied", "decrypt error"},
                             [&](const char* cause) { return error.find(cause, alert) != std::string_view::npos; });
}

// Empty parts unless it is well formed.
class Url {
 public:
  explicit Url(const std::string& text) {
    is_valid_ = curl_url_set(parsed_.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK;
  }

  std::string part(CURLUPart which) const {
    char* text = nullptr;
    if (is_valid_) curl_url_get(parsed_.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text ? text : "";
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed_{curl_url(), curl_url_cleanup};
  bool is_valid_;
};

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
    if (!options.pinned_key.empty()) {
      set(CURLOPT_PINNEDPUBLICKEY, options.pinned_key.c_str());
      set(CURLOPT_SSL_VERIFYPEER, 0L);
      set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (!options.cert_file.empty()) {
      set(CURLOPT_SSLCERT, options.cert_file.c_str());
      set(CURLOPT_SSLKEY, options.key_file.c_str());
      // Otherwise OpenSSL asks the terminal for an encrypted key's password.
      set(CURLOPT_KEYPASSWD, "");
    }
    if (options.proxy) set(CURLOPT_PROXY, options.proxy->c_str());
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_easy_cleanup(handle); }

  static Transfer* of(CURL* handle) { return info<Transfer*>(handle, CURLINFO_PRIVATE); }

  void prepare(const Call& call, bool without_request) {
    if (connects_only != without_request) set(CURLOPT_CONNECT_ONLY, (connects_only = without_request) ? 1L : 0L);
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

  bool has_stalled(Timer::time_point now) {
    const int unacknowledged = connected_ ? unacknowledged_bytes(socket) : 0;
    const Progress progress{info<curl_off_t>(handle, CURLINFO_SIZE_UPLOAD_T), unacknowledged};
    if (std::exchange(progress_, progress) != progress) last_progress_ = now;
    return now - last_progress_ >= options_.timeout;
  }

  void conclude(CURLcode result) {
    // Until a transfer has started, the handle still shows the last one's reply.
    if (connected_) {
      reply.status = static_cast<unsigned>(info<long>(handle, CURLINFO_RESPONSE_CODE));
      reply.retry_after =
          std::chrono::seconds(std::clamp<curl_off_t>(info<curl_off_t>(handle, CURLINFO_RETRY_AFTER), 0, INT32_MAX));
    }
    // Once the receiver has given its status, trouble with the rest of its reply changes nothing.
    if (reply.status >= 200 || (connects_only && result == CURLE_OK)) return;
    const bool timed_out = result == CURLE_OPERATION_TIMEDOUT;
    // libcurl may have connected, found the connection dead, and failed to make another.
    const bool sent = connected_ && !connects_only && result != CURLE_COULDNT_CONNECT &&
                      result != CURLE_COULDNT_RESOLVE_HOST && result != CURLE_COULDNT_RESOLVE_PROXY &&
                      !is_refused_certificate(error_.data()) && result != CURLE_SSL_CONNECT_ERROR &&
                      result != CURLE_PEER_FAILED_VERIFICATION;
    reply.failure = !sent ? Reply::Failure::unreachable : timed_out ? Reply::Failure::timed_out : Reply::Failure::lost;
    reply.error = timed_out ? fmt::format("timed out: no {} for {}", sent ? "progress" : "connection",
                                          format_duration(options_.timeout))
                            : printable(error_[0] != '\0' ? error_.data() : curl_easy_strerror(result));
    // libcurl would quote it, password and all.
    if (reply.error.starts_with("Unsupported proxy")) reply.error = "the proxy's URL is not valid";
    if (const auto cause = info<long>(handle, CURLINFO_OS_ERRNO); result == CURLE_COULDNT_CONNECT && cause != 0) {
      reply.error += fmt::format(" ({})", std::generic_category().message(static_cast<int>(cause)));
    }
  }

  // How long the server may need to turn our certificate down, once a connection stands.
  Duration time_for_refusal() const {
    const Duration handshake(info<curl_off_t>(handle, CURLINFO_APPCONNECT_TIME_T));
    return handshake == Duration::zero() ? handshake : std::min<Duration>(handshake + 250ms, options_.timeout);
  }

  CURLcode read_refusal() const {
    char byte = 0;
    std::size_t size = 0;
    const CURLcode result = curl_easy_recv(handle, &byte, 1, &size);
    return is_refused_certificate(error_.data()) ? result : CURLE_OK;
  }

  CURL* handle = curl_easy_init();
  bool connects_only = false;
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

  Task<Reply> send(const Call& call, bool connects_only) {
    if (aborted) co_return Reply::unreachable("the sink is stopping");
    if (idle_.empty()) idle_.push_back(&transfers_.emplace_back(options_));
    Transfer& transfer = *idle_.back();
    idle_.pop_back();
    transfer.prepare(call, connects_only);
    transfer.in_progress = true;
    loop_.add(transfer.handle);
    watch_progress();
    co_await transfer.done.wait();
    if (connects_only && transfer.reply.failure == Reply::Failure::none) {
      Timer timer(watchdog_.get_executor(), transfer.time_for_refusal());
      co_await timer.async_wait(use_task);
      conclude(transfer, transfer.read_refusal());
    }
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

  bool aborted = false;

 private:
  void conclude(Transfer& transfer, CURLcode result) {
    transfer.conclude(result);
    transfer.in_progress = false;
    loop_.remove(transfer.handle);
  }

  void finish(Transfer& transfer, CURLcode result) {
    // A bare connection can be read only while its handle is in the loop.
    transfer.in_progress = false;
    if (!transfer.connects_only || result != CURLE_OK) conclude(transfer, result);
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

Task<Reply> Client::send(const Call& call) { return pool_->send(call, false); }

Task<Reply> Client::connect(std::string_view url) {
  Call call;
  call.url = url;
  co_return co_await pool_->send(call, true);
}

void Client::abort() {
  pool_->aborted = true;
  pool_->cut_off(CURLE_ABORTED_BY_CALLBACK, [](const Transfer&) { return true; });
}

std::string origin_of(const std::string& url) {
  const Url parsed(url);
  const auto scheme = parsed.part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return "";
  return fmt::format("{}://{}:{}", scheme, parsed.part(CURLUPART_HOST), parsed.part(CURLUPART_PORT));
}

bool is_proxy_url(const std::string& url) {
  constexpr std::array schemes{"http", "https", "socks5", "socks5h"};
  return std::ranges::count(schemes, Url(url).part(CURLUPART_SCHEME)) != 0;
}

}  // namespace outbox::http
