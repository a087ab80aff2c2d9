// Sorts gensort records, trade ticks or u64 with stxxl::sorter, which overlaps its I/O with sorting.

#include <stxxl/sorter>

#include <omp.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <iostream>
#include <set>
#include <string>
#include <vector>

namespace {

constexpr size_t buffer_size = 1 << 20;

struct Gensort {
    unsigned char bytes[100];

    unsigned __int128 key() const {
        uint64_t high;
        uint16_t low;
        std::memcpy(&high, bytes, 8);
        std::memcpy(&low, bytes + 8, 2);
        return static_cast<unsigned __int128>(be64toh(high)) << 64 | be16toh(low);
    }
};

// No time is negative, so it compares as unsigned.
struct Tick {
    uint64_t symbol, time, price, size;

    unsigned __int128 key() const {
        return static_cast<unsigned __int128>(be64toh(symbol)) << 64 | time;
    }
};

struct Number {
    uint64_t value;

    uint64_t key() const { return value; }
};

// STXXL reserves the least and the greatest key as sentinels. The inputs hold neither.
template <class Record>
struct Less {
    bool operator()(const Record& a, const Record& b) const { return a.key() < b.key(); }
    Record min_value() const { return filled(0x00); }
    Record max_value() const { return filled(0xFF); }

    static Record filled(int byte) {
        Record record;
        std::memset(&record, byte, sizeof record);
        return record;
    }
};

// A block holds whole records and whole pages, so that it suits direct I/O.
template <class Record, unsigned BlockSize>
void sort_file(const char* input_path, const char* output_path, size_t memory) {
    stxxl::sorter<Record, Less<Record>, BlockSize> sorter(Less<Record>(), memory);
    std::vector<Record> buffer(buffer_size / sizeof(Record));
    char* bytes = reinterpret_cast<char*>(buffer.data());

    std::ifstream input;
    input.exceptions(std::ios::failbit | std::ios::badbit);
    input.open(input_path, std::ios::binary);
    while (size_t count = input.rdbuf()->sgetn(bytes, buffer.size() * sizeof(Record))) {
        for (size_t i = 0; i < count / sizeof(Record); ++i) sorter.push(buffer[i]);
    }
    sorter.sort();

    std::ofstream output;
    output.exceptions(std::ios::failbit | std::ios::badbit);
    output.open(output_path, std::ios::binary);
    while (!sorter.empty()) {
        size_t count = 0;
        for (; count < buffer.size() && !sorter.empty(); ++sorter) buffer[count++] = *sorter;
        output.write(bytes, count * sizeof(Record));
    }
    output.close();
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc == 2 && std::string(argv[1]) == "--version") {
        std::cout << STXXL_VERSION_STRING << '\n';
        return 0;
    }
    if (argc < 7) {
        std::cerr << "usage: stxxl_sort INPUT OUTPUT RECORD_SIZE MEMORY THREADS TEMP_DIR"
                     " [--direct] [--native-merge] [--quicksort]\n";
        return 2;
    }
    const std::set<std::string> switches(argv + 7, argv + argc);
    const size_t memory = std::stoull(argv[4]);
    omp_set_num_threads(std::stoi(argv[5]));

    const std::string direct = switches.count("--direct") ? "on" : "off";
    stxxl::config::get_instance()->add_disk(stxxl::disk_config(
        std::string(argv[6]) + "/stxxl", 0, "syscall unlink autogrow direct=" + direct));
    stxxl::SETTINGS::native_merge = switches.count("--native-merge");
    if (switches.count("--quicksort")) {
        // It sorts in place, so runs are twice as long as with the default merge sort.
        auto settings = __gnu_parallel::_Settings::get();
        settings.sort_algorithm = __gnu_parallel::QS_BALANCED;
        __gnu_parallel::_Settings::set(settings);
    }

    if (std::stoul(argv[3]) == sizeof(Gensort)) {
        sort_file<Gensort, 100 * 4096 * 5>(argv[1], argv[2], memory);
    } else if (std::stoul(argv[3]) == sizeof(Tick)) {
        sort_file<Tick, 1 << 20>(argv[1], argv[2], memory);
    } else {
        sort_file<Number, 1 << 20>(argv[1], argv[2], memory);
    }
} catch (const std::exception& error) {
    std::cerr << "stxxl_sort: " << error.what() << '\n';
    return 1;
}
