#include "model/hca/table_cache.h"

namespace hcasim::model {

TableCache::TableCache(const sc_core::sc_module_name& name, const Site& site, Table table, DmaEngine& dma)
    : Module(name, site, Block::cache, static_cast<std::uint16_t>(table)),
      traits_(traits_of(table, site.parameters.hca)),
      dma_(dma),
      keys_(traits_.capacity, traits_.ways) {}

// A requester needs the whole of a QP's context, whereas one line of it is enough to take a packet. The
// published outbound rate falls over a wide range of QPs, which takes a cache with few ways.
TableCache::Traits TableCache::traits_of(Table table, const config::HcaParameters& hca) {
    constexpr std::uint32_t line_size = 64;
    constexpr std::uint32_t context_size = 256;
    constexpr std::size_t few_ways = 2;
    constexpr std::size_t many_ways = 16;
    if (table == Table::send_contexts) {
        return {hca.send_context_cache, few_ways, context_size, stage::send_context_fetch};
    }
    return table == Table::mtt ? Traits{hca.mtt_cache, many_ways, line_size, stage::mtt_fetch}
                               : Traits{hca.context_cache, many_ways, line_size, stage::context_fetch};
}

void TableCache::use(std::uint64_t key, RequestId request, Latch& latch) {
    if (keys_.touch(key)) {
        return;
    }
    latch.expect();
    misses_.push({request, &latch});
    dma_.read_table(key * traits_.entry_size, traits_.entry_size, [this](const DmaResult& read) {
        const Miss miss = misses_.pop();
        trace(traits_.miss, miss.request, since(read.issued), read.size);
        miss.latch->arrive();
    });
}

}  // namespace hcasim::model
