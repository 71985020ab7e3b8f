"""Cases of finding the model, and of what goes wrong around its load and with its result."""

from tests.model_calls.case import Case

_T = "m = torch.ones(2)\n"
_WRONG = "(torch.ones(«7»))"
_RIGHT = "(torch.ones(8))"
_LOAD = "torch.export.load({}).module()"
_EVEN = _LOAD.format("'even.pt2'")
_LOAD_PT2 = "from torch.export.pt2_archive._package import load_pt2\n"
_LOAD_PACKAGE = "import shop.outputs\nfrom torch._inductor.package import load_package\n" + _T
_AOTI = "import shop.outputs\n" + _T + "run = torch._inductor.aoti_load_package('compiled.pt2')\n"
_BOOKS = "('net', {'price': m, 'cost': m}, "
_UNSEEN = "''.join(['even', '.pt2'])"
_SETTINGS = {
    "settings.py": "import dataclasses, os, pathlib\n"
    "MODEL = pathlib.Path(__file__).parent / 'even.pt2'\n"
    "FROM_ENV = os.getenv('NO_SUCH_NAME', 'even.pt2')\nTABLE = {'model': 'even.pt2'}\n"
    "@dataclasses.dataclass\nclass Settings:\n    model: str = 'even.pt2'\ncurrent = Settings()\n",
    "app/__init__.py": "from .names import NAME\n",
    "app/names.py": "NAME = 'even'\n",
}
_CONFIG = (
    "import dataclasses\n@dataclasses.dataclass\nclass Config:\n    path: str = 'twice.pt2'\n"
    "    def run(self):\n        " + _LOAD.format("self.path") + "{}\n"
)


def _path(setup, path):
    return f"{setup}\nnet = {_LOAD.format(path)}\nnet{_WRONG}"


