#pragma once

#include "store/tables.hpp"
#include "store/views.hpp"

namespace outbox::store {

// One bounded step of checking every page, then every message and counter, while the store goes on changing.
// Only one verification can run at a time. A damaged page is a StoreError, as at any other read.
void verify(Tables& tables, Verification& state);

}  // namespace outbox::store
