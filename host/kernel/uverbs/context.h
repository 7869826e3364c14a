// What one opener of the device owns: a UAR, and its objects by their handles.
#pragma once

#include <cstdint>
#include <memory>
#include <typeinfo>
#include <vector>

#include "host/kernel/uverbs/objects.h"

namespace hcasim::host {

// Handles are small and dense, and all kinds of object share them. An object that another uses is busy. So
// when the table goes, each object outlives its users, in whatever order the handles are.
class HandleTable {
public:
    HandleTable() = default;
    HandleTable(const HandleTable&) = delete;
    HandleTable& operator=(const HandleTable&) = delete;
    // A bound window holds its region without the kernel's knowing, so the windows go first.
    ~HandleTable() {
        for (std::uint32_t handle = 0; handle < objects_.size(); ++handle) {
            if (find<MemoryWindow>(handle) != nullptr) {
                objects_[handle].reset();
            }
        }
    }

    // What add() will give the next object. A command answers first, so that nothing stays if the answer
    // cannot be stored.
    std::uint32_t next_handle() const {
        return free_.empty() ? static_cast<std::uint32_t>(objects_.size()) : free_.back();
    }

    void add(std::shared_ptr<VerbsObject> object) {
        if (free_.empty()) {
            objects_.push_back(std::move(object));
        } else {
            objects_[free_.back()] = std::move(object);
            free_.pop_back();
        }
    }

    std::size_t size() const { return objects_.size(); }

    VerbsObject* find_any(std::uint32_t handle) const {
        return handle < objects_.size() ? objects_[handle].get() : nullptr;
    }

    template <typename Object>
    Object* find(std::uint32_t handle) const {
        VerbsObject* object = find_any(handle);
        return object != nullptr && typeid(*object) == typeid(Object) ? static_cast<Object*>(object)
                                                                      : nullptr;
    }

    // `field` is the argument or attribute by which the program named the object.
    template <typename Object>
    Object& get(std::uint32_t handle, const char* field) const {
        auto* object = find<Object>(handle);
        if (object == nullptr) {
            refuse_handle(handle, field);
        }
        return *object;
    }

    // The object is busy for as long as the result is held.
    template <typename Object>
    std::shared_ptr<Object> use(std::uint32_t handle, const char* field) const {
        Object& object = get<Object>(handle, field);
        return {objects_[handle], &object};
    }

    template <typename Object>
    Object& get_idle(std::uint32_t handle, const char* field) const {
        Object& object = get<Object>(handle, field);
        if (objects_[handle].use_count() != 1) {
            refuse_busy(object);
        }
        return object;
    }

    template <typename Object>
    void destroy(std::uint32_t handle, const char* field) {
        get_idle<Object>(handle, field);
        objects_[handle].reset();
        free_.push_back(handle);
    }

private:
    [[noreturn]] void refuse_handle(std::uint32_t handle, const char* field) const;
    [[noreturn]] void refuse_busy(const VerbsObject& object) const;

    std::vector<std::shared_ptr<VerbsObject>> objects_;
    std::vector<std::uint32_t> free_;
};

struct Context {
    Context(KernelAdapter& adapter, std::weak_ptr<EventFile> async_file)
        : adapter(adapter),
          uar(adapter.uars, this, "doorbell pages, one for each open context,"),
          async_file(std::move(async_file)) {}
    ~Context();

    KernelAdapter& adapter;
    NumberPool<Context>::Lease uar;
    std::weak_ptr<EventFile> async_file;
    std::vector<std::weak_ptr<EventFile>> channels;
    HandleTable objects;
    bool on_kernel_path = false;
    std::uint32_t qps_made = 0;
};

}  // namespace hcasim::host