_FINDING = {
    "comment on a load": f"net = {_LOAD.format(_UNSEEN)}  # treespec: model=even.pt2\nnet{_WRONG}",
    "comment above a load": f"def get():\n    # treespec: model='even.pt2'\n"
    f"    return {_LOAD.format(_UNSEEN)}\nget(){_WRONG}",
    "comment on any assignment": f"nets = [{_EVEN} for _ in 'a']\n"
    f"net = nets[0]  # treespec: model=even.pt2\nnet{_WRONG}",
    "comment on a program": "programs = [torch.export.load('even.pt2') for _ in 'a']\n"
    f"program = programs[0]  # treespec: model=even.pt2\nprogram.module(){_WRONG}",
    "comment on a path": _path(f"path = {_UNSEEN}  # treespec: model=even.pt2", "path"),
    "comment on a blank": "class A:\n    def __init__(self):\n"
    "        self.net = None  # treespec: model=even.pt2\n"
    f"    def start(self, nets): self.net = nets[0]\n    def run(self): self.net{_WRONG}\n"
    f"a = A()\na.start([{_EVEN}])\na.run()",
    "default of a parameter": f"def main(path='even.pt2'):\n    {_LOAD.format('path')}{_WRONG}\n"
    "main()",
    "default for None": "def main(path=None):\n    if path is None:\n        path = 'even.pt2'\n"
    f"    {_LOAD.format('path')}{_WRONG}\nmain()",
    "option and attribute of one name": "import argparse\nclass A:\n    def __init__(self, path):\n"
    f"        self.model = {_LOAD.format('path')}\n    def run(self): self.model{_WRONG}\n"
    "parser = argparse.ArgumentParser()\nparser.add_argument('--model', default='even.pt2')\n"
    "A(parser.parse_args().model).run()",
    "state of an app": "from types import SimpleNamespace as N\n"
    f"def start(app): app.state.net = {_EVEN}\ndef run(request): request.app.state.net{_WRONG}\n"
    "app = N(state=N())\nstart(app)\nrun(N(app=app))",
    "item of a table": f"nets = {{}}\ndef start(): nets['a'] = {_EVEN}\nstart()\nnets['a']{_WRONG}",
    "item set again": f"nets = {{}}\nnets['a'] = {_EVEN}\nfor key in 'a':\n    nets[key] = print\n"
    "nets['a'](1, 2)",
    "default, and a branch for another model": "def main(path='even.pt2', has_two=False):\n"
    f"    net = {_LOAD.format('path')}\n    if has_two:\n        net(1, 2)\n"
    f"    else:\n        net{_RIGHT}\nmain()",
    "default overridden": f"def main(path='twice.pt2'):\n    {_LOAD.format('path')}{_RIGHT}\n"
    f"main({_UNSEEN})",
    "default of argparse": _path(
        "import argparse, pathlib\nparser = argparse.ArgumentParser()\n"
        "parser.add_argument('-d', '--model-dir', type=pathlib.Path, default='.')\n"
        "args = parser.parse_args()",
        "args.model_dir / 'even.pt2'",
    ),
    "options handed to main": "import argparse\n"
    f"def main(args):\n    {_LOAD.format('args.model')}{_WRONG}\n"
    "parser = argparse.ArgumentParser()\nparser.add_argument('--model', default='even.pt2')\n"
    "main(parser.parse_args())",
    "default of the environment": _path("import os", "os.environ.get('NO_SUCH_NAME', 'even.pt2')"),
    "default after or": _path("import os", "os.getenv('NO_SUCH_NAME') or 'even.pt2'"),
    "default of a field": _path(
        "import dataclasses\n@dataclasses.dataclass\nclass Config:\n"
        "    path: str = dataclasses.field(default='even.pt2')\nconfig = Config()",
        "config.path",
    ),
    "field given": _CONFIG.format(_WRONG) + "Config(path='even.pt2').run()",
    "field given unseen": _CONFIG.format(_RIGHT) + f"Config({_UNSEEN}).run()",
    "field set later": _CONFIG.format(_RIGHT) + "c = Config()\nc.path = 'even.pt2'\nc.run()",
    "constant of a class": _path("class Paths:\n    MODEL = 'even.pt2'", "Paths.MODEL"),
    "working folder": _path("import os", "os.path.join(os.getcwd(), 'even.pt2')"),
    "working folder as a path": _path("from pathlib import Path", "Path.cwd() / 'even.pt2'"),
    "changed folder": _path("import os\nos.chdir('shop')", "'../even.pt2'"),
    "parameter": f"def fetch(where):\n    return {_LOAD.format('where')}\n"
    f"net = fetch('even.pt2')\nfetch(where='even.pt2')\nnet{_WRONG}",
    "parameter whose calls differ": f"def fetch(where):\n    return {_LOAD.format('where')}\n"
    f"fetch('twice.pt2')\nfetch('even.pt2'){_RIGHT}",
    "constructor": "class Server:\n    def __init__(self, path):\n        self.path = path\n"
    f"        self.net = self.read()\n    def read(self): return {_LOAD.format('self.path')}\n"
    f"server = Server('even.pt2')\nserver.net{_WRONG}",
    "cached property": "import functools\nclass Server:\n    @functools.cached_property\n"
    f"    def net(self): return {_EVEN}\n    def run(self): self.net{_WRONG}\nServer().run()",
    "model as an argument": f"def run(net):\n    net{_WRONG}\nrun({_EVEN})",
    "unwrapped": f"net = torch.export.load('even.pt2')\nnet = net.module()\nnet{_WRONG}",
    "unwrapped, used in a function": "net = torch.export.load('even.pt2')\nnet = net.module()\n"
    f"def run():\n    net{_WRONG}\nrun()",
    "name used for two models": f"net = {_LOAD.format(repr('twice.pt2'))}\nnet = {_EVEN}\n"
    f"net{_RIGHT}\nnet{_WRONG}",
    "set in a branch": f"net = {_EVEN}\nif torch.rand(1) < 2:\n    net = print\nnet(1, 2)",
    "set in an earlier round": f"net = {_EVEN}\nfor i in range(2):\n    if i:\n        net(1, 2)\n"
    "    net = print",
    "open file": f"with open('even.pt2', 'rb') as file:\n    net = {_LOAD.format('file')}\n"
    f"net{_WRONG}",
    "bytes": _path("import io, pathlib", "io.BytesIO(pathlib.Path('even.pt2').read_bytes())"),
    "moved": "from torch.export.passes import move_to_device_pass\n"
    f"ep = torch.export.load('even.pt2')\nep = move_to_device_pass(ep, 'cpu')\nep.module(){_WRONG}",
    "forward": f"{_EVEN}.forward{_WRONG}",
    "forward binds by name": _T + _LOAD.format("'sized.pt2'") + ".forward(torch.ones(4, 3), "
    "y=torch.ones(4, 1), mask=m, scale=3)",
    "forward takes other containers": _T + _LOAD.format("'nested.pt2'") + ".forward("
    "{'pair': (m, m), 'price': m, 'cost': m, 'more': m})",
    "forward with an unknown keyword fixed": _T + _LOAD.format("'sized.pt2'") + ".forward("
    "torch.ones(4, 3), torch.ones(4, 1), «masks»=m, scale=3)",
    "load_pt2": f"{_LOAD_PT2}load_pt2('even.pt2').exported_programs['model'].module(){_WRONG}",
    "load_pt2 of a package fixed": f"import shop.outputs\n{_LOAD_PT2}{_T}"
    f"load_pt2('compiled.pt2').aoti_runners['model']{_BOOKS}«masks»=m)",
    "load_package fixed": f"{_LOAD_PACKAGE}load_package('compiled.pt2', 'model'){_BOOKS}«masks»=m)",
    "single threaded fixed": _AOTI.replace(".pt2'", ".pt2', True") + f"run{_BOOKS}«masks»=m)",
    "written by package_pt2": "import os\n"
    "from torch.export.pt2_archive._package import package_pt2\n"
    "os.remove('twice.pt2')\n"
    "package_pt2('twice.pt2', exported_programs=torch.export.load('even.pt2'))\n"
    + _LOAD.format("'twice.pt2'")
    + _RIGHT,
}

