#include "store/recovery/cells.hpp"

#include "core/units.hpp"

namespace outbox::store {
namespace {

enum PageType : char { index_interior = 2, table_interior = 5, index_leaf = 10, table_leaf = 13 };

constexpr std::size_t pointer_bytes = sizeof(PageNumber);
// More than the largest message with its attributes.
constexpr std::uint64_t record_bytes_max = 256 * MiB;

bool is_interior(const RawPage& page) { return page[0] == index_interior || page[0] == table_interior; }

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int count = 1; !bytes.empty(); ++count) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    if (count == 9) return value << 8 | byte;
    value = value << 7 | (byte & 0x7F);
    if (byte < 0x80) break;
  }
  return value;
}

// Removes the header from `record` and returns its serial types.
std::string_view take_types(std::string_view& record) {
  auto types = record;
  const auto size = take_varint(types);
  const auto size_bytes = record.size() - types.size();
  if (size < size_bytes || size > record.size()) return {};
  record.remove_prefix(size);
  return types.substr(0, size - size_bytes);
}

std::uint64_t size_of_type(std::uint64_t type) {
  // We store no floating-point numbers, and types 10 and 11 do not exist.
  constexpr auto impossible = record_bytes_max;
  constexpr std::array<std::uint64_t, 12> fixed{0, 1, 2, 3, 4, 6, 8, impossible, 0, 0, impossible, impossible};
  return type < fixed.size() ? fixed[type] : std::min((type - 12) / 2, impossible);
}

Value value_of(std::uint64_t type, std::string_view bytes) {
  if (type == 0) return {};
  if (type >= 12) return type % 2 == 0 ? Value(Blob{bytes}) : Value(bytes);
  if (bytes.empty()) return std::int64_t{type == 9};
  std::uint64_t number = (bytes.front() & 0x80) != 0 ? ~0ULL : 0;
  for (const char byte : bytes) number = number << 8 | static_cast<std::uint8_t>(byte);
  return static_cast<std::int64_t>(number);
}

// How much of a record stays in its b-tree page.
std::size_t local_bytes(std::uint64_t record_bytes, Shape shape) {
  constexpr std::size_t least = (usable_page_bytes - 12) * 32 / 255 - 23;
  const std::size_t most = shape.has_rowid ? usable_page_bytes - 35 : (usable_page_bytes - 12) * 64 / 255 - 23;
  if (record_bytes <= most) return record_bytes;
  const std::size_t remainder = least + (record_bytes - least) % (usable_page_bytes - pointer_bytes);
  return remainder <= most ? remainder : least;
}

std::vector<std::size_t> cell_offsets(const RawPage& page) {
  std::vector<std::size_t> offsets;
  std::size_t at = is_interior(page) ? 12 : 8;
  for (auto count = big_endian(&page[3], 2); count > 0 && at + 2 <= usable_page_bytes; --count, at += 2) {
    if (const auto offset = big_endian(&page[at], 2); offset < usable_page_bytes) offsets.push_back(offset);
  }
  return offsets;
}

}  // namespace

std::optional<Cell> cell_at(const RawPage& page, std::size_t offset, Shape shape) {
  if (offset >= usable_page_bytes) return std::nullopt;
  std::string_view rest(&page[offset], usable_page_bytes - offset);
  Cell cell{.offset = offset, .record_bytes = take_varint(rest)};
  if (shape.has_rowid) cell.rowid = static_cast<std::int64_t>(take_varint(rest));
  const auto local = local_bytes(cell.record_bytes, shape);
  const bool overflows = local < cell.record_bytes;
  if (cell.record_bytes >= record_bytes_max || local + (overflows ? pointer_bytes : 0) > rest.size()) {
    return std::nullopt;
  }
  cell.local = rest.substr(0, local);
  if (overflows) cell.overflow = big_endian(&rest[local]);

  auto body = cell.local;
  auto types = take_types(body);
  std::uint64_t size = local - body.size();
  std::size_t columns = 0;
  for (; !types.empty() && columns <= shape.columns; ++columns) size += size_of_type(take_varint(types));
  return columns == shape.columns && size == cell.record_bytes ? std::optional(cell) : std::nullopt;
}

bool is_tree_page(const RawPage& page, Shape shape) {
  return shape.has_rowid ? page[0] == table_leaf || page[0] == table_interior
                         : page[0] == index_leaf || page[0] == index_interior;
}

std::vector<Cell> listed_cells(const RawPage& page, Shape shape) {
  std::vector<Cell> cells;
  if (!is_tree_page(page, shape) || page[0] == table_interior) return cells;
  for (const auto offset : cell_offsets(page)) {
    if (const auto cell = cell_at(page, offset + (is_interior(page) ? pointer_bytes : 0), shape))
      cells.push_back(*cell);
  }
  return cells;
}

std::vector<Cell> carved_cells(const RawPage& page, Shape shape) {
  std::vector<Cell> cells;
  for (std::size_t offset = 0; offset < usable_page_bytes; ++offset) {
    if (const auto cell = cell_at(page, offset, shape)) cells.push_back(*cell);
  }
  return cells;
}

std::vector<PageNumber> children_of(const RawPage& page) {
  std::vector<PageNumber> children;
  if (!is_interior(page)) return children;
  for (const auto offset : cell_offsets(page)) children.push_back(big_endian(&page[offset]));
  children.push_back(big_endian(&page[8]));
  return children;
}

StoredRow::StoredRow(const Cell& cell, const std::function<CheckedPage(PageNumber)>& read_page) : record_(cell.local) {
  for (PageNumber next = cell.overflow; record_.size() < cell.record_bytes && next != 0;) {
    const CheckedPage page = read_page(next);
    has_intact_overflow &= page.is_intact;
    record_.append(&page.bytes[pointer_bytes], usable_page_bytes - pointer_bytes);
    next = big_endian(page.bytes.data());
  }
  has_intact_overflow &= record_.size() >= cell.record_bytes;
  std::string_view body = record_;
  for (auto types = take_types(body); !types.empty();) {
    const auto type = take_varint(types);
    const auto bytes = body.substr(0, size_of_type(type));
    values.push_back(value_of(type, bytes));
    body.remove_prefix(bytes.size());
  }
}

std::int64_t StoredRow::integer(std::size_t column) const {
  const auto* number = std::get_if<std::int64_t>(&values.at(column));
  return number ? *number : 0;
}

std::string_view StoredRow::bytes(std::size_t column) const {
  if (const auto* blob = std::get_if<Blob>(&values.at(column))) return blob->bytes;
  const auto* text = std::get_if<std::string_view>(&values.at(column));
  return text ? *text : std::string_view();
}

}  // namespace outbox::store
