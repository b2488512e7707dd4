#include "store/recovery/image.hpp"

#include <algorithm>
#include <functional>
#include <system_error>

#include "store/sql/schema.hpp"

namespace outbox::store {
namespace {

template <class Block>
Block read_block(const File& file, std::uint64_t offset) {
  Block block{};
  try {
    file.read_at(static_cast<off_t>(offset), &block, sizeof block);
    return block;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::io_error) throw;
    return {};  // a bad sector
  }
}

wal::Frame read_frame(const File& file, std::size_t index) {
  return read_block<wal::Frame>(file, wal::offset_of_frame(index));
}

struct FrameFacts {
  PageNumber page = 0;      // 0 unless it is of this WAL
  bool is_certain = false;  // that it is the version of that page that was written here, damaged or not
  bool has_salt = false;
  bool follows_on = false;  // from the frame before it, by SQLite's checksum
  bool ends_commit = false;

  bool is_good() const { return has_salt && follows_on; }
  bool is_good_commit() const { return is_good() && ends_commit; }
};

struct WalFacts {
  bool has_bad_header = false;
  std::vector<FrameFacts> frames;
};

// The salt of the first two neighbours that agree. A WAL is written from its start, so those are its newest frames.
std::string salt_of_frames(const File& file, std::size_t frames) {
  for (std::size_t i = 1; i < frames; ++i) {
    const wal::Frame before = read_frame(file, i - 1), frame = read_frame(file, i);
    if (before.salt() == frame.salt() && frame.page_number() != 0) return std::string(frame.salt());
  }
  return "";
}

WalFacts scan_wal(const File& file, bool expects_commits) {
  const std::uint64_t size = file.status().st_size;
  const std::size_t frames = size < wal::header_bytes ? 0 : (size - wal::header_bytes) / wal::frame_bytes;
  const auto header = read_block<std::array<char, wal::header_bytes>>(file, 0);
  auto stored = wal::Chain::stored_at(&header[wal::header_checksum]);
  auto computed = wal::Chain().over({header.data(), wal::header_checksum});
  WalFacts facts{.has_bad_header = stored != computed || header[0] == 0};
  if (facts.has_bad_header && !expects_commits) {
    // A checkpoint wipes the header, and with it the first frame's.
    if (header[0] == 0 || read_frame(file, 0).salt() != read_frame(file, 1).salt()) return {};
  }
  const auto salt = facts.has_bad_header ? salt_of_frames(file, frames) : std::string(&header[wal::header_salt], 8);

  for (std::size_t i = 0; i < frames; ++i) {
    const wal::Frame frame = read_frame(file, i);
    FrameFacts& found = facts.frames.emplace_back();
    found.has_salt = frame.salt() == salt;
    found.ends_commit = frame.ends_commit();
    // From either, since the damage may be in the previous frame's stored checksum.
    const auto next = frame.chain_after(stored);
    found.follows_on = next == frame.stored_chain() || frame.chain_after(computed) == frame.stored_chain();
    if (found.has_salt || (found.follows_on && i > 0 && facts.frames[i - 1].has_salt)) {
      const auto stamped = stamped_number(frame.page.data());
      found.page = stamped.value_or(frame.page_number());
      // An intact page that does not fit its frame may be left from before the WAL was reset.
      found.is_certain = found.page != 0 && (found.follows_on || !stamped);
    }
    stored = frame.stored_chain();
    computed = next;
  }
  return facts;
}

// Where the last whole commit before `limit` ends.
std::size_t end_of_commits(const std::vector<FrameFacts>& frames, std::size_t limit) {
  while (limit > 0 && !frames[limit - 1].is_good_commit()) --limit;
  return limit;
}

}  // namespace

Image::Image(const std::filesystem::path& file, bool expects_commits) : database_(file, O_RDONLY) {
  const CheckedPage stored_first = page(1);
  is_closed_ = std::string_view(&stored_first.bytes[file_header::closed], file_header::closed_mark.size()) ==
               file_header::closed_mark;
  if (const auto path = file.native() + "-wal"; std::filesystem::exists(path)) {
    wal_.emplace(path, O_RDONLY);
    read_wal(expects_commits);
    if (is_closed_ && has_commits_in_wal()) {
      is_wal_foreign_ = true;
      is_wal_damaged_ = false;
      applied_ = latest_ = {};
      applied_frames_ = 0;
      stray_frames_.clear();
    }
  }
  const CheckedPage first = page(1);
  pages_ = first.is_intact ? big_endian(&first.bytes[file_header::page_count])
                           : database_.status().st_size / page_bytes + latest_.size();
}