_FROM_SETTINGS = {
    "constant": _path("from settings import MODEL", "MODEL"),
    "attribute": _path("import settings", "settings.FROM_ENV"),
    "table": _path("from settings import TABLE", "TABLE['model']"),
    "object": _path("from settings import current", "current.model"),
    "class": _path("from settings import Settings", "Settings().model"),
    "package": _path("from app import NAME", "f'{NAME}.pt2'"),
    "replaced": "import settings\nsettings.MODEL = 'twice.pt2'\n"
    + _LOAD.format("settings.MODEL")
    + "(torch.ones(3), torch.ones(6))",
}


def _tried(handler, is_hidden):
    call = _WRONG.replace("«", "").replace("»", "") if is_hidden else _WRONG
    return f"import json, sys\nclass Own(Exception): ...\ntry:\n    {_EVEN}{call}\n{handler}"


_TRY = {
    "caught": _tried("except AssertionError:\n    pass", True),
    "caught among others": _tried("except (OSError, Exception):\n    pass", True),
    "another error": _tried("except FileNotFoundError:\n    pass", False),
    "error of a structure": _tried("except ValueError:\n    pass", False),
    "own error": _tried("except (Own, json.JSONDecodeError):\n    pass", False),
    "out of memory": _tried("except torch.cuda.OutOfMemoryError:\n    pass", False),
    "raised again": _tried("except Exception:\n    print('failed')\n    raise", False),
    "raised as another": _tried("except Exception as error:\n    raise Own() from error", False),
    "exit": _tried("except Exception:\n    sys.exit(1)", False),
    "raised again and caught": f"try:\n    try:\n        {_EVEN}(torch.ones(7))\n"
    "    except Exception:\n        raise OSError()\nexcept OSError:\n    pass",
    "suppressed": f"import contextlib\nwith contextlib.suppress(Exception):\n    {_EVEN}(1, 2)",
    "another suppressed": f"import contextlib\nwith contextlib.suppress(OSError):\n"
    f"    {_EVEN}{_WRONG}",
}

