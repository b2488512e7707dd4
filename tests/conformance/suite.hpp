#pragma once

#include <gtest/gtest.h>

#include "conformance/endpoint.hpp"

namespace outbox::test {

// Link the library `conformance`, and add:
//   INSTANTIATE_TEST_SUITE_P(Kafka, Conformance, testing::Values(EndpointType{"kafka", make_endpoint}), name_of_type);
class Conformance : public testing::TestWithParam<EndpointType> {};

inline std::string name_of_type(const testing::TestParamInfo<EndpointType>& info) { return info.param.name; }
inline void PrintTo(const EndpointType& type, std::ostream* out) { *out << type.name; }

}  // namespace outbox::test
