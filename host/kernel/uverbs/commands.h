// The uverbs commands, with the limits and the refusals of a ConnectX-3 under Linux.
#pragma once

#include <memory>

#include "host/kernel/uverbs/command.h"
#include "host/kernel/uverbs/context.h"

namespace hcasim::runtime::commands {

std::unique_ptr<Context> get_context(Adapter& adapter, Command& command);
void query_device(Context& context, Command& command);
void query_device_extended(Context& context, Command& command);
void query_port(Context& context, Command& command);

void alloc_pd(Context& context, Command& command);
void dealloc_pd(Context& context, Command& command);
void reg_mr(Context& context, Command& command);
void rereg_mr(Context& context, Command& command);
void dereg_mr(Context& context, Command& command);
void alloc_mw(Context& context, Command& command);
void dealloc_mw(Context& context, Command& command);

void create_comp_channel(Context& context, Command& command);
void create_cq(Context& context, Command& command);
void create_cq_extended(Context& context, Command& command);
void resize_cq(Context& context, Command& command);
void modify_cq(Context& context, Command& command);
void destroy_cq(Context& context, Command& command);

void create_srq(Context& context, Command& command);
void create_xsrq(Context& context, Command& command);
void modify_srq(Context& context, Command& command);
void query_srq(Context& context, Command& command);
void destroy_srq(Context& context, Command& command);

void create_qp(Context& context, Command& command);
void create_qp_extended(Context& context, Command& command);
void modify_qp(Context& context, Command& command);
void query_qp(Context& context, Command& command);
void destroy_qp(Context& context, Command& command);
void attach_mcast(Context& context, Command& command);
void detach_mcast(Context& context, Command& command);

void open_xrcd(Context& context, Command& command);
void close_xrcd(Context& context, Command& command);
void open_qp(Context& context, Command& command);

// direct_commands.cpp
void set_path(Context& context, Command& command);
void dma_map(Context& context, Command& command);
void dma_unmap(Context& context, Command& command);
void alloc_fast_mr(Context& context, Command& command);
void free_fast_mr(Context& context, Command& command);

}  // namespace hcasim::runtime::commands
