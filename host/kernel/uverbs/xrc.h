// XRC's domains and target QPs, which the processes of a node share. Each process holds an opening, and the
// shared object ends with the last of them.
#pragma once

#include <memory>
#include <optional>

#include "host/kernel/uverbs/context.h"
#include "host/unique_fd.h"

namespace hcasim::host {

struct XrcDomain {
    // The file by which processes find it. It is held open, so that no other file gets its inode.
    struct Name {
        UniqueFd file;
        std::pair<std::uint64_t, std::uint64_t> inode;
    };

    XrcDomain(KernelAdapter& adapter, std::optional<Name> name)
        : pd(std::make_shared<ProtectionDomain>(adapter)), name(std::move(name)) {}
    XrcDomain(const XrcDomain&) = delete;
    XrcDomain& operator=(const XrcDomain&) = delete;
    ~XrcDomain();

    std::uint32_t number() const { return pd->pdn.get(); }

    std::shared_ptr<ProtectionDomain> pd;  // of its target QPs; no region is ever in it
    std::optional<Name> name;
};

struct XrcOpening final : VerbsObject {
    explicit XrcOpening(std::shared_ptr<XrcDomain> domain)
        : VerbsObject(domain->pd->adapter), domain(std::move(domain)) {}

    std::string name() const override { return "the XRC domain"; }

    std::shared_ptr<XrcDomain> domain;
};

struct XrcTargetOpening final : VerbsObject {
    XrcTargetOpening(const Context& context, std::shared_ptr<XrcOpening> domain, std::shared_ptr<KernelQp> qp,
                     std::uint64_t user_handle);
    ~XrcTargetOpening() override;

    std::string name() const override { return qp->name(); }
    bool uses(const VerbsObject* other) const override { return other == domain.get(); }

    std::shared_ptr<XrcOpening> domain;
    std::shared_ptr<KernelQp> qp;
    EventSource async_events;
};

std::shared_ptr<XrcTargetOpening> create_xrc_target(const Context& context, std::uint32_t domain_handle,
                                                    std::uint64_t user_handle);

}  // namespace hcasim::host
