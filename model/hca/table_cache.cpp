#include "model/hca/table_cache.h"

namespace hcasim::model {

TableCache::TableCache(const sc_core::sc_module_name& name, const Site& site, Table table, DmaEngine& dma)
    : Module(name, site, Block::cache, static_cast<std::uint16_t>(table)),
      table_(table),
      dma_(dma),
      lines_(table == Table::mtt ? site.parameters.hca.mtt_cache : site.parameters.hca.context_cache) {}

void TableCache::use(std::uint64_t key, RequestId request, Latch& latch) {
    constexpr std::uint32_t mtt_line_size = 64;
    constexpr std::uint32_t context_size = 256;
    if (lines_.touch(key)) {
        return;
    }
    latch.expect();
    misses_.push({request, &latch});
    const std::uint32_t size = table_ == Table::mtt ? mtt_line_size : context_size;
    dma_.read_table(key * size, size, [this](const DmaResult& read) {
        const Miss miss = misses_.pop();
        trace(table_ == Table::mtt ? stage::mtt_fetch : stage::context_fetch, miss.request,
              since(read.issued), read.size);
        miss.latch->arrive();
    });
}

}  // namespace hcasim::model
