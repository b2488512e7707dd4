#pragma once

#include "store/recovery/salvage.hpp"

// Puts a salvaged database in the place of a damaged one, which is kept beside it as FILE.damaged-TIME. A crash at any
// point leaves either the damaged files as they were, or a finished copy that the next start moves into place.
namespace outbox::store {

// No Database may have the file open. Throws, with nothing changed, if the copy cannot be made.
void replace_damaged(const std::filesystem::path& file, const std::string& cause, Salvage::Plan plan);

// The finished copy that a crash kept from taking the file's place, if any.
std::optional<std::filesystem::path> waiting_replacement(const std::filesystem::path& file);
// Returns whether there was one.
bool finish_replacement(const std::filesystem::path& file);

// Keeps a WAL that is not the file's own from being replayed over it.
void set_wal_aside(const std::filesystem::path& file, WallTime now);

}  // namespace outbox::store