_MISUSE = {
    "program called fixed": f"net = torch.export.load('even.pt2')\n«net»{_RIGHT}",
    "unknown program called fixed": f"«torch.export.load»({_UNSEEN}){_RIGHT}",
    "eval fixed": f"net = {_EVEN}\nnet.«eval»()\nnet{_RIGHT}",
    "eval in a chain fixed": f"net = {_EVEN}.to('cpu').«eval»()\nnet{_RIGHT}",
    "eval assigned fixed": f"net = {_EVEN}\nif net:\n    net = net.«eval»()\nnet{_RIGHT}",
    "eval of an attribute fixed": f"class A:\n    def __init__(self):\n        self.net = {_EVEN}\n"
    "        self.net.«eval»()\nA()",
    "train": f"{_EVEN}.«train»(False)",
    "eval allowed by a helper": f"def allow(net): net.eval = lambda: net\nnet = {_EVEN}\n"
    "allow(net)\nnet.eval()",
    "program moved": "torch.export.load('even.pt2').«to»('cpu')",
    "unwrapped if it can be": _AOTI + "if hasattr(run, 'module'):\n    run = run.module()",
    "eval of a package fixed": _AOTI + "run.«eval»()",
    "module of a package": _AOTI + "run.«module»()",
}

_WRONG_LOADER = {
    "program as a package": "«torch._inductor.aoti_load_package»('even.pt2')(torch.ones(7))",
    "package as a program": "«torch.export.load»('compiled.pt2').module().eval()",
    "chosen by a flag": "def read(path, is_compiled):\n    if is_compiled:\n"
    "        return torch._inductor.aoti_load_package(path)\n    return torch.export.load(path)\n"
    "read('even.pt2', False)",
    "as a fallback": "try:\n    torch.export.load('even.pt2')\nexcept Exception:\n"
    "    torch.jit.load('even.pt2')",
    "torch.load": "«torch.load»('even.pt2')",
    "torch.jit.load": "«torch.jit.load»('even.pt2')",
}

_RESULT = (
    f"import shop.outputs, shop.reports\n{_T}net = {_LOAD.format(repr('results.pt2'))}\n"
    "out = net(m)\n"
)
_OUTPUTS = {
    "right": "out['logits'].argmax(), out['pair'][-2], out['scores'].buy, out['scores'][0]\n"
    "out['report'].note, out['report'].doubled(), out['scores']._asdict(), list(out.items())\n"
    "first, *rest = out['pair']\nout['logits'][0], out['pair'][:5]",
    "key fixed": "print(out[«'logit'»].argmax())",
    "key at once": "net(m)[«'aux'»]",
    "field of a dict": "out.«logits»",
    "index of a dict": "out[«0»]",
    "index": "out['pair'][«2»]",
    "key of a tuple": "pair = out['pair']\npair[«'first'»]",
    "key of a tensor": "out['logits'][«'scores'»]",
    "field of a namedtuple fixed": "out['scores'].«buys»",
    "field of a dataclass fixed": "out['report'].«totals»",
    "key of a dataclass": "out['report'][«'total'»]",
    "unpacked": "«a, b, c» = out['pair']",
    "after unpacking": "a, b = out['pair']\nb[«'x'»]",
    "name used again": "out = out['pair']\nout[1]\nout[«2»]",
    "returned": "def predict():\n    with torch.no_grad():\n        return net(m)\n"
    "predict()[«'aux'»]",
    "handed on afterwards": "out[«'aux'»]\nrepr(out)",
    "added": "out['aux'] = 1\nout['aux']",
    "added under another name": "same = out\nsame.update(aux=1)\nout['aux']",
    "added by a helper": "def add(d): d['aux'] = 1\nadd(out)\nout['aux']",
    "tested": "if 'aux' in out:\n    out['aux']",
    "tested by type": "x = out[0] if isinstance(out, tuple) else out['logits']",
    "caught": "try:\n    out['aux']\nexcept KeyError:\n    pass",
    "not caught": "try:\n    out[«'aux'»]\nexcept RuntimeError:\n    pass",
}

