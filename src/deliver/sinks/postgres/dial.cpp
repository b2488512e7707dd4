#include "deliver/sinks/postgres/dial.hpp"

#include <map>
#include <mutex>
#include <thread>

#include <libpq-fe.h>
#include <netdb.h>

#include "core/text.hpp"
#include "deliver/sinks/postgres/options.hpp"

// Left to itself, libpq looks names up with no time limit and, unless it may block, never gives up on a silent host
// to try the next. So the hosts are resolved here and given to it one address at a time.
namespace outbox::deliver::postgres {
namespace {

using Settings = std::map<std::string, std::string>;

std::optional<Settings> parse(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed(PQconninfoParse(url.c_str(), nullptr),
                                                                              PQconninfoFree);
  if (!parsed) return std::nullopt;
  Settings settings;
  for (const PQconninfoOption* option = parsed.get(); option->keyword; ++option) {
    if (option->val) settings[option->keyword] = option->val;
  }
  return settings;
}

std::vector<std::string> look_up(const std::string& host, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return {};
  std::vector<std::string> addresses;
  for (const addrinfo* each = found; each; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0)
      addresses.emplace_back(text.data());
  }
  freeaddrinfo(found);
  return addresses;
}

std::vector<std::string> resolve(const std::string& host, const Patience& patience) {
  if (auto literal = look_up(host, AI_NUMERICHOST); !literal.empty()) return literal;
  struct Answer {
    Bell is_ready;
    std::mutex mutex;
    std::vector<std::string> addresses;
  };
  // A lookup cannot be interrupted, only left behind.
  const auto answer = std::make_shared<Answer>();
  std::thread([answer, host] {
    const std::lock_guard lock(answer->mutex);
    answer->addresses = look_up(host, 0);
    answer->is_ready.ring();
  }).detach();
  if (!patience.wait_for(answer->is_ready.descriptor(), POLLIN)) return {};
  const std::lock_guard lock(answer->mutex);
  return answer->addresses;
}

// Null, with the reason in `complaint`, if it fails.
Link log_in(const Settings& settings, const Patience& patience, std::string& complaint) {
  std::vector<const char*> keywords, values;
  for (const auto& [keyword, value] : settings) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  Link link(PQconnectStartParams(keywords.data(), values.data(), 0), PQfinish);
  // By default notices go to standard error, and they may quote a payload.
  PQsetNoticeProcessor(link.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  auto state = PQstatus(link.get()) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  for (; state != PGRES_POLLING_OK; state = PQconnectPoll(link.get())) {
    if (state == PGRES_POLLING_FAILED) {
      complaint = PQerrorMessage(link.get());
      return {nullptr, PQfinish};
    }
    if (!patience.wait_for(PQsocket(link.get()), state == PGRES_POLLING_READING ? POLLIN : POLLOUT)) {
      complaint = "no answer within " + format_duration(patience.timeout);
      return {nullptr, PQfinish};
    }
  }
  return link;
}

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> items(std::ranges::count(list, ',') + 1);
  for (std::string& item : items) item = take_until(list, ',');
  return items;
}

}  // namespace

std::optional<std::string> url_flaw(const std::string& url) {
  auto settings = url.find('\0') == std::string::npos ? parse(url) : std::nullopt;
  if (!settings)
    return "must be a connection string that libpq takes, such as postgresql://USER:PASSWORD@HOST/DATABASE";
  // A bare '@' or '/' in a password spills the rest of it into parts that error messages quote.
  const auto holds = [&](const char* keyword) { return (*settings)[keyword].find('@') != std::string::npos; };
  const bool is_uri = url.starts_with("postgresql://") || url.starts_with("postgres://");
  if ((*settings)["port"].find_first_not_of("0123456789,") != std::string::npos ||
      (is_uri && (holds("host") || holds("dbname")))) {
    return "has a malformed host or port; in a password, write '@' as %40 and '/' as %2F";
  }
  return std::nullopt;
}

Link dial(const std::string& url, Patience patience) {
  Settings settings = parse(url).value_or(Settings{});
  settings["client_encoding"] = "UTF8";
  settings.emplace("fallback_application_name", "outboxd");
  if (const auto seconds = parse_count(settings["connect_timeout"]); seconds && *seconds > 0)
    patience.timeout =
        std::min<Duration>(patience.timeout, std::chrono::seconds(std::min<std::uint64_t>(*seconds, 86400)));

  const auto hosts = split_list(settings["host"]);
  const auto ports = split_list(settings["port"]);
  const auto given_addresses = split_list(settings["hostaddr"]);
  std::string complaint;
  for (std::size_t i = 0; i < std::max(hosts.size(), given_addresses.size()); ++i) {
    const auto item = [i](const auto& list) { return i < list.size() ? list[i] : std::string(); };
    const std::string& host = settings["host"] = item(hosts);
    settings["port"] = ports.size() == 1 ? ports[0] : item(ports);
    const bool is_socket = host.empty() || host.starts_with('/') || host.starts_with('@');
    const auto addresses =
        is_socket || !item(given_addresses).empty() ? std::vector{item(given_addresses)} : resolve(host, patience);
    if (addresses.empty()) complaint = "cannot resolve " + host;
    for (const std::string& address : addresses) {
      settings["hostaddr"] = address;
      if (Link link = log_in(settings, patience, complaint)) return link;
    }
  }
  throw out_of_reach("cannot connect to PostgreSQL", printable(complaint, 400));
}

}  // namespace outbox::deliver::postgres
