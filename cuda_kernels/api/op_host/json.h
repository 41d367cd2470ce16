// Writes JSON, for the replies of main.cpp.
#pragma once

#include <cctype>
#include <cstdio>
#include <initializer_list>
#include <string>
#include <utility>

namespace gpuasc::host {

// A value as JSON text. Each byte of a string becomes the character of that number.
struct Json {
    std::string text;

    template <class Number, class = decltype(+Number())> Json(Number number) : text(std::to_string(+number)) {}
    Json(const char* bytes) : Json(std::string(bytes)) {}
    Json(const std::string& bytes) : text("\"") {
        for (unsigned char byte : bytes) {
            char escape[8] = {char(byte)};
            if (!std::isalnum(byte)) std::snprintf(escape, sizeof escape, "\\u%04x", byte);
            text += escape;
        }
        text += '"';
    }

    using Members = std::initializer_list<std::pair<const char*, Json>>;
    static Json object(Members members) {
        return joined(
            '{', members, [](const auto& member) { return Json(member.first).text + ":" + member.second.text; }, '}');
    }
    template <class Items, class Convert> static Json list(const Items& items, Convert convert) {
        return joined('[', items, [&](const auto& item) { return Json(convert(item)).text; }, ']');
    }
    template <class Items> static Json list(const Items& items) {
        return list(items, [](const auto& item) { return item; });
    }

private:
    template <class Items, class Convert>
    static Json joined(char open, const Items& items, Convert convert, char close) {
        std::string parts;
        for (const auto& item : items) parts += (parts.empty() ? "" : ",") + convert(item);
        Json whole(0);
        whole.text = open + parts + close;
        return whole;
    }
};

}  // namespace gpuasc::host
