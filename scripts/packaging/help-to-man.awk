# Turns one page of hcasim's help into a section of hcasim(1). `subcommand` is empty for the overview.

function escaped(text,    result, i, character) {
    for (i = 1; i <= length(text); i++) {
        character = substr(text, i, 1)
        result = result (character in glyph ? glyph[character] : character)
    }
    return "\\&" result
}

function begin_paragraph(kind) {
    if (kind == paragraph) {
        return
    }
    if (paragraph == "verbatim") {
        print ".fi"
    }
    if (kind == "verbatim" || kind == "prose") {
        print ".PP"
    }
    if (kind == "verbatim") {
        print ".nf"
    }
    paragraph = kind
}

BEGIN {
    glyph["\\"] = "\\e"
    glyph["-"] = "\\-"
    glyph["'"] = "\\(aq"
    glyph["`"] = "\\(ga"
    print subcommand == "" ? ".SH DESCRIPTION" : ".SH \"HCASIM " toupper(subcommand) "\""
}

!NF {
    begin_paragraph("")
    next
}

/^[A-Z][a-z ]*:$/ {
    begin_paragraph("")
    heading = substr($0, 1, length($0) - 1)
    print ".SS " heading
    next
}

/^Usage: |^       hcasim / {
    begin_paragraph("verbatim")
    print "\\fB" escaped(substr($0, 8)) "\\fR"
    next
}

(heading == "Options" || heading == "Subcommands") && /^  [^ ]/ && match(substr($0, 3), /   */) {
    begin_paragraph("row")
    print ".TP\n\\fB" escaped(substr($0, 3, RSTART - 1)) "\\fR\n" escaped(substr($0, 2 + RSTART + RLENGTH))
    next
}

{
    begin_paragraph(/^ / ? "verbatim" : "prose")
    print escaped($0)
}

END {
    begin_paragraph("")
}
