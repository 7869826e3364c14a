// The uverbs commands, with the limits and the refusals of a ConnectX-3 under Linux.
#pragma once

#include <memory>

#include "host/kernel/uverbs/command.h"
#include "host/kernel/uverbs/context.h"

namespace hcasim::host::commands {

std::unique_ptr<Context> get_context(KernelAdapter& adapter, UverbsCommand& command);
void query_device(Context& context, UverbsCommand& command);
void query_device_extended(Context& context, UverbsCommand& command);
void query_port(Context& context, UverbsCommand& command);

void alloc_pd(Context& context, UverbsCommand& command);
void dealloc_pd(Context& context, UverbsCommand& command);
void reg_mr(Context& context, UverbsCommand& command);
void rereg_mr(Context& context, UverbsCommand& command);
void dereg_mr(Context& context, UverbsCommand& command);
void alloc_mw(Context& context, UverbsCommand& command);
void dealloc_mw(Context& context, UverbsCommand& command);

void create_comp_channel(Context& context, UverbsCommand& command);
void create_cq(Context& context, UverbsCommand& command);
void create_cq_extended(Context& context, UverbsCommand& command);
void resize_cq(Context& context, UverbsCommand& command);
void modify_cq(Context& context, UverbsCommand& command);
void destroy_cq(Context& context, UverbsCommand& command);

void create_srq(Context& context, UverbsCommand& command);
void create_xsrq(Context& context, UverbsCommand& command);
void modify_srq(Context& context, UverbsCommand& command);
void query_srq(Context& context, UverbsCommand& command);
void destroy_srq(Context& context, UverbsCommand& command);

void create_qp(Context& context, UverbsCommand& command);
void create_qp_extended(Context& context, UverbsCommand& command);
void modify_qp(Context& context, UverbsCommand& command);
void query_qp(Context& context, UverbsCommand& command);
void destroy_qp(Context& context, UverbsCommand& command);
void attach_mcast(Context& context, UverbsCommand& command);
void detach_mcast(Context& context, UverbsCommand& command);

void open_xrcd(Context& context, UverbsCommand& command);
void close_xrcd(Context& context, UverbsCommand& command);
void open_qp(Context& context, UverbsCommand& command);

// direct_commands.cpp
void set_path(Context& context, UverbsCommand& command);
void dma_map(Context& context, UverbsCommand& command);
void dma_unmap(Context& context, UverbsCommand& command);
void alloc_fast_mr(Context& context, UverbsCommand& command);
void free_fast_mr(Context& context, UverbsCommand& command);

}  // namespace hcasim::host::commands
