#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <system_error>

#include "host/installation.h"
#include "model/config/text.h"
#include "tools/cli/subcommand.h"
#include "tools/common/jobs.h"
#include "tools/common/json.h"

namespace hcasim::cli {
namespace {

namespace fs = std::filesystem;

fs::path installed_labs() {
    fs::path labs = host::library_directory() / "labs";
    if (!fs::exists(labs / "lab")) {
        throw config::Error("the labs are missing from " + labs.string());
    }
    return labs;
}

void copy_without_answers(const fs::path& page, const fs::path& copy) {
    std::ostringstream text;
    text << std::ifstream(page).rdbuf();
    if (!(std::ofstream(copy) << text.str().substr(0, text.str().find("\n<details>")) << std::flush)) {
        throw config::Error("cannot write " + copy.string());
    }
}

int write_copy(const Words& words) {
    const bool is_teachers = std::count(words.begin(), words.end(), "--teacher") > 0;
    Words operands;
    std::remove_copy(words.begin(), words.end(), std::back_inserter(operands), "--teacher");
    if (operands.size() != 1 || operands[0].empty() || operands[0][0] == '-') {
        throw config::Error("lab init needs one directory, as in: hcasim lab init my-labs [--teacher]");
    }
    const fs::path directory = operands[0];
    if (fs::exists(directory) && !(fs::is_directory(directory) && fs::is_empty(directory))) {
        throw config::Error(config::quote(directory.string()) +
                            " is there already, and may hold your work; name a new directory");
    }
    const fs::path labs = installed_labs();
    fs::create_directories(directory);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(labs)) {
        const fs::path copy = directory / entry.path().lexically_relative(labs);
        if (entry.is_directory()) {
            fs::create_directory(copy);
        } else if (!is_teachers && entry.path().extension() == ".md") {
            copy_without_answers(entry, copy);
        } else if (is_teachers || entry.path().filename() != "solution.cpp") {
            fs::copy_file(entry, copy);
            fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
        }
    }
    std::cout << "The labs are in " << config::quote(directory.string()) << ". Start with its README.md.\n";
    return 0;
}

fs::path copy_around_here() {
    for (fs::path place = fs::current_path(); place.has_relative_path(); place = place.parent_path()) {
        if (fs::exists(place / "common/frame.h")) {
            return place;
        }
    }
    throw config::Error(
        "this directory is in no copy of the labs; make one with `hcasim lab init DIRECTORY`, and go there");
}

// The bench prints a line for each figure and for each goal.
std::string marks_json(const std::string& lab, const JobResult& result) {
    const Words lines = config::split(result.output, '\n');
    JsonDocument document;
    auto& json = document.writer;
    json.StartObject();
    write_member(json, "format", 1);
    write_member(json, "lab", lab);
    write_member(json, "passed", result.status == 0);
    json.Key("goals");
    json.StartArray();
    for (const std::string& line : lines) {
        if (line.rfind("ok      ", 0) == 0 || line.rfind("FAILED  ", 0) == 0) {
            json.StartObject();
            write_member(json, "goal", line.substr(std::string_view("FAILED  ").size()));
            write_member(json, "met", line[0] == 'o');
            json.EndObject();
        }
    }
    json.EndArray();
    json.Key("figures");
    json.StartObject();
    for (const std::string& line : lines) {
        std::istringstream words(line);
        std::string name;
        if (double value = 0; words >> name >> value && words.eof()) {
            json.Key(name.c_str());
            json.Double(value);
        }
    }
    json.EndObject();
    write_member(json, "messages", result.messages);
    json.EndObject();
    return document.text();
}

int execute_lab(const Arguments& arguments) {
    Words words = arguments.operands();
    const config::Names actions = {"init", "run", "check", "build"};
    if (words.empty() || std::count(actions.begin(), actions.end(), words[0]) == 0) {
        throw config::Error(words.empty() ? "lab needs an action, as in: hcasim lab init my-labs"
                                          : config::unknown_name("action", words[0], actions));
    }
    if (words[0] == "init") {
        Words rest(words.begin() + 1, words.end());
        rest.insert(rest.end(), arguments.has("teacher") ? 1 : 0, "--teacher");
        return write_copy(rest);
    }
    const bool wants_json = arguments.has("json") || std::count(words.begin(), words.end(), "--json") > 0;
    words.erase(std::remove(words.begin(), words.end(), "--json"), words.end());
    if (words.size() < 2 || words[1].size() != 1 || words[1] < "1" || words[1] > "9") {
        throw config::Error("lab " + words[0] + " needs the number of a lab, from 1 to 9");
    }
    setenv("LAB_DIRECTORY", copy_around_here().c_str(), 1);
    setenv("LAB_HCASIM", host::own_program().c_str(), 1);
    words.insert(words.begin(), installed_labs() / "lab");
    if (!wants_json) {
        std::vector<char*> pointers(words.size() + 1);
        std::transform(words.begin(), words.end(), pointers.begin(),
                       [](std::string& word) { return word.data(); });
        execv(pointers[0], pointers.data());
        throw std::system_error(errno, std::generic_category(), "cannot run " + words[0]);
    }
    int status = 0;
    const int signal = run_jobs({words}, 1, [&](std::size_t, const JobResult& result) {
        std::cout << marks_json(words[2], result);
        status = result.status;
    });
    return signal != 0 ? 128 + signal : status;
}

}  // namespace

Subcommand lab_subcommand() {
    Subcommand lab;
    lab.name = "lab";
    lab.summary = "write a copy of the course's nine labs, and run or check one";
    lab.forms = {"init DIRECTORY [--teacher]", "run|check|build N [FILE.cpp] [--json] [options of pair]"};
    lab.description =
        "`init` writes a student's copy of the labs. Inside that copy, `run` builds lab N with its\n"
        "starter.cpp, or with FILE.cpp, and measures it. `check` also says which goals are met, and\n"
        "exits with 0 if all are and with 1 if not. `build` prints the path of the program.";
    lab.options = {
        {"teacher", "", "let `init` include the solutions and the answers"},
        {"json", "", "print the goals and the figures as JSON, for marking"},
    };
    lab.operands = Operands::end_the_options;
    lab.examples = {
        {"hcasim lab init my-labs", "Start the course"},
        {"hcasim lab check 2 --report after.html", "Check your work on lab 2, and see where its time went"},
        {"hcasim lab check 8 handed-in.cpp --json", "Mark a student's file"},
    };
    lab.execute = execute_lab;
    return lab;
}

}  // namespace hcasim::cli