void Image::read_wal(bool expects_commits) {
  const WalFacts facts = scan_wal(*wal_, expects_commits);
  const auto& frames = facts.frames;
  const auto first_that = [&](std::size_t from, auto is_wanted) -> std::size_t {
    return std::find_if(frames.begin() + static_cast<std::ptrdiff_t>(from), frames.end(), is_wanted) - frames.begin();
  };
  const auto is_bad = [](const FrameFacts& frame) { return !frame.is_good(); };
  const auto first_bad = first_that(0, is_bad);

  // A power cut can spoil only the last commit. One that another frame follows had been synced.
  const auto after_commit = first_that(first_bad, std::mem_fn(&FrameFacts::is_good_commit)) + 1;
  is_wal_damaged_ = (after_commit < frames.size() && first_that(after_commit, std::mem_fn(&FrameFacts::is_good)) <
                                                         end_of_commits(frames, frames.size())) ||
                    (facts.has_bad_header && end_of_commits(frames, frames.size()) > 0);

  auto end = end_of_commits(frames, is_wal_damaged_ || expects_commits ? frames.size() : first_bad);
  const auto first_unknown = first_that(0, [](const FrameFacts& frame) { return !frame.is_certain; });
  // A last commit with a bad frame may be torn, and must not cover good pages.
  const auto last_begin = end_of_commits(frames, std::max<std::size_t>(end, 1) - 1);
  const auto applied_end = end_of_commits(frames, std::min({end, first_unknown, first_that(last_begin, is_bad)}));
  if (expects_commits) {
    // The frame that ended the last commit may be the one that is lost.
    end = first_that(end, [](const FrameFacts& frame) { return frame.page == 0 || frame.ends_commit; });
    end = std::min(end + 1, frames.size());
  }
  for (std::uint32_t i = 0; i < end; ++i) {
    if (frames[i].page == 0) continue;
    latest_[frames[i].page] = i;
    if (i < applied_end) {
      applied_[frames[i].page] = i;
      ++applied_frames_;
    } else {
      stray_frames_.push_back(i);
    }
  }
}

Owner Image::owner() const {
  auto [first, is_intact] = page(1);
  const bool is_named_ours = big_endian(&first[file_header::application_id]) == application_id;
  const bool is_named_newer = static_cast<std::int32_t>(big_endian(&first[file_header::user_version])) > format_version;
  // If the page was stamped with other values than it has now, nothing else in it having changed, they are damaged.
  put_big_endian(&first[file_header::application_id], application_id);
  put_big_endian(&first[file_header::user_version], format_version);
  if (!is_intact && is_page_intact(first.data(), 1)) return Owner::this_release;
  constexpr std::size_t reserved_bytes = 20;
  if (is_named_ours && !is_named_newer && first[reserved_bytes] == 0 && !page(2).is_intact) return Owner::early_build;
  if (is_named_ours) return is_named_newer ? Owner::newer_release : Owner::this_release;
  const bool is_sqlite = std::string_view(first.data(), first.size()).starts_with(file_header::magic);
  return is_sqlite && !is_intact && !page(2).is_intact ? Owner::another_program : Owner::this_release;
}

void Image::refuse_unless_ours() const {
  const Owner found = owner();
  if (found == Owner::another_program) throw StoreError("it belongs to another program");
  if (found == Owner::early_build) {
    throw StoreError("it is from a build whose pages had no checksums; let that deliver it, then remove outbox.db*");
  }
  if (found == Owner::newer_release) throw StoreError("it has a newer format version; run a newer outboxd");
}

CheckedPage Image::page(PageNumber number) const { return read(applied_, number); }
CheckedPage Image::latest_page(PageNumber number) const { return read(latest_, number); }

CheckedPage Image::frame(std::uint32_t index) const {
  const RawPage bytes = read_frame(*wal_, index).page;
  return {bytes, stamped_number(bytes.data()).has_value()};
}

CheckedPage Image::read(const FrameOfPage& frames, PageNumber number) const {
  if (number == 0) return {};
  const auto in_wal = frames.find(number);
  const RawPage bytes = in_wal == frames.end() ? read_block<RawPage>(database_, offset_of_page(number))
                                               : read_frame(*wal_, in_wal->second).page;
  return {bytes, is_page_intact(bytes.data(), number)};
}

}  // namespace outbox::store
