// Compares four ways to keep a growing list of UUIDs under one key in RocksDB, and prints the timings as JSON.
#include <rocksdb/db.h>
#include <rocksdb/merge_operator.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

using rocksdb::DB;
using rocksdb::Slice;
using Clock = std::chrono::steady_clock;

constexpr size_t UUID_BYTES = 16;
constexpr size_t BLOCK_BYTES = 4096;
constexpr size_t POOL_UUIDS = 1'000'000;
constexpr uint64_t SEED = 1;
// Reading the clock costs more than appending to a block.
constexpr size_t APPENDS_PER_CLOCK_READ = 64;

void check(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

double secondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

// Big-endian, so that keys sort by number.
std::string numberedKey(std::string prefix, uint32_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) prefix.push_back(static_cast<char>(number >> shift));
  return prefix;
}

std::string listKey(size_t list) { return numberedKey("list", list); }

std::string randomUuids(size_t count) {
  std::mt19937_64 random(SEED);
  std::string bytes(count * UUID_BYTES, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  for (size_t at = 0; at < bytes.size(); at += UUID_BYTES) {
    bytes[at + 6] = static_cast<char>((bytes[at + 6] & 0x0f) | 0x40);  // Version 4.
    bytes[at + 8] = static_cast<char>((bytes[at + 8] & 0x3f) | 0x80);  // Standard variant.
  }
  return bytes;
}

// Joins all operands in one pass. An AssociativeMergeOperator joins them in pairs, which would be quadratic.
class Concatenate : public rocksdb::MergeOperator {
 public:
  const char* Name() const override { return "Concatenate"; }

  bool FullMergeV2(const MergeOperationInput& input, MergeOperationOutput* output) const override {
    output->new_value = input.existing_value ? input.existing_value->ToString() : "";
    for (const Slice& operand : input.operand_list) output->new_value.append(operand.data(), operand.size());
    return true;
  }

  bool PartialMergeMulti(const Slice&, const std::deque<Slice>& operands, std::string* joined,
                         rocksdb::Logger*) const override {
    joined->clear();
    for (const Slice& operand : operands) joined->append(operand.data(), operand.size());
    return true;
  }
};

// One list that is being written.
struct Appender {
  DB& db;
  std::string key;
  uint32_t nextSuffix = 0;
  std::string buffer = "";
};

void putList(Appender& list, Slice uuid) {
  const rocksdb::Status found = list.db.Get({}, list.key, &list.buffer);
  if (!found.IsNotFound()) check(found);
  list.buffer.append(uuid.data(), uuid.size());
  check(list.db.Put({}, list.key, list.buffer));
}

void putMerge(Appender& list, Slice uuid) { check(list.db.Merge({}, list.key, uuid)); }

// Keyed by position rather than by UUID, so that it keeps order and duplicates as the other layouts do.
void putRange(Appender& list, Slice value) { check(list.db.Put({}, numberedKey(list.key, list.nextSuffix++), value)); }

void sealBlock(Appender& list) {
  if (list.buffer.empty()) return;
  putRange(list, list.buffer);
  list.buffer.clear();
}

// A UUID waits in this process, outside the write-ahead log, until its block fills or the list ends.
void putBlocks(Appender& list, Slice uuid) {
  list.buffer.append(uuid.data(), uuid.size());
  if (list.buffer.size() == BLOCK_BYTES) sealBlock(list);
}

void getList(DB& db, const std::string& key, std::string& uuids) { check(db.Get({}, key, &uuids)); }

// RocksDB applies any operands that a flush or compaction has not joined yet.
void getMerge(DB& db, const std::string& key, std::string& uuids) { getList(db, key, uuids); }

void getRange(DB& db, const std::string& key, std::string& uuids) {
  const std::string end = numberedKey(key, UINT32_MAX);
  const Slice upperBound(end);
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &upperBound;
  const std::unique_ptr<rocksdb::Iterator> entry(db.NewIterator(options));
  for (entry->Seek(key); entry->Valid(); entry->Next()) uuids.append(entry->value().data(), entry->value().size());
  check(entry->status());
}

// The same prefix scan, over far fewer keys.
void getBlocks(DB& db, const std::string& key, std::string& uuids) { getRange(db, key, uuids); }

struct Layout {
  const char* name;
  void (*put)(Appender&, Slice uuid);
  void (*finish)(Appender&);
  void (*get)(DB&, const std::string& key, std::string& uuids);
};

constexpr Layout LAYOUTS[] = {
    {"list", putList, nullptr, getList},
    {"merge", putMerge, nullptr, getMerge},
    {"range", putRange, nullptr, getRange},
    {"blocks", putBlocks, sealBlock, getBlocks},
};

rocksdb::Options storeOptions() {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.compression = rocksdb::kNoCompression;
  options.merge_operator = std::make_shared<Concatenate>();
  // Without a block cache, a repeated read does the same work in RocksDB as the first.
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

std::unique_ptr<DB> openStore(const std::string& folder) {
  DB* db = nullptr;
  check(DB::Open(storeOptions(), folder, &db));
  return std::unique_ptr<DB>(db);
}

struct Timing {
  size_t uuids = 0;
  double seconds = 0;
};

// One layout at one list length. Short lists repeat under fresh keys, each with its own part of the pool.
struct Trial {
  const Layout& layout;
  size_t length;
  std::string_view pool;
  double minimumSeconds;
  double limitSeconds;
  size_t lists = 0;
  // Below `length` only when the time limit cut the first list off.
  size_t reached = 0;

  const char* uuidsOf(size_t list) const { return pool.data() + list * length * UUID_BYTES; }

  Timing write(DB& db) {
    const auto start = Clock::now();
    do {
      Appender list{db, listKey(lists)};
      for (reached = 0; reached < length;) {
        layout.put(list, Slice(uuidsOf(lists) + reached++ * UUID_BYTES, UUID_BYTES));
        if (lists == 0 && reached % APPENDS_PER_CLOCK_READ == 0 && secondsSince(start) > limitSeconds) break;
      }
      if (layout.finish) layout.finish(list);
      lists++;
    } while (reached == length && (lists + 1) * length <= POOL_UUIDS && secondsSince(start) < minimumSeconds);
    return {lists * reached, secondsSince(start)};
  }

  Timing readAndVerify(DB& db) const {
    Timing timing;
    std::string uuids;
    do {
      for (size_t list = 0; list < lists; list++) {
        const std::string key = listKey(list);
        uuids.clear();
        const auto start = Clock::now();
        layout.get(db, key, uuids);
        timing.seconds += secondsSince(start);
        timing.uuids += reached;
        if (uuids != std::string_view(uuidsOf(list), reached * UUID_BYTES)) {
          throw std::runtime_error(std::string("The ") + layout.name + " layout read back other UUIDs at N = " +
                                   std::to_string(length));
        }
      }
    } while (timing.seconds < minimumSeconds);
    return timing;
  }
};

void runAndPrint(Trial trial, const std::string& folder) {
  auto db = openStore(folder);
  const Timing written = trial.write(*db);
  check(db->Flush({}));
  check(db->Close());
  db = openStore(folder);
  const Timing read = trial.readAndVerify(*db);
  check(db->Close());
  check(rocksdb::DestroyDB(folder, storeOptions()));
  std::printf(R"({"layout":"%s","n":%zu,"reached":%zu,"cutOff":%s,"lists":%zu,)"
              R"("writtenPerSecond":%.0f,"readPerSecond":%.0f})",
              trial.layout.name, trial.length, trial.reached, trial.reached < trial.length ? "true" : "false",
              trial.lists, written.uuids / written.seconds, read.uuids / read.seconds);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) throw std::runtime_error("Usage: layouts SCRATCH_FOLDER LARGEST_N MINIMUM_SECONDS LIMIT_SECONDS");
  const std::string scratch = argv[1];
  const size_t largest = std::stoul(argv[2]);
  const double minimumSeconds = std::stod(argv[3]);
  const double limitSeconds = std::stod(argv[4]);
  if (largest > POOL_UUIDS) throw std::runtime_error("LARGEST_N must be at most " + std::to_string(POOL_UUIDS));

  const std::string pool = randomUuids(POOL_UUIDS);
  std::printf(R"({"rocksdbVersion":"%s","uuidBytes":%zu,"blockBytes":%zu,)"
              R"("minimumSeconds":%g,"limitSeconds":%g,"cases":[)",
              rocksdb::GetRocksVersionAsString().c_str(), UUID_BYTES, BLOCK_BYTES, minimumSeconds, limitSeconds);
  const char* separator = "\n";
  for (size_t length = 10; length <= largest; length *= 10) {
    for (const Layout& layout : LAYOUTS) {
      std::fputs(separator, stdout);
      separator = ",\n";
      runAndPrint({layout, length, pool, minimumSeconds, limitSeconds},
                  scratch + "/" + layout.name + "-" + std::to_string(length));
    }
  }
  std::puts("\n]}");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
