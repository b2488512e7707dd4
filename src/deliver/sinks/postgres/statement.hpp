#pragma once

#include <string>
#include <vector>

namespace outbox::deliver::postgres {

// The SQL holds names from the configuration and the catalogue. All that a producer wrote is in the parameters.
struct Statement {
  std::string sql;
  std::vector<std::string> parameters;
  bool is_binary = false;  // the format of the parameters
};

}  // namespace outbox::deliver::postgres
