#pragma once

#include "admin/call.hpp"

// The operator's long calls: changing what a sink is owed, and looking after the file.
namespace outbox::admin {

Task<> replay(Call& call);
Task<> move_backlog(Call& call);
Task<> discard(Call& call);

Task<> purge(Call& call);
Task<> maintain(Call& call);
Task<> verify(Call& call);
Task<> backup(Call& call);

}  // namespace outbox::admin
