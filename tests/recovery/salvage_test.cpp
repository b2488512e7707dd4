#include <random>

#include <gmock/gmock.h>

#include "recovery/mixed_store.hpp"
#include "store/recovery/undelivered.hpp"
#include "store/sql/page.hpp"

namespace outbox::store {
namespace {

namespace fs = std::filesystem;
using testing::IsSubsetOf;

// What lies where in a stopped store's file, as SQLite itself tells it.
class Layout {
 public:
  struct PageUse {
    std::string tree, type;
  };

  explicit Layout(const fs::path& files) : bytes_(read_file(files / "outbox.db")) {
    const KeptStore copy(files);
    Database database(copy.options.file);
    auto uses = database.query("SELECT pageno, name, pagetype FROM dbstat");
    PageNumber number = 0;
    for (PageUse use; uses.next(number, use.tree, use.type);) pages[number] = use;
    pages[2] = {"pointer map"};
    auto rows = database.query("SELECT position, meta, body FROM part");
    Position position = 0;
    for (std::string meta, body; rows.next(position, meta, body);) parts_[segment_of(position)] += meta + body;
  }

  // Those with bytes in the range or, since a part has a header and pointers too, just beside it.
  std::set<SegmentId> segments_at(std::size_t begin, std::size_t end) const {
    constexpr std::size_t window = 12, reach = 64;
    std::set<SegmentId> found;
    for (auto at = std::max(begin, reach) - reach; at < end + reach && at + window < bytes_.size(); at += window) {
      for (const auto& [segment, part] : parts_) {
        if (part.find(bytes_.substr(at, window)) != std::string::npos) found.insert(segment);
      }
    }
    return found;
  }
  std::string tree_at(std::size_t offset) const {
    const auto use = pages.find(offset / page_bytes + 1);
    return use == pages.end() ? "" : use->second.tree;
  }
  PageNumber first(std::string_view tree, std::string_view type) const {
    for (const auto& [number, use] : pages) {
      if (use.tree == tree && use.type == type) return number;
    }
    throw std::runtime_error(fmt::format("{} has no {} page", tree, type));
  }

  std::map<PageNumber, PageUse> pages;

