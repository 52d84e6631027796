// Reads a column of subcolumns, whole and by paths, whose bytes are damaged but whose checksums are right.
#include "column/nested.h"
#include "exercise.h"
#include "index/statistics.h"
#include "nested/members.h"
#include "nested/variant.h"
#include "part/held_part.h"
#include "part/part_format.h"
#include "part/part_writer.h"
#include "part/tree/tree_format.h"
#include "support/faulty_store.h"

namespace lamella {
namespace {

/// A compact part of one column and one granule.
struct TreeSample {
  Shape shape;
  std::vector<std::vector<std::string>> paths;
  PartInfo info;
  PartMeta meta;
  std::string meta_file;
  std::string data;
};

std::string Sequence(std::initializer_list<std::optional<std::string>> elements) {
  std::string bytes;
  for (const auto& element : elements) AppendElement(bytes, element);
  return bytes;
}

TreeSample Write(std::string_view type, std::vector<std::vector<std::string>> paths, std::string (*value)(uint32_t)) {
  std::vector<Column> columns;
  columns.emplace_back(Kind::kBytes);
  for (uint32_t row = 0; row < kRows; ++row) columns[0].Append(row % 11 == 3 ? NullableScalar() : Scalar(value(row)));
  const auto store = std::make_shared<FaultyStore>();
  IoContext io;
  const Shape shape = Shape::OfSqlType(type);
  PartWriter writer(*store, {.name = "p", .columns = {{0, Kind::kBytes, {}, shape}}}, io);
  writer.Append(columns);
  const Part part(store, writer.Finish());
  const auto file = [&](const char* name) { return std::string(store->ReadAll(name, FileClass::kLog, io).view()); };
  return {shape, std::move(paths), part.info(), *part.meta(io), file("p.meta"), file("p.data")};
}

std::string MapOfRow(uint32_t row) {
  return Sequence({"n", std::to_string(row * 7), row % 9 == 0 ? "few" : "many",
                   row % 4 == 0 ? std::nullopt : std::optional("kind 3"), "rare" + std::to_string(row), "x"});
}

std::vector<TreeSample> MakeTreeSamples() {
  const std::vector<std::vector<std::string>> keys = {{"n"}, {"few"}, {"many"}, {"rare7"}};
  return {Write("MAP(VARCHAR, VARCHAR)", keys, MapOfRow),
          Write("STRUCT(l INTEGER[], t VARCHAR[], m MAP(VARCHAR, VARCHAR))",
                {{KeyOfField(0)}, {KeyOfField(1)}, {KeyOfField(2)}, {KeyOfField(2), "few"}},
                [](uint32_t row) {
                  return Sequence({Sequence({ElementOfNumber(row % 5), std::nullopt}),
                                   Sequence({"kind " + std::to_string(row % 5)}), MapOfRow(row)});
                }),
          Write("JSON", {{"n"}, {"o"}, {"o", "t"}, {"rare7"}},
                [](uint32_t row) {
                  const std::string number = std::to_string(row);
                  if (row % 50 == 0) return "[" + number + "]";
                  return R"({"n": )" + number + R"(, "o": {"t": "a\n\u00e9", "z": null}, "rare)" + number + "\": 1.5}";
                }),
          Write("VARIANT", {{"n"}}, [](uint32_t row) {
            const std::string member =
                row % 2 == 0 ? variant::Header(variant::kInt8) + "\5" : variant::Header(variant::kText) + "x";
            return ObjectOf(Shape::Type::kVariant, "n", member);
          })};
}

/// The marks of a node, with the checksums that their blocks now have in `data`.
std::string WithFreshChecksums(std::string_view marks, std::string_view data) {
  std::string fresh;
  for (ByteReader streams(marks); !streams.done();) {
    std::string stream;
    for (ByteReader in(streams.String()); !in.done();) {
      ByteWriter out(stream);
      out.Varint(in.Varint());
      Section mark = ReadSection(in);
      mark.checksum = HashBytes(data.substr(mark.offset, mark.size));
      WriteSection(out, mark);
    }
    ByteWriter(fresh).String(stream);
  }
  return fresh;
}

PartInfo StoreDamaged(TreeSample sample, FuzzedDataProvider& input, Store& store) {
  for (int edits = input.ConsumeIntegralInRange(0, 4); edits > 0; --edits) {
    sample.data[input.ConsumeIntegralInRange(kFileHeaderBytes, sample.data.size() - 1)] = input.ConsumeIntegral<char>();
  }
  std::string meta = sample.meta_file;
  const auto stored = [&](const Section& at) { return sample.meta_file.substr(at.offset, at.size); };
  const auto append = [&](std::string bytes) {
    if (input.ConsumeIntegral<uint8_t>() > 245) Edit(bytes, input);
    return AppendSection(meta, bytes);
  };
  ColumnMeta& column = sample.meta.columns[0];
  TreeNodes nodes = ReadTreeNodes(stored(column.tree));
  const size_t codes = meta.size();
  for (TreeNode& node : nodes) node.codes = append(stored(node.codes));
  column.codebook = {codes, meta.size() - codes, HashBytes(std::string_view(meta).substr(codes))};
  for (TreeNode& node : nodes) {
    node.marks = append(WithFreshChecksums(stored(node.marks), sample.data));
    for (Section* at : {&node.facts, &node.tail_keys, &node.bounds, &node.number_bounds}) *at = append(stored(*at));
  }
  column.tree = append(WriteTreeNodes(nodes));
  const std::string_view bundle = std::string_view(sample.data).substr(kFileHeaderBytes);
  std::string marks;
  ByteWriter(marks).Fixed(Section{kFileHeaderBytes, bundle.size(), HashBytes(bundle)});
  column.marks = AppendSection(meta, marks);
  FinishMetaFile(meta, sample.meta);
  for (PartFile& file : sample.info.files) {
    const std::string& bytes = file.kind == FileKind::kMeta ? meta : sample.data;
    store.CreateIfAbsent(sample.info.PathOf(file), bytes);
    file.bytes = bytes.size();
  }
  return sample.info;
}

void ReadPath(const Part& part, const Shape& root, const std::vector<std::string>& keys, ColumnPath::View view) {
  ColumnPath path{.keys = keys, .types = {root.type}, .view = view};
  const Shape* shape = &root;
  for (const std::string& key : keys) path.types.push_back((shape = &shape->MemberAt(key))->type);
  if (view == ColumnPath::View::kIntegers) {
    path.kind = Kind::kInteger;
    path.suitable_integers = NumberRange{kMinNumber, kMaxNumber};
    path.is_shortcut = true;
  }
  if (view == ColumnPath::View::kConstant) path.constant = "there";
  IoContext io;
  const HeldPart held(part, io);
  if (const GranuleBounds* bounds = held.bounds(ColumnRef(path), io)) bounds->Judge(TestsOf(path.kind)[0], 0);
  part.SizeOf(ColumnRef(path), io);
  part.Prefetch(std::array{ColumnRef(path)}, std::array{0U}, io);
  Exercise(*held.ReadBlock(ColumnRef(path), 0, io), path.kind);
}

}  // namespace
}  // namespace lamella

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lamella;
  static const std::vector<TreeSample> samples = MakeTreeSamples();
  FuzzedDataProvider input(data, size);
  const auto store = std::make_shared<FaultyStore>(input.ConsumeBool());
  const TreeSample& sample = samples[input.ConsumeIntegralInRange<size_t>(0, samples.size() - 1)];
  const auto path = input.ConsumeIntegralInRange<size_t>(0, sample.paths.size());
  const auto view = static_cast<ColumnPath::View>(input.ConsumeIntegralInRange(0, 3));
  const Part part(store, StoreDamaged(sample, input, *store));
  try {
    IoContext io;
    if (path == sample.paths.size()) Exercise(*part.ReadBlock(0, 0, io), Kind::kBytes);
    if (path < sample.paths.size()) ReadPath(part, sample.shape, sample.paths[path], view);
  } catch (const DamagedData&) {
    return 0;
  }
  return 0;
}
