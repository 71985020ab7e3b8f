"""Generates programs out of every operation that the interpreter models.

A program shows strings to `outside.see`. The rest of `outside` is what the interpreter cannot know.
"""

import random
import re

_LONG = "    pass\n" * 22 + "    pass"

PRELUDE = f"""
import collections, contextlib, dataclasses, enum, functools, itertools, typing
import outside
s0, s1, s2 = "a", "b.c", "Dd"
l0, l1 = ["q", "p", "r"], ["n", "m"]
t0 = ("y", "x")
d0, d1 = {{"a": "1", "b": "2"}}, dict(c="3")
class Base:
    tag = "base"
    def __init__(self, text="init"):
        self.text = text
    def rename(self, text):
        self.text = text
    @classmethod
    def named(cls):
        return cls.__name__
    @property
    def shout(self):
        return self.text.upper()
class Left(Base):
    side = "left"
class Right(Base):
    side = tag = "right"
class Both(Left, Right):
    def rename(self, text):
        super().rename(text + "!")
@dataclasses.dataclass
class Row:
    first: str
    second: str = dataclasses.field(default="two")
@dataclasses.dataclass
class Wide(Row):
    third: str = "three"
Pair = collections.namedtuple("Pair", "first second")
class Colour(enum.Enum):
    RED = "red"
    ROUGE = "red"
class Shade(enum.StrEnum):
    DARK = "dark"
o0, o1 = Both(), Left("own")
def pick(first="none", *rest, last="end", **more):
    return more.get("a", first) + last
def early(text):
    if outside.flag():
        return "early"
    l0.append(text)
    return "late"
def set_global(text):
    global s2
    s2 = text
def counter():
    text = "c"
    def step():
        nonlocal text
        text += "+"
        return text
    return step
step = counter()
def produce(items):
    for item in items:
        if item != s0:
            yield item
def shouting(function):
    return lambda text: function(text).upper()
@shouting
def wrapped(text):
    return text + "w"
def long_read(items):
{_LONG}
    return s0 + items[0] + d0["a"]
def long_write(items, text):
{_LONG}
    global s1
    s1 = text
    items.insert(0, text)
    d1["c"] = o1.text = text
def nested_read(items):
    return long_read(items)
def nested_write(items, text):
    long_write(items, text)
"""