_TAG = (
    "import dataclasses, torch\n@dataclasses.dataclass\nclass Tag:\n    x: torch.Tensor\n"
    "torch.export.register_dataclass(Tag, serialized_type_name='app.Tag')\n"
)
_EXPORT_TAG = (
    "def export():\n    program = torch.export.export(torch.nn.Identity(), (torch.ones(2),))\n"
    "    torch.export.save(program, 'tag_out.pt2')\n"
)
_GUARDED = f"{_TAG}{_EXPORT_TAG}if __name__ == '__main__':\n    export()\n"
_NEEDS_TAG = "torch.export.load(«'tag_out.pt2'»)"
_IMPORTS = {
    "export script": Case("", _NEEDS_TAG, {"export_tag.py": f"{_TAG}{_EXPORT_TAG}export()\n"}),
    "export script with a guard fixed": Case("", _NEEDS_TAG, {"export_tag.py": _GUARDED}),
    "package that exports": Case(
        "",
        _NEEDS_TAG,
        {"app/__init__.py": f"import torch\n{_EXPORT_TAG}export()", "app/tag.py": _TAG},
    ),
    "subfolder fixed": Case("", _NEEDS_TAG, {"g/export_tag.py": _GUARDED}, "g/serve.py"),
    "call in a subfolder fixed": Case(
        "",
        _NEEDS_TAG,
        {"g/tags.py": _TAG.replace("torch.export.reg", "def register():\n    torch.export.reg")},
        "g/serve.py",
    ),
    "import path fixed": Case(
        "",
        "import pathlib, sys\nsys.path.insert(0, str(pathlib.Path(__file__).parents[1] / 'lib'))\n"
        + _NEEDS_TAG,
        {"lib/tags.py": _TAG},
        "bin/serve.py",
    ),
    "import path set in a function fixed": Case(
        "",
        f"import sys\ndef main():\n    sys.path.append('lib')\n    {_NEEDS_TAG}\nmain()",
        {"lib/tags.py": _TAG},
        "bin/serve.py",
    ),
    "import path set later fixed": Case(
        "",
        f"import sys\ndef main():\n    {_NEEDS_TAG}\nif __name__ == '__main__':\n"
        "    sys.path.append('.')\n    main()",
        {"tags.py": _TAG},
        "bin/serve.py",
    ),
}

_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
_ORDER = (
    "import dataclasses, torch\n@dataclasses.dataclass\nclass {0}:\n{1}\n"
    "torch.export.register_dataclass({0}, serialized_type_name='shop.Order')\n"
)
_PRICE, _COST = "    price: torch.Tensor\n", "    cost: torch.Tensor\n"
_USES_ORDER = f"from shop.inputs import Order\n{_T}{_LOAD.format('{}')}(Order(price=m, cost=m))"


def _changed_order(fields, path="«'order.pt2'»"):
    return Case("", _USES_ORDER.format(path), {"shop/inputs.py": _ORDER.format("Order", fields)})


