"""Prints a public header as Doxygen should see it: `python3 docs/reference_filter.py HEADER`.

A public class lists the calls that it inherits as `using Base::name;`, which Doxygen leaves out. Each such line becomes
the base's own declarations, under the line's comment. Line numbers are kept.
"""

import re
import sys
from pathlib import Path

LIBRARY = Path(__file__).resolve().parent.parent / "include" / "lowdim"
CLASS = re.compile(r"^class (\w+)(?:\s*: public (?:detail::)?(\w+))?[^;{]*\{\n(.*?)^\};", re.M | re.S)
LEADING_COMMENT = r"((?:  ///(?!<).*\n)*)"
USING = re.compile(LEADING_COMMENT + r"  using (Base::[^;]*);(?: *///<(.*))?")


def declarations(name: str, owner: str, classes: dict[str, tuple[str, str]]) -> list[tuple[str, str]]:
    """The comment and the declaration of each public overload of `name` in the nearest base of `owner` that has any."""
    base = classes[owner][0]
    if not base:
        return []
    public = re.split(r"^ (?:protected|private):", classes[base][1], flags=re.M)[0]
    signature = rf"^((?:  template .*\n)?  [^ /][^(\n]*[ &]{name}\((?:[^;{{]|\{{\}})*)"
    return re.findall(LEADING_COMMENT + signature, public, re.M) or declarations(name, base, classes)


def one_line(text: str) -> str:
    return " ".join(text.replace("///", "").split())


def with_inherited_calls(header: str) -> str:
    classes = {
        name: (base, body)
        for path in LIBRARY.rglob("*.hpp")
        for name, base, body in CLASS.findall(path.read_text(encoding="utf-8"))
    }

    def expand(using: re.Match[str], owner: str) -> str:
        names = re.findall(r"Base::(\w+)", using[2])
        shared = one_line(using[1] + (using[3] or ""))
        if len(names) == 1:
            # The declaration shows the arguments, so the comment need not.
            shared = re.sub(r"^`\([^`]*\)`: ([a-z]?)", lambda start: start[1].upper(), shared)
        elif using[3]:
            shared = f"`{'`, `'.join(names)}` {shared}"
        line = ""
        for name in names:
            found = declarations(name, owner, classes)
            if not found:
                sys.exit(f"no base of {owner} declares {name}")
            for own, declaration in found:
                # A comment on several calls says less of each than the base's own does.
                comment = (len(names) > 1 and one_line(own)) or shared or one_line(own)
                line += f" /** {comment} */" * bool(comment) + f" {one_line(declaration)};"
        return line + "\n" * using[0].count("\n")

    return CLASS.sub(lambda whole: USING.sub(lambda using: expand(using, whole[1]), whole[0]), header)


if __name__ == "__main__":
    sys.stdout.buffer.write(with_inherited_calls(Path(sys.argv[1]).read_text(encoding="utf-8")).encode())