# `$S` is a string, `$L` a list, `$I` anything to loop over, `$D` a dict, `$C` a condition, `$N` a
# number and `$B` a block. In lower case they are variables.
_GRAMMAR = {
    "s": "s0 ; s1 ; s2",
    "l": "l0 ; l1",
    "d": "d0 ; d1",
    "o": "o0 ; o1",
    "k": "'a' ; 'b' ; 'c' ; 'e' ; $s",
    "N": "0 ; 1 ; -1 ; 0 ; 1 + 1 ; 2 - 1 ; outside.number()",
    "S": """$s ; $k ; 'z' ; $S + $S ; $L[$N] ; t0[$N] ; $D[$k] ; $D.get($k, $S) ; $l.pop() ;
        $l.pop($N) ; $d.pop($k, $S) ; $d.setdefault($k, $S) ; '-'.join($I) ; '-'.join($I) ;
        ($S).upper() ; ($S).replace($k, $S) ; ($S).rpartition('.')[2] ; ($S)[$N:] ; f"{$s}:{$s!r}" ;
        f"{$s!a:4s}{$N:02d}" ; ('%s/%d' % ($S, $N)) ; ('%s' % $S) ; ('%d%s' % (True, None)) ;
        '{}{x}'.format($S, x=$S) ; '{}'.format($L) ; '{0.text}'.format($o) ; str($N) ; str($L) ;
        ($S if $C else $S) ; ($S or $S) ; ($C and $S or $S) ; $o.text ; $o.tag ; $o.side ;
        $o.shout ; $o.named() ; type($o).__name__ ; getattr($o, 'extra', $S) ; Left.__name__ ;
        getattr(Left, 'extra', $S) ; Row($S).second ; Wide($S, $S, $S).third ; Wide(*$L).second ;
        Wide($S, $S).first ; Pair($S, second=$S).second ; Colour.RED.value ; Colour.ROUGE.name ;
        f"{Colour.RED}" ; f"{Shade.DARK}" ; Colour['RED'].name ; pick(*$I) ; pick($S, **$D) ;
        functools.partial(pick, last=$S)($S) ; early($S) ; step() ; wrapped($S) ; nested_read($L) ;
        (lambda text=$S: text)() ; outside.text() ; typing.cast(str, $S) ; next(iter($I)) ;
        type($S, (), {'__module__': $S}).__module__ ; (s0 := $k)""",
    "L": """$l ; $l ; [$S, $S] ; [*$I, $S] ; list($I) ; sorted($I) ; sorted($I, reverse=True) ;
        sorted($I, key=len) ; ($L + $L) ; $L[$N:] ; $L[::-1] ; $l.copy() ; ($S).split('.') ;
        [each + $k for each in $l] ; [each for each in $l if each != $k] ; ($L if $C else $L) ;
        [a + b for a in t0 for b in $l if outside.flag()] ; outside.items()""",
    "I": """$L ; $L ; t0 ; tuple($L) ; {$S, $S} ; set($I) ; reversed($L) ; $D ; $D.values() ; $k ;
        produce($I) ; map(wrapped, $I) ; map(pick, $I) ; itertools.chain($I, $I) ;
        [a + b for a, b in zip($l, sorted({*t0}))] ; [a + b for a, b in zip($l, t0)] ;
        [f"{n}{it}" for n, it in enumerate($l, 1)] ; [a + b for a, b in $d.items()] ;
        (it for it in $l) ; [str(n) for n in range($N, 3)]""",
    "D": """$d ; $d ; {$k: $S} ; {**$D, $k: $S} ; ($D | $D) ; dict($D, e=$S) ; dict(zip($I, $I)) ;
        {it: it + '?' for it in $l} ; $d.copy() ; {outside.text(): $S, 'a': $S}""",
    "C": """outside.flag() ; outside.flag() ; $S == $S ; $S != $k ; $S is None ; $S in t0 ;
        $k in $S ; $S in $L ; $k in $D ; (not $C) ; ($C or $C) ; ($C and $C) ; $L ; $D ; $N < $N ;
        1 is True ; isinstance($S, str) ; ($S).startswith($k) ; tuple($L)""",
    "X": """$s = $S ; $s += $S ; $s, $s = $I ; $s, *$l = $I ; *$l, $s = $I ; $l = $L ; $l += [*$I] ;
        $d = $D ; $d |= $D ; $d[$S] = $S ; del $d[$k] ; $d.update($D) ; $d.clear() ; $d.popitem() ;
        $l.append($S) ; $l.insert($N, $S) ; $l.extend([*$I]) ; $l.remove($S) ; $l.reverse() ;
        $l.sort() ; $l.clear() ; $l[$N] = $S ; $l[$N:] = $I ; del $l[$N] ; $o.text = $S ;
        $o.tag = $S ; $o.extra = $S ; $o.rename($S) ; Left.extra = $S ; Left.__name__ = $k ;
        setattr($o, 'text', $S) ; set_global($S) ; nested_write($l, $S) ; outside.shuffle($l) ;
        outside.change($d) ; $C and $l.append($S) ; rest = iter($L)\\nlist(rest)\\n$l = list(rest) ;
        view = $d.values()\\n$X\\n$l = list(view) ; later = nested_read($l)\\n$X\\n$s = later ;
        if $C:$B ; if $C:$B\\nelse:$B ; for $s in $I:$B ; for $s in $I:$R\\nelse:$B ;
        for $s in $I:$R ; while outside.flag():$R ;
        try:$B\\n    outside.fail()$B\\nexcept Exception:$B ;
        with contextlib.suppress(Exception):$B\\n    outside.fail()$B ;
        match $S:\\n    case 'a': $l.append($S)\\n    case $s: pass""",
}
_RULES = {
    name: [it.strip().replace("\\n", "\n") for it in text.split(" ;")]
    for name, text in _GRAMMAR.items()
}
_SIMPLEST = {"S": "$s", "L": "$l", "I": "$l", "D": "$d", "C": "outside.flag()", "X": "$s = $S"}


def generate(seed: int) -> str:
    chance, tags = random.Random(seed), iter(range(1_000))

    def expand(name: str, depth: int) -> str:
        if name in "BR":
            lines = [expand("X", depth), seen(depth)]
            if name == "R":
                jump = chance.choice(["break", "continue"])
                lines += [f"if {expand('C', depth)}: {jump}", expand("X", depth + 1)]
            return "\n".join(["", *lines]).replace("\n", "\n    ")
        is_deep = name in _SIMPLEST and chance.random() < depth / 3
        rule = _SIMPLEST[name] if is_deep else chance.choice(_RULES[name])
        return re.sub(r"\$(\w)", lambda found: expand(found[1], depth + 1), rule)

    def seen(depth: int) -> str:
        return f"outside.see({next(tags)}, {expand('S', depth)})"

    state = ["s0", "s1", "s2", "o0.text", "o1.text", "o0.tag", "''.join(l0)", "''.join(l1)"]
    state += ["l0[0]", "''.join(d0)", "d0.get('a')", "d1.get('c')"]
    lines = [line for _ in range(3) for line in (expand("X", 0), seen(0))]
    lines += [f"outside.see({next(tags)}, {each})" for each in state]
    lines += [f"for each in {it}: outside.see({next(tags)}, each)" for it in ("l0", "d0.values()")]
    return "\n".join(lines) + "\n"