_BROKEN = {
    "pointer": Case("", "torch.export.load(«'large.pt2'»)", {"large.pt2": _POINTER}),
    "pointer, only its absence caught": Case(
        "",
        "try:\n    torch.export.load(«'large.pt2'»)\nexcept FileNotFoundError:\n    pass",
        {"large.pt2": _POINTER},
    ),
    "pointer, caught": Case(
        "",
        "try:\n    torch.export.load('large.pt2')\nexcept Exception:\n    pass",
        {"large.pt2": _POINTER},
    ),
    "unregistered": Case("", _NEEDS_TAG),
    "class moved": Case(
        "",
        "import shop.moved\ntorch.export.load(«'order.pt2'»)",
        {"shop/inputs.py": "", "shop/moved.py": _ORDER.format("Order", _PRICE + _COST)},
    ),
    "class renamed": Case(
        "",
        "import shop.inputs\ntorch.export.load(«'order.pt2'»)",
        {"shop/inputs.py": _ORDER.format("Purchase", _PRICE + _COST)},
    ),
    "class unchanged": _changed_order(_PRICE + _COST, "'order.pt2'"),
    "optional field added": _changed_order(f"{_PRICE}{_COST}    tax: object = None"),
    "fields reordered": _changed_order(_COST + _PRICE),
    "optional field added to a namedtuple": Case(
        "",
        f"from shop.outputs import Scores\n{_T}" + _LOAD.format("«'ranked.pt2'»") + "(Scores(m))",
        {
            "shop/outputs.py": "import typing, torch\nclass Scores(typing.NamedTuple):\n"
            "    buy: torch.Tensor\n    skip: object = None\n"
            "torch.utils._pytree._register_namedtuple(Scores, serialized_type_name='shop.Scores')"
        },
    ),
    "optional field added to a result": Case(
        "",
        "import tags\n" + _LOAD.format("'tag_out.pt2'") + "(torch.ones(2)).y",
        {"tags.py": _TAG.replace("Tensor\n", "Tensor\n    y: object = None\n")},
    ),
    "class in main": Case("", "torch.export.load(«'tag_in.pt2'»)", {"export_tag.py": _GUARDED}),
    "class in main, module imported": Case(
        "", "import export_tag\ntorch.export.load(«'tag_in.pt2'»)", {"export_tag.py": _GUARDED}
    ),
    "class in main, imported into it": Case(
        "",
        "from export_tag import Tag\ntorch.export.load('tag_in.pt2')",
        {"export_tag.py": _GUARDED},
    ),
}

# The script then loads its model as another program would, whose `__main__` lacks the class.
_SAVE_TAG = (
    "class Net(torch.nn.Module):\n    def forward(self, x): return {}\n"
    "def main():\n    ep = torch.export.export(Net(), ({},))\n"
    "    {}torch.export.save({}, 'a.pt2')\n"
    "if __name__ == '__main__':\n    main()\n"
    "    del globals()['Tag']\n    torch.export.load('a.pt2')"
)
_IN_MAIN = {
    "input": Case("", _TAG + _SAVE_TAG.format("x.x + 1", "Tag(torch.ones(2))", "", "«ep»")),
    "output": Case("", _TAG + _SAVE_TAG.format("Tag(x + 1)", "torch.ones(2)", "", "ep")),
    "no sample inputs": Case(
        "",
        _TAG
        + _SAVE_TAG.format("x.x + 1", "Tag(torch.ones(2))", "ep.example_inputs = None; ", "ep"),
    ),
    "imported": Case(
        "",
        "from tags import Tag\n" + _SAVE_TAG.format("x.x + 1", "Tag(torch.ones(2))", "", "ep"),
        {"tags.py": _TAG},
    ),
}


def _group(title, rule, cases, start="", files=None):
    found = {}
    for name, case in cases.items():
        case = case if isinstance(case, Case) else Case(rule, case, files)
        found[f"{title} {name}"] = case._replace(
            rule=rule, code=f"import torch\n{start}{case.code}"
        )
    return found


SERVING_CASES = {
    **_group("find", "call-mismatch", _FINDING),
    **_group("find in another module", "call-mismatch", _FROM_SETTINGS, files=_SETTINGS),
    **_group("try", "call-mismatch", _TRY),
    **_group("misuse", "model-misuse", _MISUSE),
    **_group("loader", "wrong-loader", _WRONG_LOADER),
    **_group("output", "output-mismatch", _OUTPUTS, _RESULT),
    **_group("import", "load-before-import", _IMPORTS),
    **_group("broken", "broken-model", _BROKEN),
    **_group("main", "class-in-main", _IN_MAIN),
}
