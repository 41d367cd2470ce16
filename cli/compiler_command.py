"""Command lines that look like a compiler's: several source files, and bisheng's flags among our own options."""

from __future__ import annotations

import os

import click

from gpuasc.program.sources import Sources
from gpuasc.toolchain.flags import TAKE_A_VALUE, is_flag, read_flags

_SOURCE_SUFFIXES = (".asc", ".cce", ".cpp", ".cc", ".cxx", ".c")


class CompilerCommand(click.Command):
    """Takes the compiler's flags out before click sees them. They are open-ended, as in -W..., so cannot be options."""

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        options = (param for param in self.params if isinstance(param, click.Option) and not param.is_flag)
        our_options_with_values = {name for option in options for name in option.opts}
        ours: list[str] = []
        flags, rest = [], list(words)
        while rest and rest[0] != "--":
            word = rest.pop(0)
            if word in our_options_with_values and rest:
                ours += word, rest.pop(0)
            elif word in TAKE_A_VALUE and rest:
                flags.append(word + rest.pop(0))
            elif is_flag(word):
                flags.append(word)
            else:
                ours.append(word)
        context.meta["flags"], context.meta["after_dashes"] = tuple(flags), len(rest[1:])
        left = super().parse_args(context, ours + rest)
        if flags and context.params.get("file") is None:
            raise click.UsageError(f"{flags[0]} needs a FILE to compile", context)
        return left

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        formatter.write_text(
            "The flags of bisheng work too: -O2, -g, -std=, -W..., -l, -L, -o, --cce-auto-sync=off."
        )


def sources_of(
    file: str, words: tuple[str, ...], defines: tuple[str, ...], include_dirs: tuple[str, ...]
) -> tuple[Sources, tuple[str, ...]]:
    """The program, and its arguments. `words` are all that are not options, after the first file.

    Arguments need no `--` before them. So the sources end at the first word that is not an existing C++ file.
    """
    meta = click.get_current_context().meta
    read_flags(meta["flags"])  # refuses a bad one before any work starts
    files = [file]
    before_dashes = words[: max(0, len(words) - meta["after_dashes"])]
    for word in () if file.lower().endswith(".py") else before_dashes:
        if not word.lower().endswith(_SOURCE_SUFFIXES):
            break
        if not os.path.isfile(word):
            click.echo(
                f"warning: {word} is not a file, so it is passed to the program as an argument", err=True
            )
            break
        files.append(word)
    macros = {name: value if equals else None for name, equals, value in (d.partition("=") for d in defines)}
    return Sources(files, macros, include_dirs, meta["flags"]), words[len(files) - 1 :]