 private:
  std::string bytes_;
  std::map<SegmentId, std::string> parts_;
};

std::size_t trials(std::size_t usual) {
  const char* wanted = std::getenv("OUTBOX_DAMAGE_TRIALS");
  return wanted ? std::stoul(wanted) : test::is_sanitized ? usual / 10 : usual;
}

bool can_cause_repeats(const std::string& tree) { return tree == "work" || tree == "meta"; }

class Stopped : public testing::Test {
 protected:
  const MixedStore original{MixedStore::End::stop};
  const Layout layout{original.files()};
};

TEST_F(Stopped, AFewFlippedBytesCostOnlyTheSegmentsThatTheyHit) {
  std::vector<PageNumber> without_payloads;
  for (const auto& [number, use] : layout.pages) {
    if (use.tree != "part" || use.type == "internal") without_payloads.push_back(number);
  }
  std::size_t with_incidents = 0, with_losses = 0, with_repeats = 0;
  for (std::size_t seed = 0; seed < trials(200) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    KeptStore copy(original.files());
    std::set<SegmentId> hit;
    bool may_repeat = false, has_notes = true;
    for (auto flips = 1 + random() % 4; flips > 0; --flips) {
      const auto bits = static_cast<unsigned>(1 + random() % 255);
      if (random() % 8 == 0) {
        const std::string suffix = random() % 2 == 0 ? "-wal" : "-notes";
        copy.flip(suffix, random() % fs::file_size(copy.options.file.native() + suffix), bits);
        has_notes &= suffix != "-notes";
        continue;
      }
      // Pages keep their headers at the start and their rows at the end.
      const auto in_page = (random() % 400 + page_bytes - 300) % page_bytes;
      const auto offset = seed % 2 == 1 && random() % 3 != 0
                              ? offset_of_page(without_payloads[random() % without_payloads.size()]) + in_page
                              : random() % offset_of_page(layout.pages.rbegin()->first + 1);
      copy.flip("", offset, bits);
      hit.merge(layout.segments_at(offset, offset));
      may_repeat |= can_cause_repeats(layout.tree_at(offset));
    }
    copy.start();
    const auto fate = original.drain(copy);
    EXPECT_THAT(fate.lost_segments, IsSubsetOf(hit));
    EXPECT_LE(fate.incidents, 1);
    // Only the notes know how long the newest segment was.
    const SegmentId newest = segment_of(original.messages().rbegin()->first);
    EXPECT_TRUE(fate.counted >= fate.lost || (!has_notes && fate.lost_segments.contains(newest)));
    if (!may_repeat) {
      // Where the rows went with the messages, delivered ones may be counted too.
      EXPECT_LE(fate.counted, fate.lost);
      EXPECT_EQ(fate.repeats, 0);
    }
    with_incidents += fate.incidents;
    with_losses += fate.lost > 0 ? 1 : 0;
    with_repeats += fate.repeats > 0 ? 1 : 0;
  }
  fmt::print("{} trials had an incident, {} a loss and {} repeats\n", with_incidents, with_losses, with_repeats);
  EXPECT_GT(with_losses, 0);
}

TEST_F(Stopped, AZeroedPageWithoutPayloadsCostsNoMessage) {
  std::set<std::pair<std::string, std::string>> tried;
  for (const auto& [number, use] : layout.pages) {
    if ((use.tree == "part" && use.type != "internal") || !tried.emplace(use.tree, use.type).second) continue;
    SCOPED_TRACE(use.tree + ' ' + use.type);
    KeptStore copy(original.files());
    copy.overwrite("", offset_of_page(number), std::string(page_bytes, '\0'));
    copy.start();
    copy.run([](Engine& engine) { engine.database().check_pages(1, SIZE_MAX); });
    EXPECT_EQ(copy.status().sinks.at(1).state, "paused");
    const auto fate = original.drain(copy);
    EXPECT_EQ(fate.incidents, 1);
    EXPECT_EQ(fate.lost + fate.counted, 0);
    EXPECT_TRUE(fate.repeats == 0 || can_cause_repeats(use.tree));
    EXPECT_EQ(original.sequence_error(copy), 0);
    EXPECT_LE(original.forgotten_keys(copy), use.tree == "dedupe" && use.type == "leaf" ? 124 : 0);
  }
  EXPECT_GT(tried.size(), 15);
}

TEST_F(Stopped, LosingAnInteriorPageAndItsMapCostsNoMessage) {
  KeptStore copy(original.files());
  for (const PageNumber number : {1U, 2U, layout.first("part", "internal"), layout.first("work", "internal")}) {
    copy.overwrite("", offset_of_page(number), std::string(page_bytes, '\0'));
  }
  copy.start();
  EXPECT_EQ(original.drain(copy).lost, 0);
}

TEST_F(Stopped, ADamagedVersionOrNameIsNotTakenForAnothersFile) {
  for (const std::size_t offset : {0, 16, 18, 19, 20, 28, 47, 60, 63, 68, 100}) {
    SCOPED_TRACE(offset);
    KeptStore copy(original.files());
    copy.flip("", offset, 0x22);
    copy.start();
    EXPECT_TRUE(copy.status().was_recovered);
    EXPECT_EQ(copy.status().incidents.at(0).lost_messages, 0);
  }
}

TEST_F(Stopped, ACutFileKeepsWhatIsLeft) {
  KeptStore copy(original.files());
  const auto cut = offset_of_page(layout.pages.rbegin()->first - 8);
  fs::resize_file(copy.options.file, cut);
  copy.start();
  const auto fate = original.drain(copy);
  EXPECT_THAT(fate.lost_segments, IsSubsetOf(layout.segments_at(cut, cut + 9 * page_bytes)));
  EXPECT_GE(fate.counted, fate.lost);
}

TEST_F(Stopped, ABacklogNeverGoesToASinkThatWasOnlyGuessed) {
  KeptStore copy(original.files());
  copy.overwrite("", offset_of_page(layout.first("sink", "leaf")), std::string(page_bytes, '\0'));
  fs::remove(Notes::path_for(copy.options.file));
  copy.start();
  for (const SinkStatus& sink : copy.status().sinks) {
    EXPECT_EQ(sink.counters.backlog() > 0, sink.name.starts_with("recovered-")) << sink.name;
  }
  EXPECT_EQ(copy.status().sinks.size(), 4);
}

TEST_F(Stopped, ACrashAtAnyStepOfAReplacementLosesNothing) {
  KeptStore finished(original.files());
  finished.flip("", 200);
  const auto damaged = read_file(finished.options.file);
  finished.start();
  const fs::path aside = fs::path(finished.status().incidents.at(0).set_aside).filename();
  finished.stop();
  EXPECT_TRUE(read_file(finished.directory.path() / aside) == damaged);

  const std::array suffixes{"-notes", "-wal", ""};
  for (int moved = -1; moved <= 3; ++moved) {
    SCOPED_TRACE(moved);
    KeptStore copy(original.files());
    copy.flip("", 200);
    const std::string file = copy.options.file, stamp = aside.native().substr(aside.native().find('-'));
    fs::copy(finished.options.file, moved < 0 ? file + ".salvaging" : fmt::format("{}.salvaged{}", file, stamp));
    if (moved < 0) fs::resize_file(file + ".salvaging", 10'000);
    for (int i = 0; i < moved; ++i)
      fs::rename(file + suffixes.at(i), fmt::format("{}.damaged{}{}", file, stamp, suffixes.at(i)));
    File(file, O_WRONLY | O_CREAT).sync();
    copy.start();
    EXPECT_TRUE(copy.status().was_recovered);
    EXPECT_TRUE(read_file(copy.directory.path() / aside) == damaged);
    const auto fate = original.drain(copy);
    EXPECT_EQ(fate.lost + fate.repeats, 0);
    EXPECT_EQ(fate.incidents, 1);
  }
}

class Killed : public testing::Test {
 protected:
  Killed() {
    const auto bytes = read_file(original.files() / "outbox.db-wal");
    const auto salt_at = [&](std::size_t offset) { return bytes.substr(std::min(offset, bytes.size()), 8); };
    while (salt_at(wal::offset_of_frame(frames) + 8) == salt_at(wal::header_salt)) ++frames;
  }

  const MixedStore original{MixedStore::End::kill};
  std::size_t frames = 0;
};

TEST_F(Killed, AnIntactWalIsNoIncident) {
  KeptStore copy(original.files());
  copy.start();
  const auto fate = original.drain(copy);
  EXPECT_EQ(fate.incidents + fate.lost + fate.repeats, 0);
}

TEST_F(Killed, ATornLastCommitIsNoIncident) {
  for (const std::size_t from_end : {1, 2}) {
    KeptStore copy(original.files());
    copy.overwrite("-wal", wal::offset_of_frame(frames - from_end) + 3584, std::string(512, 'x'));
    // It was never acknowledged, and so never noted.
    fs::remove(Notes::path_for(copy.options.file));
    copy.start();
    const auto fate = original.drain(copy);
    EXPECT_EQ(fate.incidents, 0);
    EXPECT_EQ(fate.lost, 3);
  }
}

TEST_F(Killed, DamageInTheWalKeepsTheLaterCommitsAndIsCounted) {
  std::size_t with_losses = 0;
  for (std::size_t seed = 0; seed < trials(60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    KeptStore copy(original.files());
    const auto frame = wal::offset_of_frame(random() % frames);
    if (seed % 4 == 0) {
      copy.overwrite("-wal", seed == 0 ? 0 : frame / page_bytes * page_bytes, std::string(page_bytes, '\0'));
    } else if (seed % 20 == 1) {
      copy.flip("-wal", random() % wal::header_bytes);
    } else {
      copy.flip("-wal", frame + random() % (seed % 4 == 2 ? wal::frame_header_bytes : wal::frame_bytes));
    }
    copy.start();
    const auto fate = original.drain(copy);
    EXPECT_EQ(fate.incidents, 1);
    EXPECT_LE(fate.lost_segments.size(), 1);
    EXPECT_EQ(fate.counted, fate.lost);
    with_losses += fate.lost > 0 ? 1 : 0;
  }
  EXPECT_LT(with_losses, trials(60) / 2);
}

TEST_F(Killed, DamageInTheWalIsNoticedWithoutTheNotes) {
  KeptStore copy(original.files());
  fs::remove(Notes::path_for(copy.options.file));
  copy.flip("-wal", wal::offset_of_frame(0) + 2000);
  copy.start();
  const auto fate = original.drain(copy);
  EXPECT_EQ(fate.incidents, 1);
  EXPECT_EQ(fate.lost, 0);
}

// A hundred commits of one message each, and the frames that hold their first leaf.
class SmallCommits : public testing::Test {
 protected:
  SmallCommits() {
    store.start();
    for (int i = 0; i < 100; ++i) {
      Append request;
      add_message(request, {.topic = "t"}, fmt::format("message {:03}", i), "");
      Receipt receipt;
      store.run([&](Engine& engine) { engine.append(request, receipt); });
    }
    wal = read_file(store.options.file.native() + "-wal");
  }
  // Its last version in the WAL.
  void zero_page_with(const KeptStore& copy, std::string_view payload) const {
    const auto frame = (wal.rfind(payload) - wal::header_bytes) / wal::frame_bytes;
    copy.overwrite("-wal", wal::offset_of_frame(frame) + wal::frame_header_bytes, std::string(page_bytes, '\0'));
  }

  KeptStore store;
  std::string wal;
};

TEST_F(SmallCommits, EarlierFramesStandInForADamagedOne) {
  KeptStore copy(store.directory.path());
  zero_page_with(copy, "message 010");
  copy.start();
  EXPECT_LE(copy.status().incidents.at(0).lost_messages, 1);
  EXPECT_GE(copy.status().sinks.at(0).counters.pending, 99);
}

TEST_F(SmallCommits, ATornLastOneHidesNoOtherFromAnExport) {
  const KeptStore copy(store.directory.path());
  zero_page_with(copy, "message 099");
  const auto notes = Notes::path_for(copy.options.file);
  fs::resize_file(notes, fs::file_size(notes) - 1);
  std::size_t exported = 0;
  EXPECT_EQ(for_each_undelivered(copy.options.file, [&](const Undelivered&) { ++exported; }), 0);
  EXPECT_EQ(exported, 99);
}

TEST_F(Killed, ItsWalIsNotReplayedOverACopyOfAStoppedStore) {
  const MixedStore stopped(MixedStore::End::stop);
  KeptStore copy(original.files());
  fs::copy_file(stopped.files() / "outbox.db", copy.options.file, fs::copy_options::overwrite_existing);
  copy.start();
  const auto fate = stopped.drain(copy);
  EXPECT_EQ(fate.incidents + fate.lost + fate.repeats, 0);
}

TEST_F(Killed, WhatACutWalTookIsCounted) {
  for (const std::size_t kept : {std::size_t{0}, frames / 4, frames / 2, frames - 3}) {
    SCOPED_TRACE(kept);
    KeptStore copy(original.files());
    fs::resize_file(copy.options.file.native() + "-wal", kept * wal::frame_bytes);
    copy.start();
    const auto fate = original.drain(copy);
    EXPECT_GT(fate.lost, 0);
    EXPECT_EQ(fate.counted, fate.lost);
  }
}

}  // namespace
}  // namespace outbox::store
