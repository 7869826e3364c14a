#include "provider/private_library.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <string>

namespace hcasim::provider::abi {
namespace {

// A new release needs a line here, its operations below, and its ABI number in CMakeLists.txt.
struct Layout {
    int release;
    int abi_number;
    std::size_t context_words;  // of verbs_context, ahead of its ibv_context
};

// Release 62 changed the layout and kept the number.
constexpr std::array<Layout, 6> known_layouts{
    {{36, 34, 40}, {57, 57, 40}, {59, 59, 43}, {62, 59, 44}, {64, 64, 46}, {65, 65, 46}}};

// The table holds all of a release's operations in alphabetical order.
constexpr std::array<std::string_view, 76> operations_of_36{"advise_mr",
                                                            "alloc_dm",
                                                            "alloc_mw",
                                                            "alloc_null_mr",
                                                            "alloc_parent_domain",
                                                            "alloc_pd",
                                                            "alloc_td",
                                                            "async_event",
                                                            "attach_counters_point_flow",
                                                            "attach_mcast",
                                                            "bind_mw",
                                                            "close_xrcd",
                                                            "cq_event",
                                                            "create_ah",
                                                            "create_counters",
                                                            "create_cq",
                                                            "create_cq_ex",
                                                            "create_flow",
                                                            "create_flow_action_esp",
                                                            "create_qp",
                                                            "create_qp_ex",
                                                            "create_rwq_ind_table",
                                                            "create_srq",
                                                            "create_srq_ex",
                                                            "create_wq",
                                                            "dealloc_mw",
                                                            "dealloc_pd",
                                                            "dealloc_td",
                                                            "dereg_mr",
                                                            "destroy_ah",
                                                            "destroy_counters",
                                                            "destroy_cq",
                                                            "destroy_flow",
                                                            "destroy_flow_action",
                                                            "destroy_qp",
                                                            "destroy_rwq_ind_table",
                                                            "destroy_srq",
                                                            "destroy_wq",
                                                            "detach_mcast",
                                                            "free_context",
                                                            "free_dm",
                                                            "get_srq_num",
                                                            "import_dm",
                                                            "import_mr",
                                                            "import_pd",
                                                            "modify_cq",
                                                            "modify_flow_action_esp",
                                                            "modify_qp",
                                                            "modify_qp_rate_limit",
                                                            "modify_srq",
                                                            "modify_wq",
                                                            "open_qp",
                                                            "open_xrcd",
                                                            "poll_cq",
                                                            "post_recv",
                                                            "post_send",
                                                            "post_srq_ops",
                                                            "post_srq_recv",
                                                            "query_device_ex",
                                                            "query_ece",
                                                            "query_port",
                                                            "query_qp",
                                                            "query_qp_data_in_order",
                                                            "query_rt_values",
                                                            "query_srq",
                                                            "read_counters",
                                                            "reg_dm_mr",
                                                            "reg_dmabuf_mr",
                                                            "reg_mr",
                                                            "req_notify_cq",
                                                            "rereg_mr",
                                                            "resize_cq",
                                                            "set_ece",
                                                            "unimport_dm",
                                                            "unimport_mr",
                                                            "unimport_pd"};

struct LaterOperation {
    int release;
    std::string_view name;
};

constexpr std::array<LaterOperation, 17> later_operations{{{59, "alloc_dmah"},
                                                           {59, "dealloc_dmah"},
                                                           {59, "reg_mr_ex"},
                                                           {62, "dm_export_dmabuf_fd"},
                                                           {62, "query_port_speed"},
                                                           {64, "alloc_buf"},
                                                           {64, "free_buf"},
                                                           {65, "create_comp_cntr"},
                                                           {65, "destroy_comp_cntr"},
                                                           {65, "inc_comp_cntr"},
                                                           {65, "inc_err_comp_cntr"},
                                                           {65, "qp_attach_comp_cntr"},
                                                           {65, "query_comp_cntr_caps"},
                                                           {65, "read_comp_cntr"},
                                                           {65, "read_err_comp_cntr"},
                                                           {65, "set_comp_cntr"},
                                                           {65, "set_err_comp_cntr"}}};

std::optional<PrivateLibrary> look_up(void* handle, const Layout& layout) {
    const std::string number = std::to_string(layout.abi_number);
    const std::string version = "IBVERBS_PRIVATE_" + number;
    const auto bind = [&](auto*& function, const std::string& name) {
        function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(
            dlvsym(handle, name.c_str(), version.c_str()));
        return function != nullptr;
    };
    PrivateLibrary library{layout.release, layout.context_words * sizeof(void*)};
    const bool complete = bind(library.register_driver, "verbs_register_driver_" + number) &&
                          bind(library.allocate_context, "_verbs_init_and_alloc_context") &&
                          bind(library.set_operations, "verbs_set_ops") &&
                          bind(library.finish_context, "verbs_uninit_context");
    return complete ? std::optional(library) : std::nullopt;
}

// A number does not settle the layout, so we try it on a dummy: the last operation that we use must come out
// in its public place. Any operation inserted ahead of it, or a context of another size, would move it.
bool has_expected_layout(const PrivateLibrary& library) {
    constexpr std::size_t ample_words = 512;
    std::array<void*, ample_words> private_part{};
    std::array<void*, ample_words> dummy{};
    dummy.fill(private_part.data());  // wherever the library looks for its pointer to that

    const ContextOperations::Entry marker = [] {};
    ContextOperations operations(library.release);
    operations.set("resize_cq", marker);
    library.set_operations(dummy.data(), operations.table());
    const std::size_t place = library.context_offset + offsetof(ibv_context, ops._compat_resize_cq);
    return dummy[place / sizeof(void*)] == reinterpret_cast<void*>(marker);
}

}  // namespace

std::size_t ContextOperations::slot_of(std::string_view name) const {
    const auto* place = std::find(operations_of_36.begin(), operations_of_36.end(), name);
    if (place == operations_of_36.end()) {
        std::abort();  // a misspelling, which every test would meet
    }
    const auto inserted_ahead = std::count_if(
        later_operations.begin(), later_operations.end(),
        [&](const LaterOperation& later) { return later.release <= release_ && later.name < name; });
    return static_cast<std::size_t>(place - operations_of_36.begin() + inserted_ahead);
}

std::optional<PrivateLibrary> PrivateLibrary::find() {
    void* handle = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) {
        return std::nullopt;
    }
    for (const Layout& layout : known_layouts) {
        if (const auto library = look_up(handle, layout); library && has_expected_layout(*library)) {
            return library;
        }
    }
    return std::nullopt;
}

}  // namespace hcasim::provider::abi
