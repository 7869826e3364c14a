#include "hcasim/registry.h"

#define HCASIM_QUOTE(word) #word
#define HCASIM_NAME_OF(macro) HCASIM_QUOTE(macro)
#define HCASIM_PARAMETER(type, name, fallback, range, origin, meaning) \
    {HCASIM_NAME_OF(HCASIM_GROUP),                                     \
     #name,                                                            \
     Kind::type,                                                       \
     fallback,                                                         \
     range,                                                            \
     Origin::origin,                                                   \
     meaning,                                                          \
     [](Parameters& all) { return Field{&all.HCASIM_GROUP.name}; }},

namespace hcasim::config {

const std::vector<Declaration>& declarations() {
    static const std::vector<Declaration> table = {
#define HCASIM_GROUP host
#include "hcasim/parameters/host.def"
#undef HCASIM_GROUP
#define HCASIM_GROUP os
#include "hcasim/parameters/os.def"
#undef HCASIM_GROUP
#define HCASIM_GROUP driver
#include "hcasim/parameters/driver.def"
#undef HCASIM_GROUP
#define HCASIM_GROUP pcie
#include "hcasim/parameters/pcie.def"
#undef HCASIM_GROUP
#define HCASIM_GROUP hca
#include "hcasim/parameters/hca.def"
#undef HCASIM_GROUP
#define HCASIM_GROUP device
#include "hcasim/parameters/device.def"
#undef HCASIM_GROUP
#define HCASIM_GROUP link
#include "hcasim/parameters/link.def"
#undef HCASIM_GROUP
    };
    return table;
}

}  // namespace hcasim::config

#undef HCASIM_PARAMETER
#undef HCASIM_NAME_OF
#undef HCASIM_QUOTE
